#include "launcher/jobs/replay.h"

#include "launcher/json/real.h"
#include "proto/sample_range.h"
#include "proto/sampling.h"
#include "proto/signature.h"
#include "proto/support/words.h"

#include <inttypes.h>
#include <math.h>

/* A replayed hang is given this long, and more for each sample before it. */
#define HANG_SECONDS 10.0
#define CHECKED_SAMPLE_SECONDS 1e-6

/* With the parameters, these decide what a sample does. */
static bool decides_samples(enum fc_option_id id) {
    return id == FC_OPT_KERNEL || id == FC_OPT_SOURCE || id == FC_OPT_EXPR || id == FC_OPT_DATA ||
           id == FC_OPT_DEFINE || id == FC_OPT_GENERATOR || id == FC_OPT_SEED;
}

/* In UTF-8, the controls from 0x80 to 0x9f begin with 0xc2. */
static int count_control_bytes(const unsigned char *at) {
    if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
        return 2;
    return *at < ' ' || *at == 0x7f;
}

/* A control character would not survive being shown, so $'...' interrupts the quotes for it. */
static void add_word(struct fc_buffer *command, const char *word) {
    struct fc_buffer quoted = {0};
    fc_quote_word(&quoted, word);
    command->failed |= quoted.failed;
    for (const unsigned char *at = (const void *)fc_buffer_text(&quoted); *at;) {
        int controls = count_control_bytes(at);
        if (!controls)
            fc_buffer_add(command, at++, 1);
        for (; controls; controls--)
            fc_buffer_printf(command, "'$'\\x%02x''", *at++);
    }
    fc_buffer_release(&quoted);
}

static void add_setting(struct fc_buffer *command, const struct fc_setting *setting) {
    fc_buffer_printf(command, " --%s%c", fc_option_name(setting->option->id),
                     *setting->text == '-' ? '=' : ' ');
    if (setting->option->id == FC_OPT_SEED)
        fc_buffer_printf(command, "%" PRIu64, setting->whole);
    else
        add_word(command, setting->text);
}

/* The sum of one sample shows its outputs, and needs no file. */
farcall_value *fc_replay_command(const farcall_options *options) {
    struct fc_buffer command = {0};
    fc_buffer_add_text(&command, "farcall reduce sum");
    for (size_t i = 0; i < options->count; i++)
        if (decides_samples(options->settings[i]->option->id))
            add_setting(&command, options->settings[i]);
    if (fc_option_is(options, FC_OPT_GENERATOR, "sobol"))
        fc_buffer_printf(&command, " --replicates %" PRIu64,
                         fc_option_whole(options, FC_OPT_REPLICATES));
    farcall_value *text = command.failed ? NULL : farcall_value_string(command.data);
    fc_buffer_release(&command);
    return text;
}

/* From the spec, since each point of a sweep has its own. */
static bool add_params(struct fc_buffer *command, const farcall_value *spec) {
    struct fc_signature signature;
    double values[FC_MAX_PARAMS];
    if (!fc_signature_read(fc_spec_source(spec), &signature, NULL) || !fc_spec_params(spec, values))
        return false;
    for (unsigned k = 0; k < signature.params.count; k++) {
        char value[FC_REAL_TEXT_BYTES];
        int size = isfinite(values[k]) ? (int)fc_write_real(value, values[k])
                                       : snprintf(value, sizeof value, "%g", values[k]);
        fc_buffer_printf(command, " --param %s=%.*s", signature.params.items[k], size, value);
    }
    return true;
}

static void add_timeout(struct fc_buffer *command, double timeout, uint64_t count) {
    double seconds = fmin(timeout, HANG_SECONDS) + (double)(count - 1) * CHECKED_SAMPLE_SECONDS;
    fc_buffer_printf(command, " --timeout %.0fs", ceil(seconds));
}

static bool is_fault_of_kernel(farcall_status status) {
    return status == FARCALL_TASK_FAILED || status == FARCALL_CRASHED ||
           status == FARCALL_TIMED_OUT || status == FARCALL_GPU_FAULT;
}

void fc_replay_explain(const farcall_job *job, const farcall_error *cause, farcall_error **error) {
    farcall_status status = farcall_error_status(cause);
    struct fc_sample_range samples;
    if (!job->replay || !is_fault_of_kernel(status) ||
        !fc_sample_range_find(farcall_error_message(cause), &samples))
        return;
    struct fc_buffer command = {0};
    fc_buffer_add_text(&command, fc_text_of(job->replay));
    bool has_params = add_params(&command, job->spec);
    fc_buffer_printf(&command, " --offset %" PRIu64 " --count %" PRIu64 " --check", samples.first,
                     samples.count);
    if (status == FARCALL_TIMED_OUT)
        add_timeout(&command, job->plan.timeout, samples.count);
    if (has_params && !command.failed)
        fc_error_set(error, status, "%s. To replay %s:\n  %s", farcall_error_message(cause),
                     samples.count == 1 ? "it" : "them", fc_buffer_text(&command));
    fc_buffer_release(&command);
}

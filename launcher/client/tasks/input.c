/* What all sources of tasks share, above all the numbers by which a journal knows tasks. */
#include "launcher/client/tasks/sources.h"

#include <inttypes.h>
#include <stdarg.h>

bool fc_uses_journal(const farcall_options *options) {
    return fc_option_has(options, FC_OPT_JOURNAL) && !fc_option_has(options, FC_OPT_DRY_RUN);
}

/* Journals store it, so it must never change. */
static uint64_t number_task(const struct fc_task_input *input) {
    farcall_type type = farcall_value_type(input->id);
    if (input->place.number)
        return input->place.number;
    if (type == FARCALL_INT || type == FARCALL_UINT)
        return input->id->bits;
    return type == FARCALL_STRING ? fc_hash_text(input->id->data, strlen(input->id->data))
                                  : input->line;
}

farcall_job *fc_input_number_job(const struct fc_task_input *input, farcall_job *job, size_t point,
                                 const farcall_options *options, farcall_error **error) {
    if (!job || !fc_uses_journal(options))
        return job;
    farcall_job *numbered = farcall_job_numbered(
        job, number_task(input), (uint32_t)(input->place.part + point), options, error);
    farcall_job_free(job);
    return numbered;
}

bool fc_input_check_journal(const struct fc_task_input *input, const farcall_options *options,
                            farcall_error **error) {
    if (!fc_uses_journal(options))
        return true;
    if (input->job)
        farcall_job_free(farcall_job_numbered(input->job, number_task(input),
                                              (uint32_t)input->place.part, options, error));
    for (size_t point = 0; point < farcall_sweep_size(input->sweep) && !*error; point++) {
        farcall_job *job = farcall_sweep_job(input->sweep, point, error);
        farcall_job_free(fc_input_number_job(input, job, point, options, error));
    }
    return !*error;
}

void fc_input_release(struct fc_task_input *input) {
    farcall_value_free(input->id);
    farcall_value_free(input->text);
    farcall_value_free(input->params);
    farcall_value_free(input->unfilled);
    farcall_job_free(input->job);
    farcall_sweep_free(input->sweep);
    farcall_error_free(input->refusal);
}

bool fc_export_task_id(farcall_options *options, uint64_t id, farcall_error **error) {
    char variable[48];
    snprintf(variable, sizeof variable, "FARCALL_TASK_ID=%" PRIu64, id);
    return fc_options_add(options, &fc_options[FC_OPT_ENV], variable, error);
}

bool fc_fail_at(const char *name, uint32_t line, farcall_error **error, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return fc_fail(error, FARCALL_BAD_INPUT, "%.400s:%u: %s", name, line, text);
}

#include "launcher/jobs/plan.h"

#include "launcher/options/needs.h"
#include "launcher/options/numbers.h"
#include "proto/command.h"

#include <assert.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_CRASH_RETRIES 2

/* Those that a program can catch, and that mean nothing else to it. */
static const struct {
    const char *name;
    int number;
} warnings[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"TERM", SIGTERM},
                {"INT", SIGINT},   {"HUP", SIGHUP},   {"QUIT", SIGQUIT},
                {"ALRM", SIGALRM}, {"URG", SIGURG},   {"XCPU", SIGXCPU}};

/* 0 if there is none of that name. */
static int find_signal(const char *name, size_t length) {
    if (length > 3 && strncasecmp(name, "SIG", 3) == 0) {
        name += 3;
        length -= 3;
    }
    for (size_t i = 0; i < sizeof warnings / sizeof *warnings; i++)
        if (strlen(warnings[i].name) == length && strncasecmp(name, warnings[i].name, length) == 0)
            return warnings[i].number;
    return 0;
}

static bool parse_warning(const char *text, struct fc_plan *plan, farcall_error **error) {
    size_t length = strcspn(text, "@");
    plan->warning_signal = (uint32_t)find_signal(text, length);
    if (!plan->warning_signal)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--signal '%.100s': the signal is not one of USR1, USR2, TERM, INT, HUP, "
                       "QUIT, ALRM, URG and XCPU. Write it as in USR1@2m",
                       text);
    if (!text[length])
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--signal '%s': say how long before the allocation's end, as in %s@2m", text,
                       text);
    farcall_error *cause = NULL;
    if (fc_parse_duration(text + length + 1, &plan->warning_seconds, &cause))
        return true;
    fc_error_set(error, FARCALL_BAD_INPUT, "--signal '%.100s': %s", text,
                 farcall_error_message(cause));
    farcall_error_free(cause);
    return false;
}

/* FNV-1a, as a collision only makes one command wait for another to stop. The inherited environment
 * is left out, since no two shells have the same. */
static uint64_t key_of_command(const farcall_value *spec) {
    static const int fields[] = {FC_COMMAND_DIRECTORY, FC_COMMAND_ARGUMENTS, FC_COMMAND_VARIABLES};
    uint64_t key = 0xcbf29ce484222325;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const farcall_value *field = farcall_value_at(spec, (size_t)fields[i]);
        const uint8_t *bytes = farcall_value_data(field);
        for (size_t k = 0; bytes && k < field->size; k++)
            key = (key ^ bytes[k]) * 0x100000001b3;
    }
    return key ? key : 1;
}

static bool read_signals(struct fc_plan *plan, const farcall_value *spec,
                         const farcall_options *options, farcall_error **error) {
    const char *warning = fc_option_text(options, FC_OPT_SIGNAL);
    plan->command_key = key_of_command(spec);
    plan->kill_after = fc_option_real(options, FC_OPT_KILL_AFTER);
    plan->continuations = (uint32_t)fc_option_whole(options, FC_OPT_CONTINUE);
    return !warning || parse_warning(warning, plan, error);
}

static bool choose_grouping(struct fc_plan *plan, const farcall_options *options,
                            farcall_error **error) {
    bool has_ranks = fc_option_has(options, FC_OPT_RANKS);
    plan->needs.ranks = has_ranks ? (uint32_t)fc_option_whole(options, FC_OPT_RANKS) : 1;
    plan->needs.grouping = has_ranks ? FC_AS_RANKS : FC_ALONE;
    if (!fc_option_has(options, FC_OPT_MPI))
        return true;
    if (!has_ranks)
        return fc_fail(error, FARCALL_BAD_INPUT, "--mpi needs --ranks, as in --ranks 4 --mpi");
    if (!plan->command_key)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--mpi is for commands. The ranks of a call have MASTER_ADDR and "
                       "MASTER_PORT to find each other by");
    plan->needs.grouping = FC_AS_MPI;
    return true;
}

/* After the signals, which give a command its key and its warning. */
static bool read_needs(struct fc_plan *plan, const farcall_options *options,
                       farcall_error **error) {
    if (!fc_option_has(options, FC_OPT_NEEDS) && !fc_option_has(options, FC_OPT_RANKS) &&
        !fc_option_has(options, FC_OPT_MPI))
        return true;
    if (fc_option_has(options, FC_OPT_ON))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a task that has --needs or --ranks runs where there is room; drop --on");
    struct fc_named_needs named = fc_options_needs(options);
    struct fc_needs *needs = &plan->needs;

    /* Rounded down, so that three thirds fit on one GPU. */
    needs->gpu_parts = (uint32_t)floor(fmax(named.gpus, 0) * FC_WHOLE_GPU + 1e-6);
    needs->cores = (uint32_t)named.cpus;
    if (!named.cpus && named.gpus >= 0)
        needs->cores = 1;
    needs->memory = named.memory;
    if (named.seconds > 0) /* it is to be done before it would be warned */
        needs->seconds = named.seconds + plan->warning_seconds;
    if (!choose_grouping(plan, options, error))
        return false;
    assert(fc_needs_are_proper(needs));
    return true;
}

bool fc_plan_read(struct fc_plan *plan, const struct fc_job_kind *kind, const farcall_value *spec,
                  const farcall_options *options, farcall_error **error) {
    *plan = (struct fc_plan){.units = 1,
                             .priority = fc_options_priority(options),
                             .timeout = fc_option_real(options, FC_OPT_TIMEOUT),
                             .crash_retries = DEFAULT_CRASH_RETRIES,
                             .has_effects = kind->has_effects};
    if (fc_option_has(options, FC_OPT_RETRIES))
        plan->crash_retries = plan->failure_retries =
            (unsigned)fc_option_whole(options, FC_OPT_RETRIES);
    if (kind->task == FC_TASK_EXEC && !read_signals(plan, spec, options, error))
        return false;
    return !kind->has_effects || read_needs(plan, options, error);
}

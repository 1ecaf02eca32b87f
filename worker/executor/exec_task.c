#include "proto/command.h"
#include "proto/support/clock.h"
#include "proto/support/files.h"
#include "worker/command/command.h"
#include "worker/executor/submitter.h"
#include "worker/providers/mpi_task.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void set_own_variables(struct fc_words *environment, const farcall_value *spec) {
    struct fc_words own = {0};
    fc_unpack_words(&own, farcall_value_at(spec, FC_COMMAND_VARIABLES));
    for (size_t i = 0; i < own.count; i++)
        fc_words_assign(environment, own.items[i]);
    environment->failed |= own.failed;
    fc_words_release(&own);
}

/* A command has one unit, so the task's first is free to count the attempts of earlier runs. */
static uint64_t attempt_of(const struct fc_work *work) {
    return work->first + work->attempt;
}

static bool is_own_failure(const farcall_error *error) {
    farcall_status status = farcall_error_status(error);
    return status == FARCALL_TASK_FAILED || status == FARCALL_TIMED_OUT;
}

static farcall_value *run_command(struct fc_work *work, const struct fc_command *command,
                                  farcall_error **error) {
    static struct fc_sender sender;
    fc_sender_begin(&sender, work->replies, work->number, attempt_of(work));
    farcall_value *result = fc_command_run(command, &sender, &work->could_not_start, error);
    if (result) {
        FC_ADD(result, "host", farcall_value_string(work->hardware->surroundings.place->host));
        FC_ADD(result, "seconds", farcall_value_float(fc_round_seconds(fc_now() - work->started)));
    }
    if (is_own_failure(*error))
        fc_sender_add(&sender, FC_ATTEMPT_FAILED, 0, "", 0);
    fc_sender_finish(&sender);
    if (!*error)
        return result;
    work->output = result;
    return NULL;
}

static farcall_value *run_exec(struct fc_work *work, farcall_error **error) {
    const farcall_value *spec = work->spec;
    const struct fc_submitter_environment *base = fc_submitter_environment(
        fc_asset_key(FC_ASSET_ENVIRONMENT, farcall_value_at(spec, FC_COMMAND_ENVIRONMENT)),
        &work->hardware->surroundings, error);
    const char *directory = fc_text_of(farcall_value_at(spec, FC_COMMAND_DIRECTORY));
    struct fc_words arguments = {0}, environment = {0};
    farcall_value *answer = NULL;
    if (!base || (work->hardware->gpu && !fc_free_gpu_for_process(work->hardware->gpu, error)))
        return NULL;
    work->started = fc_now();
    fc_words_add_all(&environment, base->merged.items);
    char attempt[32];
    snprintf(attempt, sizeof attempt, "%" PRIu64, attempt_of(work));
    fc_words_set_variable(&environment, "FARCALL_ATTEMPT", attempt);
    fc_submitter_tell_place(base, directory, &environment);
    fc_task_grant_tell(work->grant, &work->hardware->surroundings, &environment);
    set_own_variables(&environment, spec);
    char mpi_folder[FC_MPI_FOLDER_BYTES] = "";
    if (work->grant && work->grant->is_mpi) {
        fc_mpi_task_begin_command(&arguments);
        work->could_not_start = !fc_mpi_task_make_folder(mpi_folder, &environment, error);
    }
    size_t own_first = arguments.count;
    fc_unpack_words(&arguments, farcall_value_at(spec, FC_COMMAND_ARGUMENTS));
    struct fc_command command = {
        .arguments = arguments.items,
        .name = own_first < arguments.count ? arguments.items[own_first] : "",
        .environment = &environment,
        .directory = directory,
        .timeout = farcall_value_as_float(farcall_value_at(spec, FC_COMMAND_TIMEOUT)),
        .limits = &base->limits,
        .spec = spec};
    if (arguments.count && !arguments.failed && !environment.failed && !work->could_not_start)
        answer = run_command(work, &command, error);
    if (*mpi_folder)
        fc_remove_tree(mpi_folder);
    fc_words_release(&arguments);
    fc_words_release(&environment);
    return answer;
}

const struct fc_task_handler fc_exec_handler = {.run = run_exec};

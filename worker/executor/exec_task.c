#include "proto/command.h"
#include "proto/support/clock.h"
#include "worker/command/command.h"
#include "worker/cuda/backend.h"
#include "worker/executor/task.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What the commands of one submitter start from. */
struct environment {
    struct fc_words submitted;
    struct fc_inheritance submitter;

    struct fc_words merged; /* empty until a command needs it */
    struct fc_limits limits;
};

static void forget_environment(void *held) {
    struct environment *environment = held;
    fc_words_release(&environment->submitted);
    fc_words_release(&environment->merged);
    free(environment);
}

static void *receive_environment(const farcall_value *asset) {
    struct environment *environment = calloc(1, sizeof *environment);
    if (environment)
        fc_unpack_words(&environment->submitted, farcall_value_at(asset, FC_ASSET_CONTENTS));
    return environment;
}

static void merge_environment(struct environment *environment,
                              const struct fc_surroundings *worker) {
    const char *inheritance = fc_words_variable(&environment->submitted, FC_INHERITANCE_VARIABLE);
    if (!fc_inheritance_read(&environment->submitter, inheritance))
        environment->submitter = worker->own;
    fc_limits_choose(&environment->limits, worker, &environment->submitter);
    struct fc_environments sources =
        fc_surroundings_sources(worker, &environment->submitted, environment->submitter.host);
    fc_words_release(&environment->merged);
    fc_environment_merge(&environment->merged, &sources);
    fc_surroundings_tell_share(worker, &environment->merged);
}

static void set_own_variables(struct fc_words *environment, const struct environment *base,
                              const farcall_value *spec) {
    struct fc_submitter_place submitter = {
        &base->submitted, base->submitter.host,
        fc_text_of(farcall_value_at(spec, FC_COMMAND_DIRECTORY))};
    struct fc_words own = {0};
    fc_words_set_variable(environment, "PWD", submitter.directory);
    fc_place_name_submitter(&submitter, environment);
    fc_unpack_words(&own, farcall_value_at(spec, FC_COMMAND_VARIABLES));
    for (size_t i = 0; i < own.count; i++) {
        char *value = own.items[i];
        const char *name = strsep(&value, "=");
        fc_words_set_variable(environment, name, value ? value : "");
    }
    environment->failed |= own.failed;
    fc_words_release(&own);
}

/* A context that plug-ins or cuRAND have used goes only with this process. That costs state, so it
 * is done only where the command could not share the GPU. */
static bool free_gpu_for_command(struct fc_gpu *gpu, farcall_error **error) {
    fc_gpu_release_context(gpu);
    return !fc_gpu_device(gpu)->is_held ||
           fc_gpu_device(gpu)->compute_mode != FC_CU_COMPUTEMODE_EXCLUSIVE_PROCESS ||
           fc_fail(error, FARCALL_CANCELLED, "it gave a GPU in exclusive mode up to a command");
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
    struct environment *base = fc_held_asset_find(
        fc_asset_key(FC_ASSET_ENVIRONMENT, farcall_value_at(spec, FC_COMMAND_ENVIRONMENT)));
    struct fc_words arguments = {0}, environment = {0};
    farcall_value *answer = NULL;
    if (!base) {
        fc_error_set(error, FARCALL_PROTOCOL, "the command's environment has not arrived");
        return NULL;
    }
    if (work->hardware->gpu && !free_gpu_for_command(work->hardware->gpu, error))
        return NULL;
    if (!base->merged.count || base->merged.failed)
        merge_environment(base, &work->hardware->surroundings);
    work->started = fc_now();
    fc_words_add_all(&environment, base->merged.items);
    char attempt[32];
    snprintf(attempt, sizeof attempt, "%" PRIu64, attempt_of(work));
    fc_words_set_variable(&environment, "FARCALL_ATTEMPT", attempt);
    set_own_variables(&environment, base, spec);
    fc_unpack_words(&arguments, farcall_value_at(spec, FC_COMMAND_ARGUMENTS));
    struct fc_command command = {arguments.items,
                                 &environment,
                                 fc_text_of(farcall_value_at(spec, FC_COMMAND_DIRECTORY)),
                                 farcall_value_as_float(farcall_value_at(spec, FC_COMMAND_TIMEOUT)),
                                 &base->limits,
                                 spec};
    if (arguments.count && !arguments.failed && !environment.failed && !base->merged.failed)
        answer = run_command(work, &command, error);
    fc_words_release(&arguments);
    fc_words_release(&environment);
    return answer;
}

const struct fc_task_handler fc_exec_handler = {.run = run_exec};
const struct fc_asset_handler fc_environment_handler = {receive_environment, forget_environment};

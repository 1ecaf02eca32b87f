/* What a worker was started with, and what it tells its tasks about their share of the node. */
#include "worker/command/command.h"

#include "proto/task_variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void set_number(struct fc_words *environment, const char *name, unsigned number) {
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    fc_words_set_variable(environment, name, text);
}

/* OpenMP, and with it NumPy and PyTorch, would start a thread for each CPU of the node. A number
 * that an outer worker chose is not the user's, and gives way. */
static void limit_threads(struct fc_words *environment, unsigned threads) {
    const char *present = fc_words_variable(environment, "OMP_NUM_THREADS");
    const char *outer = fc_words_variable(environment, FC_TASK_DEFAULT_THREADS);
    bool is_users = present && !(outer && strcmp(present, outer) == 0);
    if (is_users)
        return;
    set_number(environment, "OMP_NUM_THREADS", threads);
    set_number(environment, FC_TASK_DEFAULT_THREADS, threads);
}

void fc_surroundings_tell_share(const struct fc_surroundings *worker,
                                struct fc_words *environment) {
    set_number(environment, FC_TASK_WORKER, worker->id);
    set_number(environment, FC_TASK_CPUS, worker->threads);
    const char *pool = fc_words_variable(&worker->launch_variables, "FARCALL_LAUNCH");
    fc_words_set_variable(environment, FC_TASK_POOL, pool ? pool : "");
    limit_threads(environment, worker->threads);
    fc_place_confine(worker->place, worker->gpu_count, environment);
}

struct fc_environments fc_surroundings_sources(const struct fc_surroundings *worker,
                                               const struct fc_words *submitter,
                                               const char *submitters_host) {
    return (struct fc_environments){.submitter = *submitter,
                                    .launch = worker->launch_variables,
                                    .worker = worker->variables,
                                    .has_gpu = worker->gpu_count > 0,
                                    .cuda_home = worker->cuda_home,
                                    .is_on_node = worker->is_on_node,
                                    .is_far = strcmp(submitters_host, worker->own.host) != 0};
}

/* A plug-in's functions run in the executor, so they and what they start have its variables. The
 * list is swapped whole, since the driver's threads may be reading it, and is never freed. */
static bool prepare_for_calls(const struct fc_surroundings *worker) {
    static struct fc_words environment;
    fc_words_add_all(&environment, environ);
    if (worker->knows_launch) {
        struct fc_environments sources =
            fc_surroundings_sources(worker, &worker->launch_variables, worker->launch.host);
        fc_environment_leave_session(&environment, &sources);
    }
    fc_surroundings_tell_share(worker, &environment);
    if (!environment.failed)
        environ = environment.items;
    return !environment.failed;
}

bool fc_surroundings_take(struct fc_surroundings *worker, const farcall_value *launch_variables) {
    worker->is_on_node = worker->place->node != NULL;
    worker->knows_launch = fc_inheritance_read(&worker->launch, getenv(FC_INHERITANCE_VARIABLE));
    fc_inheritance_of_process(&worker->own);
    fc_words_add_all(&worker->variables, environ);
    fc_unpack_words(&worker->launch_variables, launch_variables);
    return !worker->variables.failed && !worker->launch_variables.failed &&
           prepare_for_calls(worker);
}

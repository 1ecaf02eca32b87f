/* Workers that one command starts, such as srun or mpirun. In a Slurm job they are its one
 * allocation, and the pool ends with it. Elsewhere there is no allocation, and nothing to watch. */
#include "launcher/providers/slurm/state.h"

#include <stdlib.h>
#include <string.h>

#define SECONDS_BEFORE_REPORT 5.0

static void warn_of_unused_room(struct fc_fleet *fleet) {
    const struct fc_request *request = &fleet->request;
    unsigned room = fc_slurm_workers_per_job(request);
    const char *for_mpirun = fc_option_text(request->options, FC_OPT_MPIRUN_ARGS);
    if (fc_option_has(request->options, FC_OPT_WORKERS))
        return;
    if (request->workers == 1 && for_mpirun &&
        (strstr(for_mpirun, "-host") || strstr(for_mpirun, "-machinefile")))
        fc_core_notice(fleet->core, FARCALL_WARNING,
                       "mpirun is given hosts, but only one worker starts unless you say --workers "
                       "N or give Farcall the --hostfile");
    else if (request->submits && request->workers < room)
        fc_core_notice(fleet->core, FARCALL_WARNING,
                       "Slurm is asked for room for %u workers, but only one starts unless you say "
                       "--workers %u",
                       room, room);
}

static bool begin_step(struct fc_fleet *fleet, farcall_error **error) {
    (void)error;
    warn_of_unused_room(fleet);
    if (fleet->request.provider == &fc_mpi_provider && fleet->request.grant.components > 1)
        fc_core_notice(fleet->core, FARCALL_WARNING,
                       "mpirun reaches only the first component of a heterogeneous job; leave out "
                       "--launcher mpi to use them all");
    const char *news = fc_handover_decline(fleet->handover, fleet->loop);
    if (news)
        fc_core_notice(fleet->core, FARCALL_NOTE, "%s", news);
    return true;
}

static bool submit_step(struct fc_fleet *fleet, unsigned workers, farcall_error **error) {
    if (!fc_launch_workers(fleet, workers, error))
        return false;
    return !fc_slurm_runs_workers(&fleet->request) ||
           fc_slurm_add_allocation(fleet, 0, FC_ALLOCATION_SUBMITTED) || fc_fail_no_memory(error);
}

/* A killed supervisor may reset its connection, which alone does not show that it is dead. */
static void retire_task(const struct fc_launch *launch, size_t task, const char *line) {
    struct fc_core *core = launch->fleet->core;
    size_t siblings = fc_slurm_siblings(&launch->fleet->request);
    for (size_t i = task * siblings; i < (task + 1) * siblings && i < launch->workers; i++) {
        struct fc_worker *worker = core->workers[launch->first_worker + i];
        char cause[400];
        snprintf(cause, sizeof cause, "it ended%s (%.*s)",
                 worker->state == FC_EXPECTED ? " before it had connected" : "",
                 (int)strcspn(line, "\n"), line);
        if (worker->state == FC_EXPECTED)
            fc_core_retire_worker(core, worker, FARCALL_LAUNCH_FAILED, cause);
        else if (worker->state == FC_ABSENT)
            fc_core_supervisor_lost(core, worker, true, cause);
    }
}

/* srun runs on when some of its tasks have failed, and only its output says which. */
static void retire_ended_tasks(const struct fc_launch *launch) {
    char tasks[256];
    for (const char *line = fc_buffer_text(&launch->last_output);
         (line = strstr(line, "srun: error: ")); line++) {
        if (!fc_read_ended_tasks(line, tasks))
            continue;
        for (char *range = tasks, *end; *range; range = end + (*end != '\0')) {
            size_t first = strtoul(range, &end, 10);
            size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
            for (size_t task = first; task <= last && last < launch->workers; task++)
                retire_task(launch, task, line);
        }
    }
}

/* If it has worked, Slurm is already ending this process. */
static void on_requeued(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    fc_slurm_of(fleet)->query = NULL;
    if (status && *output)
        fc_error_set(&fleet->core->failure, FARCALL_WORKERS_LOST,
                     "the job is out of time, and Slurm does not requeue it (%.*s). Submit it "
                     "again, and it resumes",
                     (int)strcspn(output, "\n"), output);
}

/* The job keeps its id, so one scancel ends the whole run and one wait sees it through. */
static void requeue_own_job(struct fc_fleet *fleet) {
    const struct fc_request *request = &fleet->request;
    struct fc_slurm *slurm = fc_slurm_of(fleet);
    char *id = (char *)fc_words_variable(&request->environment, "SLURM_JOB_ID");
    if (slurm->has_requeued || slurm->query)
        return;
    slurm->has_requeued = true;
    fc_core_notice(fleet->core, FARCALL_NOTE,
                   "Slurm job %s is near its time limit, so it is requeued to go on (%u of %u)", id,
                   request->renewals + 1, request->most_renewals);
    slurm->query = fc_query(fleet->loop, request, (char *[]){"scontrol", "requeue", id, NULL},
                            on_requeued, fleet);
    if (!slurm->query)
        on_requeued(fleet, "scontrol cannot be run", 1);
}

static void poll_step(struct fc_fleet *fleet) {
    struct fc_slurm *slurm = fc_slurm_of(fleet);
    if (fleet->core->opening.any_joined) {
        FC_LIST_EACH (at, &fleet->launches)
            retire_ended_tasks(fc_launch_at(at));
    } else if (!fleet->request.submits) { /* or else the queue is reported on */
        slurm->seconds_unjoined += fleet->core->policy.tick_seconds;
        if (slurm->seconds_unjoined >= SECONDS_BEFORE_REPORT)
            fc_fleet_report_wait(fleet, "waiting for the workers to connect");
    }
    if (fleet->core->wants_renewal)
        requeue_own_job(fleet);
    fc_watch_tick(fleet);
}

static void hear_worker(struct fc_fleet *fleet, const struct fc_worker *worker) {
    if (!worker->has_worked)
        fc_launches_show_output(fleet);
}

static void close_step(struct fc_fleet *fleet) {
    fc_slurm_stop_queries(fleet);
    fc_launches_stop(fleet);
}

const struct fc_provider_calls fc_step_calls = {.state_size = sizeof(struct fc_slurm),
                                                .find_ports = fc_slurm_find_ports,
                                                .begin = begin_step,
                                                .submit = submit_step,
                                                .poll = poll_step,
                                                .hear = hear_worker,
                                                .review_workers = fc_slurm_review_workers,
                                                .explain_silence = fc_slurm_explain_silence,
                                                .describe = fc_slurm_describe,
                                                .close = close_step,
                                                .release = fc_slurm_release};

/* A pool's Slurm jobs as allocations: Slurm's states in the core's terms, and its ends in words. */
#include "launcher/providers/slurm/state.h"

#include "launcher/providers/slurm/shape.h"
#include "launcher/providers/variant.h"
#include "proto/support/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEADLINE_MARGIN 2.0 /* seconds, to leave in before Slurm ends the job */

#define SHARE_THE_FOLDER                                                                           \
    "Set FARCALL_HOME to a folder that the compute nodes share, or use --launcher srun, which "    \
    "needs none"

struct fc_slurm_allocation *fc_slurm_add_allocation(struct fc_fleet *fleet, unsigned first_worker,
                                                    enum fc_allocation_stage stage) {
    struct fc_slurm_allocation *allocation = calloc(1, sizeof *allocation);
    if (!allocation)
        return NULL;
    allocation->files = fleet->request.first_files + first_worker;
    allocation->base.stage = stage;
    allocation->base.id = allocation->job.id;
    allocation->base.queue_reason = allocation->job.reason;
    fc_core_add_allocation(fleet->core, &allocation->base, first_worker);
    return allocation;
}

struct fc_slurm_allocation *fc_slurm_add_workers(struct fc_fleet *fleet, unsigned workers,
                                                 enum fc_allocation_stage stage) {
    unsigned first = (unsigned)fleet->core->worker_count;
    if (!fc_core_add_workers(fleet->core, workers))
        return NULL;
    return fc_slurm_add_allocation(fleet, first, stage);
}

struct fc_slurm_allocation *
fc_slurm_add_shaped_allocation(struct fc_fleet *fleet, const struct fc_needs *needs,
                               unsigned workers, const struct fc_allocation *like,
                               enum fc_allocation_stage stage, farcall_error **error) {
    struct fc_request *request =
        fc_shape_request(fc_request_of(fleet, like), needs, workers, error);
    if (!request)
        return NULL;
    struct fc_slurm_allocation *allocation = fc_slurm_add_workers(fleet, workers, stage);
    if (!allocation) {
        fc_error_set_no_memory(&fleet->core->failure);
        fc_error_copy(error, fleet->core->failure);
        fc_variant_free(request);
        return NULL;
    }
    allocation->base.request = request;
    allocation->base.made_for = *needs;
    return allocation;
}

/* Slurm kills what is left of a job that has ended, unless it has lost the node. */
static enum fc_allocation_news news_of(const struct fc_slurm_job *job) {
    if (fc_job_is(job, "PENDING"))
        return FC_IN_QUEUE;
    if (fc_job_is(job, "PREEMPTED"))
        return FC_PREEMPTED;
    if (fc_job_is(job, "NODE_FAIL"))
        return FC_NODE_LOST;
    return fc_job_has_ended(job) ? FC_FINISHED : FC_RUNNING;
}

void fc_slurm_update_allocation(struct fc_slurm_allocation *allocation,
                                const struct fc_slurm_job *job) {
    struct fc_allocation *base = &allocation->base;
    bool is_running = fc_job_is(job, "RUNNING");
    if (is_running && (job->end != allocation->job.end || !base->deadline)) {
        base->deadline = job->end ? fc_now() + difftime(job->end, time(NULL)) - DEADLINE_MARGIN : 0;
        base->is_deadline_confirmed = false;
    }
    base->has_started |= is_running && strcmp(job->reason, "Prolog") != 0;
    base->news = news_of(job);
    allocation->job = *job;
}

static void describe_end(const struct fc_slurm_allocation *allocation, struct fc_buffer *text) {
    const struct fc_slurm_job *job = &allocation->job;
    if (fc_job_has_ended(job))
        fc_describe_job(job, text);
    else if (!allocation->base.has_joined)
        fc_buffer_printf(text, "Slurm job %s ended", job->id);
    else if (fc_job_is(job, "PENDING"))
        fc_buffer_printf(text, "Slurm job %s was requeued", job->id);
    else
        fc_buffer_printf(text, "Slurm job %s lost its workers", job->id);
}

static void explain_no_start(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                             struct fc_buffer *text) {
    describe_end(allocation, text);
    fc_buffer_add_text(text, " before any worker had connected");
    if (allocation->job.exit_code == FC_KEY_NOT_VISIBLE && !allocation->has_log)
        fc_buffer_printf(text, ", because its node cannot see %s. " SHARE_THE_FOLDER,
                         fleet->request.batch_folder);
}

static void explain_loss(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                         struct fc_buffer *text) {
    const struct fc_slurm_job *job = &allocation->job;
    const struct fc_worker *last =
        fleet->core->workers[allocation->base.first_worker + allocation->base.workers - 1];
    bool slurm_did_it =
        fc_job_has_ended(job) && !fc_job_is(job, "COMPLETED") && !fc_job_is(job, "FAILED");
    if (!fc_is_batch(fleet))
        fc_buffer_printf(text, "no workers are left%s", slurm_did_it ? ": " : "");
    if (fc_is_batch(fleet) || slurm_did_it)
        describe_end(allocation, text);
    if (!slurm_did_it && last->cause)
        fc_buffer_printf(text, ". The last was %s", farcall_error_message(last->cause));
    else if (!fc_is_batch(fleet) && fc_job_is(job, "TIMEOUT"))
        fc_buffer_add_text(text, ". Ask for more --time, or use --launcher sbatch, which goes on "
                                 "in new allocations");
}

void fc_slurm_explain_end(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation) {
    struct fc_buffer text = {0};
    if (allocation->base.has_joined)
        explain_loss(fleet, allocation, &text);
    else
        explain_no_start(fleet, allocation, &text);
    fc_core_fail_allocation(fleet->core, &allocation->base,
                            allocation->base.has_joined ? FARCALL_WORKERS_LOST
                                                        : FARCALL_LAUNCH_FAILED,
                            fc_buffer_text(&text));
    fc_buffer_release(&text);
}

/* Slurm is asked too rarely to be sure of hearing in time that the job's script gave up. */
void fc_slurm_explain_silence(struct fc_fleet *fleet, const struct fc_allocation *base,
                              struct fc_buffer *text) {
    if (fc_is_batch(fleet) && !base->has_joined &&
        fc_batch_file_is_missing(&fleet->request, fc_slurm_allocation_of(base)->files, "log"))
        fc_buffer_printf(
            text, "has written no log, probably because its node cannot see %s. " SHARE_THE_FOLDER,
            fleet->request.batch_folder);
    else
        fc_buffer_printf(text, "%s. If its --setup is slow, give a longer --start-timeout",
                         base->has_joined ? "this worker has not connected"
                                          : "no worker has connected");
}

/* Slurm is asked rarely, and a worker that has connected is newer word than its last. */
static const char *state_of(const struct fc_slurm_allocation *allocation) {
    const struct fc_slurm_job *job = &allocation->job;
    if (allocation->base.has_joined && (!*job->state || fc_job_is(job, "PENDING")))
        return "RUNNING";
    if (*job->state)
        return job->state;
    return *job->id ? "PENDING" : "SUBMITTING";
}

static void put_time_until(farcall_value *map, const char *key, time_t moment) {
    if (moment)
        fc_put_real(map, key, fmax(difftime(moment, time(NULL)), 0));
    else
        fc_put_text(map, key, NULL);
}

farcall_value *fc_slurm_describe(const struct fc_allocation *base) {
    const struct fc_slurm_job *job = &fc_slurm_allocation_of(base)->job;
    const char *state = state_of(fc_slurm_allocation_of(base));
    bool is_pending = strcmp(state, "PENDING") == 0;
    bool has_reason = is_pending && *job->reason && strcmp(job->reason, "None") != 0;
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "id", *job->id ? job->id : NULL);
    fc_put_text(map, "state", state);
    fc_put_text(map, "reason", has_reason ? job->reason : NULL);
    fc_put_count(map, "workers", base->workers);
    put_time_until(map, "seconds_to_start", is_pending ? job->start : 0);
    put_time_until(map, "seconds_left", fc_job_is(job, "RUNNING") ? job->end : 0);
    return map;
}

void fc_slurm_stop_queries(struct fc_fleet *fleet) {
    struct fc_slurm *slurm = fc_slurm_of(fleet);
    fc_child_kill(slurm->query);
    fc_child_kill(slurm->watch.listing);
    fc_child_kill(slurm->watch.cancelling);
    fc_child_kill(slurm->watch.partitions);
}

void fc_slurm_release(struct fc_fleet *fleet) {
    for (struct fc_list *link; (link = fc_list_pop_front(&fleet->core->allocations));) {
        struct fc_slurm_allocation *allocation = fc_slurm_allocation_of(fc_allocation_at(link));
        free(allocation->sbatch_words);
        free(allocation->base.ticket_file);
        fc_variant_free(allocation->base.request);
        free(allocation);
    }
    fc_buffer_release(&fc_slurm_of(fleet)->batch.said);
}

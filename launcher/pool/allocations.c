/* An allocation's life, from its workers' side: their coming, and the reason for their going. */
#include "launcher/pool/pool.h"

#include "launcher/process/child.h"
#include "launcher/providers/advice.h"
#include "launcher/providers/slurm/slurm.h"
#include "proto/support/clock.h"

#include <stdlib.h>
#include <string.h>

#define SHARE_THE_FOLDER                                                                           \
    "Set FARCALL_HOME to a folder that the compute nodes share, or use --launcher srun, which "    \
    "needs none"

struct fc_allocation *fc_allocation_add(farcall_pool *pool, unsigned first_worker,
                                        enum fc_allocation_stage stage) {
    struct fc_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return NULL;
    *allocation = (struct fc_allocation){.stage = stage,
                                         .first_worker = first_worker,
                                         .files = pool->request.first_files + first_worker,
                                         .workers = (unsigned)pool->worker_count - first_worker};
    for (size_t i = first_worker; i < pool->worker_count; i++)
        pool->workers[i]->allocation = allocation;
    fc_list_push_back(&pool->allocations, &allocation->link);
    return allocation;
}

void fc_allocation_end(farcall_pool *pool, struct fc_allocation *allocation, farcall_status status,
                       const char *cause) {
    allocation->stage = FC_JOB_ENDED;
    for (unsigned i = 0; i < allocation->workers; i++)
        fc_worker_retire(pool->workers[allocation->first_worker + i], status, cause);
    if (fc_pool_is_batch(pool))
        fc_batch_remove_files(&pool->request, allocation->files);
}

static bool has_answered(const farcall_pool *pool, const struct fc_allocation *allocation) {
    for (unsigned i = 0; i < allocation->workers; i++)
        if (pool->workers[allocation->first_worker + i]->seat.answers)
            return true;
    return false;
}

/* A job that ran tasks to their end, that the site took away, or that lost its coordinator, says
 * nothing against the next. */
static bool is_excused(const farcall_pool *pool, const struct fc_allocation *allocation) {
    const struct fc_slurm_job *job = &allocation->job;
    return has_answered(pool, allocation) || allocation->is_taken_back ||
           fc_job_is(job, "PREEMPTED") || (allocation->ready_at && fc_job_is(job, "NODE_FAIL"));
}

void fc_allocation_fail(farcall_pool *pool, struct fc_allocation *allocation, farcall_status status,
                        const char *what) {
    struct fc_buffer text = {0}, output = {0};
    farcall_error *error = NULL;
    if (fc_pool_is_batch(pool) && !allocation->ready_at)
        fc_batch_read_log(pool, allocation, &output);
    if (strstr(fc_buffer_text(&output), "cannot reach the coordinator"))
        status = FARCALL_UNREACHABLE;
    fc_buffer_printf(&text, "%s%s", what, output.size ? ". Its last output:" : "");
    fc_add_output_and_advice(&text, fc_buffer_text(&output));
    fc_error_set(&error, status, "%s", fc_buffer_text(&text));
    if (fc_pool_is_batch(pool)) {
        fc_allocation_end(pool, allocation, status, fc_buffer_text(&text));
        fc_elastic_note_failure(pool, error, is_excused(pool, allocation));
    } else {
        fc_pool_fail(pool, error);
    }
    farcall_error_free(error);
    fc_buffer_release(&output);
    fc_buffer_release(&text);
}

static void describe_end(const struct fc_allocation *allocation, struct fc_buffer *text) {
    const struct fc_slurm_job *job = &allocation->job;
    if (fc_job_has_ended(job))
        fc_describe_job(job, text);
    else
        fc_buffer_printf(text, "Slurm job %s %s", job->id,
                         fc_job_is(job, "PENDING") && allocation->has_joined ? "was requeued"
                         : allocation->has_joined                            ? "lost its workers"
                                                                             : "ended");
}

static void explain_no_start(farcall_pool *pool, struct fc_allocation *allocation,
                             struct fc_buffer *text) {
    describe_end(allocation, text);
    fc_buffer_add_text(text, " before any worker had connected");
    if (allocation->job.exit_code == FC_KEY_NOT_VISIBLE && !allocation->has_log)
        fc_buffer_printf(text, ", because its node cannot see %s. " SHARE_THE_FOLDER,
                         pool->request.batch_folder);
}

static void explain_loss(farcall_pool *pool, struct fc_allocation *allocation,
                         struct fc_buffer *text) {
    const struct fc_slurm_job *job = &allocation->job;
    const struct fc_worker *last =
        pool->workers[allocation->first_worker + allocation->workers - 1];
    bool slurm_did_it =
        fc_job_has_ended(job) && !fc_job_is(job, "COMPLETED") && !fc_job_is(job, "FAILED");
    if (!fc_pool_is_batch(pool))
        fc_buffer_printf(text, "no workers are left%s", slurm_did_it ? ": " : "");
    if (fc_pool_is_batch(pool) || slurm_did_it)
        describe_end(allocation, text);
    if (!slurm_did_it && last->cause)
        fc_buffer_printf(text, ". The last was %s", farcall_error_message(last->cause));
    else if (!fc_pool_is_batch(pool) && fc_job_is(job, "TIMEOUT"))
        fc_buffer_add_text(text, ". Ask for more --time, or use --launcher sbatch, which goes on "
                                 "in new allocations");
}

void fc_allocation_explain_end(farcall_pool *pool, struct fc_allocation *allocation) {
    struct fc_buffer text = {0};
    (allocation->has_joined ? explain_loss : explain_no_start)(pool, allocation, &text);
    fc_allocation_fail(pool, allocation,
                       allocation->has_joined ? FARCALL_WORKERS_LOST : FARCALL_LAUNCH_FAILED,
                       fc_buffer_text(&text));
    fc_buffer_release(&text);
}

void fc_allocation_worker_ready(struct fc_worker *worker) {
    struct fc_allocation *allocation = worker->allocation;
    struct fc_buffer output = {0};
    if (!allocation || allocation->ready_at)
        return;
    allocation->ready_at = fc_now();
    if (!fc_pool_is_batch(worker->pool))
        return;
    worker->pool->watch.is_urgent = true; /* for its time limit */
    fc_batch_read_log(worker->pool, allocation, &output);
    fc_pool_pass_on_lines(worker->pool, &output);
    fc_buffer_release(&output);
}

bool fc_allocation_worker_gone(struct fc_worker *worker) {
    farcall_pool *pool = worker->pool;
    struct fc_allocation *allocation = worker->allocation;
    farcall_status status = farcall_error_status(worker->cause);
    if (!allocation || allocation->stage == FC_JOB_ENDED)
        return allocation != NULL;
    for (unsigned i = 0; i < allocation->workers; i++)
        if (pool->workers[allocation->first_worker + i]->state != FC_GONE)
            return false;
    if (status == FARCALL_WORKERS_LOST) {
        allocation->stage = FC_JOB_LOST;
        pool->watch.is_urgent = true;
    } else if (fc_pool_is_batch(pool)) {
        fc_allocation_fail(pool, allocation, status, farcall_error_message(worker->cause));
    }
    return status == FARCALL_WORKERS_LOST || fc_pool_is_batch(pool);
}

/* Slurm is asked too rarely to be sure of hearing in time that the job's script gave up. */
static void explain_silence(const farcall_pool *pool, const struct fc_allocation *allocation,
                            struct fc_buffer *text) {
    if (fc_pool_is_batch(pool) && !allocation->has_joined &&
        fc_batch_file_is_missing(&pool->request, allocation->files, "log"))
        fc_buffer_printf(
            text, "has written no log, probably because its node cannot see %s. " SHARE_THE_FOLDER,
            pool->request.batch_folder);
    else
        fc_buffer_printf(text, "%s. If its --setup is slow, give a longer --start-timeout",
                         allocation->has_joined ? "this worker has not connected"
                                                : "no worker has connected");
}

/* The queue has no time-out, but a job that has its nodes does. */
static void watch_start(farcall_pool *pool, struct fc_allocation *allocation) {
    struct fc_buffer text = {0};
    allocation->seconds_started +=
        (allocation->was_seen_running || allocation->has_log || allocation->has_joined) *
        pool->tick_seconds;
    if (allocation->seconds_started <= pool->start_timeout)
        return;
    fc_buffer_printf(&text, "Slurm job %s has run for %g s, but ", allocation->job.id,
                     pool->start_timeout);
    explain_silence(pool, allocation, &text);
    if (!allocation->has_joined)
        fc_allocation_fail(pool, allocation, FARCALL_LAUNCH_FAILED, fc_buffer_text(&text));
    for (unsigned i = 0; i < allocation->workers; i++)
        if (pool->workers[allocation->first_worker + i]->state == FC_EXPECTED)
            fc_worker_retire(pool->workers[allocation->first_worker + i], FARCALL_LAUNCH_FAILED,
                             fc_buffer_text(&text));
    fc_buffer_release(&text);
}

void fc_allocations_tick(farcall_pool *pool) {
    struct fc_list *all = &pool->allocations;
    for (struct fc_list *at = all->next; at != all && !pool->failure; at = at->next) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        if (allocation->stage == FC_JOB_SUBMITTED && pool->reported < pool->worker_count)
            watch_start(pool, allocation);
        allocation->seconds_ended += (allocation->stage == FC_JOB_ENDED) * pool->tick_seconds;
    }
    if (!pool->failure && pool->batch.janitor) {
        fc_batch_look_at_folder(pool);
        fc_presence_tick_old_leases(pool);
        fc_elastic_tick(pool);
    }
    if (!pool->failure)
        fc_watch_tick(pool);
}

/* sbatch is given a moment to finish, and its janitor then cancels what it submitted. */
void fc_allocations_stop(farcall_pool *pool) {
    fc_child_kill(pool->watch.listing);
    fc_child_kill(pool->watch.cancelling);
    if (pool->batch.sbatch)
        fc_child_hang_up(pool->batch.sbatch, pool->batch.is_handed_over ? "" : "\n");
    fc_handover_end(pool);
}

void fc_allocations_free(farcall_pool *pool) {
    for (struct fc_list *link; (link = fc_list_pop_front(&pool->allocations));) {
        free(fc_allocation_at(link)->sbatch_words);
        free(fc_allocation_at(link));
    }
    fc_buffer_release(&pool->batch.said);
    farcall_error_free(pool->batch.last_failure);
}

/* How many batch jobs a pool keeps: it grows with its backlog, gives idle ones back, replaces those
 * whose time is up, and stops trying when jobs keep failing. */
#include "launcher/pool/pool.h"

#include "proto/support/clock.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_FAILURES = 3
};

/* In seconds. */
#define DEFAULT_IDLE_TIMEOUT 60.0 /* with --max-workers; otherwise idle workers stay */
#define BACKLOG_PATIENCE 1.0
#define PAUSE_PER_FAILURE 2.0
#define CONFIRM_DEADLINE 15.0 /* before it, in case it has been moved */

/* One allocation's workers, counted. */
struct census {
    unsigned alive, coming, busy, declining;
    uint64_t tasks, answers;
};

static struct census count(const farcall_pool *pool, const struct fc_allocation *allocation) {
    struct census census = {0};
    for (unsigned i = 0; i < allocation->workers && allocation->stage != FC_JOB_ENDED; i++) {
        const struct fc_worker *worker = pool->workers[allocation->first_worker + i];
        census.alive += worker->state != FC_GONE || allocation->stage == FC_JOB_LOST;
        census.coming += !worker->has_reported;
        census.busy += worker->seat.task_count > 0;
        census.declining += worker->seat.has_declined;
        census.tasks += worker->seat.last_number;
        census.answers += worker->seat.answers;
    }
    return census;
}

static struct census count_all(farcall_pool *pool) {
    struct census total = {0};
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next) {
        struct census one = count(pool, fc_allocation_at(at));
        total.alive += one.alive;
        total.coming += one.coming;
        total.busy += one.busy;
    }
    return total;
}

/* Until some worker has started, a job that failed shows what the next would do. */
static bool may_submit(const farcall_pool *pool) {
    return pool->batch.failures < (pool->startup.any_ready ? MOST_FAILURES : 1);
}

static void give_up(farcall_pool *pool) {
    const farcall_error *last = pool->batch.last_failure;
    farcall_error *error = NULL;
    if (pool->batch.failures < MOST_FAILURES)
        fc_error_copy(&error, last);
    else
        fc_error_set(&error, farcall_error_status(last),
                     "%u Slurm jobs in a row have failed, so no more are submitted. The last: %s",
                     pool->batch.failures, farcall_error_message(last));
    if (!count_all(pool).alive || !pool->startup.any_ready)
        fc_pool_fail(pool, error);
    else
        fc_pool_notice(pool, FARCALL_WARNING, "%s", farcall_error_message(error));
    farcall_error_free(error);
}

void fc_elastic_note_failure(farcall_pool *pool, const farcall_error *cause, bool is_excused) {
    struct fc_batch *batch = &pool->batch;
    if (!is_excused) {
        farcall_error_free(batch->last_failure);
        batch->last_failure = NULL;
        fc_error_copy(&batch->last_failure, cause);
        batch->failures++;
        batch->seconds_to_wait = PAUSE_PER_FAILURE * batch->failures;
    } else if (batch->failures >= MOST_FAILURES) {
        batch->failures = MOST_FAILURES - 1;
    }
    if (batch->failures == MOST_FAILURES || (!may_submit(pool) && !count_all(pool).alive))
        give_up(pool);
    else
        fc_pool_notice(pool, FARCALL_WARNING, "%s", farcall_error_message(cause));
}

/* A limit on a user's jobs may have been what failed the others, so one more may now be tried. */
static void dismiss(farcall_pool *pool, struct fc_allocation *allocation, const char *why) {
    struct fc_buffer text = {0};
    fc_buffer_printf(&text, "Slurm job %s %s", allocation->job.id, why);
    if (*allocation->job.id)
        fc_pool_notice(pool, FARCALL_NOTE, "%s", fc_buffer_text(&text));
    if (allocation->ready_at && pool->batch.failures >= MOST_FAILURES)
        pool->batch.failures = MOST_FAILURES - 1;
    fc_allocation_end(pool, allocation, FARCALL_CANCELLED, fc_buffer_text(&text));
    fc_buffer_release(&text);
}

static void expire(farcall_pool *pool, struct fc_allocation *allocation, double now) {
    farcall_error *too_long = NULL;
    fc_error_set(
        &too_long, FARCALL_TIMED_OUT,
        "the task outlasts a whole allocation: it was still running after %.0f s, when "
        "Slurm job %s reached its time limit, so it is not tried again. Ask for more --time",
        now - allocation->ready_at, allocation->job.id);
    for (unsigned i = 0; i < allocation->workers; i++) {
        struct fc_worker *worker = pool->workers[allocation->first_worker + i];
        if (worker->state != FC_GONE && !allocation->is_taken_back) /* which had time before */
            fc_scheduler_seat_expired(&pool->scheduler, &worker->seat, too_long, now);
    }
    farcall_error_free(too_long);
    dismiss(pool, allocation, "reached its time limit");
}

static void watch_deadline(farcall_pool *pool, struct fc_allocation *allocation, double now) {
    if (!allocation->ready_at)
        return;
    for (unsigned i = 0; i < allocation->workers; i++)
        fc_scheduler_set_deadline(&pool->scheduler,
                                  &pool->workers[allocation->first_worker + i]->seat,
                                  allocation->ready_at, allocation->deadline);
    if (!allocation->deadline || now < allocation->deadline - CONFIRM_DEADLINE)
        return;
    pool->watch.is_urgent |= !allocation->deadline_confirmed;
    allocation->deadline_confirmed = true;
    if (now >= allocation->deadline)
        expire(pool, allocation, now);
}

static bool has_idled(farcall_pool *pool, struct fc_allocation *allocation, struct census census,
                      size_t demand) {
    const farcall_options *options = pool->request.options;
    double limit = fc_option_has(options, FC_OPT_MAX_WORKERS) ? DEFAULT_IDLE_TIMEOUT : INFINITY;
    if (fc_option_has(options, FC_OPT_IDLE_TIMEOUT))
        limit = fc_option_real(options, FC_OPT_IDLE_TIMEOUT);
    bool is_wanted = demand && !census.declining;
    if (census.busy || census.tasks != allocation->tasks_seen || is_wanted)
        allocation->seconds_idle = 0;
    else
        allocation->seconds_idle += pool->tick_seconds;
    allocation->tasks_seen = census.tasks;
    return allocation->seconds_idle > limit;
}

/* `unserved` counts the waiting tasks that no running or coming worker will take. */
static void review(farcall_pool *pool, struct fc_allocation *allocation, size_t demand,
                   long *unserved) {
    struct census census = count(pool, allocation);
    if (census.answers && !allocation->has_answered)
        pool->batch.failures = 0;
    allocation->has_answered = census.answers > 0;
    if (census.declining && !census.busy && *unserved > 0 && may_submit(pool)) {
        *unserved -= census.alive;
        dismiss(pool, allocation, "has too little time left for the next task");
    } else if (has_idled(pool, allocation, census, demand)) {
        dismiss(pool, allocation, "was idle, so it is given back");
    } else {
        watch_deadline(pool, allocation, fc_now());
    }
}

/* Jobs that are held wait for the first worker, or for all that are coming. */
static size_t find_demand(farcall_pool *pool) {
    size_t most = pool->request.max_workers;
    size_t demand = fc_scheduler_demand(&pool->scheduler, pool->request.workers, most);
    for (struct fc_list *at = pool->held.next; at != &pool->held && demand < most; at = at->next)
        demand++;
    return demand;
}

static void grow(farcall_pool *pool, size_t demand) {
    struct fc_batch *batch = &pool->batch;
    unsigned alive = count_all(pool).alive, per_job = pool->request.job_workers;
    farcall_error *error = NULL;
    batch->seconds_of_backlog = demand > alive ? batch->seconds_of_backlog + pool->tick_seconds : 0;
    if (demand <= alive || batch->seconds_to_wait > 0 ||
        (alive >= pool->request.workers && batch->seconds_of_backlog <= BACKLOG_PATIENCE))
        return;
    /* A job's GPUs are paid for together, so it is filled. After a failure one job tries alone. */
    size_t jobs = batch->failures ? 1 : (demand - alive + per_job - 1) / per_job;
    size_t room = pool->request.max_workers - alive;
    if (!may_submit(pool) && !alive)
        give_up(pool);
    else if (may_submit(pool) && !(batch->failures && count_all(pool).coming) &&
             !fc_batch_grow(pool, (unsigned)(jobs * per_job < room ? jobs * per_job : room),
                            &error))
        fc_pool_fail(pool, error);
    farcall_error_free(error);
}

/* A job for all workers, such as `devices`, would keep those that have started idle for as long as
 * the others queue, which is for ever if they wait for the same GPUs or the same quota. */
static void stop_awaiting_the_queue(farcall_pool *pool) {
    bool is_kept_idle = pool->open_for_work && pool->batch.old_lease_seconds <= 0 &&
                        !fc_list_is_empty(&pool->held) && !count_all(pool).busy &&
                        count_all(pool).alive > count_all(pool).coming &&
                        !fc_option_text(pool->request.options, FC_OPT_POOL);
    pool->batch.seconds_kept_idle =
        is_kept_idle ? pool->batch.seconds_kept_idle + pool->tick_seconds : 0;
    if (pool->batch.seconds_kept_idle <= pool->start_timeout)
        return;
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        char cause[400];
        if (allocation->stage != FC_JOB_SUBMITTED || allocation->has_joined ||
            allocation->has_log || !fc_job_is(&allocation->job, "PENDING"))
            continue;
        snprintf(cause, sizeof cause,
                 "Slurm job %s was still in the queue (%s) when the other workers had waited for "
                 "--start-timeout, so it is cancelled",
                 allocation->job.id, allocation->job.reason);
        fc_pool_notice(pool, FARCALL_WARNING, "%s", cause);
        fc_allocation_end(pool, allocation, FARCALL_LAUNCH_FAILED, cause);
    }
}

void fc_elastic_tick(farcall_pool *pool) {
    struct fc_list *all = &pool->allocations;
    struct census total = count_all(pool);
    size_t demand = find_demand(pool);
    long unserved = (long)demand - total.busy - total.coming;
    pool->batch.seconds_to_wait -= pool->tick_seconds;
    for (struct fc_list *at = all->next; at != all && !pool->failure; at = at->next)
        if (fc_allocation_at(at)->stage == FC_JOB_SUBMITTED)
            review(pool, fc_allocation_at(at), demand, &unserved);
    stop_awaiting_the_queue(pool);
    if (!pool->failure)
        grow(pool, find_demand(pool));
    fc_batch_submit_next(pool);
}

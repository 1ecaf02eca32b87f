/* Workers that end at a known time.
 *
 * A worker that has only just begun is fresh. It takes any task, since no other will have more
 * time, and a task that it cannot finish fails. Later it declines what is expected to take too
 * long. */
#include "launcher/core/load.h"

#include <assert.h>
#include <math.h>

/* A worker is fresh for this part of its life, within these bounds in seconds. */
#define FRESH_PART 0.1
#define LEAST_FRESH 2.0
#define MOST_FRESH 30.0

#define ESTIMATE_MARGIN 1.25

void fc_scheduler_set_deadline(struct fc_scheduler *scheduler, struct fc_worker *worker,
                               double began, double deadline) {
    worker->has_warned &= deadline <= worker->deadline + LEAST_FRESH; /* unless it was extended */
    worker->began = began;
    worker->deadline = deadline;
    worker->fresh_until =
        began + fmin(fmax(FRESH_PART * (deadline - began), LEAST_FRESH), MOST_FRESH);
    if (worker->has_declined)
        fc_worker_changed(scheduler, worker);
    worker->has_declined = false;
}

bool fc_worker_can_finish(const struct fc_worker *worker, const struct fc_plan *plan,
                          const struct fc_task *tried, double estimate, double now) {
    if (plan->warning_signal && worker->has_warned)
        return false;
    if (!worker->deadline)
        return true;
    double end = worker->deadline - plan->warning_seconds;
    double needed = fmax(ESTIMATE_MARGIN * estimate, tried ? 2 * tried->outlasted : 0);

    /* A command that can go on need not finish here, but must not use up an allocation on little.
     */
    double half = fmax(end - worker->began, 0) / 2;
    if (plan->continuations)
        needed = tried && tried->continued ? half : fmin(needed, half);
    return now <= worker->fresh_until || now + needed <= end;
}

void fc_scheduler_worker_expired(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                 const farcall_error *too_long, double now) {
    struct fc_task *running = fc_first_task(worker);
    fc_scheduler_pause_worker(scheduler, worker);
    if (!running || !running->job || fc_task_is_collection(running))
        return;
    running->outlasted = fmax(running->outlasted, now - worker->busy_since);
    bool can_shrink = running->is_split && !running->job->plan.fixed_chunk && running->count > 1;
    if (worker->busy_since <= worker->fresh_until &&
        (!can_shrink || running->outlasted > MOST_FRESH))
        fc_scheduler_end_job(scheduler, running->job, too_long);
}

void fc_scheduler_command_expired(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                  const farcall_error *too_long, double now) {
    struct fc_task *running = fc_first_task(worker);
    assert(running && running->command_key && !worker->too_long);
    fc_scheduler_pause_worker(scheduler, worker);
    running->outlasted = fmax(running->outlasted, now - worker->busy_since);
    running->may_continue = running->job && running->job->plan.continuations;
    if (too_long && worker->busy_since <= worker->fresh_until)
        fc_error_copy(&worker->too_long, too_long);
}

/* What the scheduler does as time passes: time-outs, stops, and moving tasks that are stuck in
 * line. */
#include "launcher/core/load.h"

#include <math.h>

/* How long tasks wait behind another before an idle worker gets them. */
#define STUCK_SECONDS 0.005
#define OVERDUE_SECONDS 0.5
#define TIMEOUT_RESOLUTION_SECONDS 0.05

/* A task may have had its answer ready all along, or have been waiting to print. */
static void excuse_delay(const struct fc_scheduler *scheduler, const struct fc_worker *worker,
                         struct fc_job *job, double now) {
    double since = now - fmax(fmax(scheduler->last_tick, job->started), job->excused_until);
    if (!worker->is_held && since < 3 * TIMEOUT_RESOLUTION_SECONDS)
        return;
    job->excused += worker->is_held ? since : since - TIMEOUT_RESOLUTION_SECONDS;
    job->excused_until = now;
}

static void enforce_timeout(struct fc_scheduler *scheduler, const struct fc_worker *worker,
                            struct fc_job *job, double now) {
    if (!job || job->plan.timeout <= 0 || job->started < 0)
        return;
    excuse_delay(scheduler, worker, job, now);
    if (job->plan.timed_seconds + now - job->started - job->excused < job->plan.timeout)
        return;
    farcall_error *error = NULL;
    fc_error_set(&error, FARCALL_TIMED_OUT, "the job was still running after its --timeout of %g s",
                 job->plan.timeout);
    fc_scheduler_end_job(scheduler, job, error);
    farcall_error_free(error);
}

static bool has_movable_task(const struct fc_scheduler *scheduler, const struct fc_worker *worker) {
    for (struct fc_list *at = worker->tasks.next->next; at != &worker->tasks; at = at->next)
        if (fc_task_at(at)->job && !fc_task_at(at)->job->only &&
            !fc_task_is_collection(fc_task_at(at)) &&
            fc_submitter_has_idle_worker(scheduler, fc_task_at(at)->job->submitter))
            return true;
    return false;
}

/* Short tasks are answered in batches, so an executor that is frozen may be further on than its
 * answers show. Its supervisor knows which task's time-out is running. */
static bool is_overdue(const struct fc_scheduler *scheduler, const struct fc_worker *worker,
                       double waited) {
    return scheduler->timed_jobs && worker->task_count > 1 &&
           fc_task_at(worker->tasks.next)->is_short && waited >= OVERDUE_SECONDS;
}

static void stop_jobs_whose_time_is_up(struct fc_scheduler *scheduler, double now) {
    for (struct fc_list *at = scheduler->all_jobs.next, *next; at != &scheduler->all_jobs;
         at = next) {
        struct fc_job *job = FC_CONTAINER_OF(at, struct fc_job, in_pool);
        next = at->next;
        bool is_timed = job->plan.stop_seconds > 0 && !job->is_stopped && job->started >= 0;
        if (is_timed && now - job->started >= job->plan.stop_seconds)
            fc_scheduler_stop_job(scheduler, job);
    }
}

void fc_scheduler_tick(struct fc_scheduler *scheduler, double now) {
    if (scheduler->jobs_to_stop)
        stop_jobs_whose_time_is_up(scheduler, now);
    for (struct fc_list *at = scheduler->workers.next; at != &scheduler->workers; at = at->next) {
        struct fc_worker *worker = fc_worker_at(at);
        if (!worker->task_count)
            continue;
        enforce_timeout(scheduler, worker, fc_task_at(worker->tasks.next)->job, now);
        const struct fc_task *last = fc_task_at(worker->tasks.previous);
        double waited = now - worker->busy_since;
        if (last->has_started) {
            if (last->job && last->job->started < 0)
                last->job->started = now;
            enforce_timeout(scheduler, worker, last->job, now);
        } else if (is_overdue(scheduler, worker, waited) ||
                   (!fc_list_is_empty(&scheduler->idle) && waited >= STUCK_SECONDS &&
                    has_movable_task(scheduler, worker))) {
            fc_worker_take_back(scheduler, worker);
        }
    }
    scheduler->last_tick = now;
}

double fc_scheduler_patience(const struct fc_scheduler *scheduler) {
    if (scheduler->tasks_ahead && !fc_list_is_empty(&scheduler->idle))
        return STUCK_SECONDS;
    return scheduler->timed_jobs || scheduler->jobs_to_stop ? TIMEOUT_RESOLUTION_SECONDS : INFINITY;
}

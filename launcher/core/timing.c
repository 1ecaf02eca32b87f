/* What the scheduler does as time passes: time-outs, stops, and moving tasks that are stuck in
 * line. */
#include "launcher/core/load.h"

#include <math.h>

/* How long tasks wait behind another before an idle worker gets them. */
#define STUCK_SECONDS 0.005
#define OVERDUE_SECONDS 0.5
#define TIMEOUT_RESOLUTION_SECONDS 0.05

/* How long a job whose time is up waits to hear which sample it is stuck in. */
#define INQUIRY_SECONDS 1.0

/* A task may have had its answer ready all along, or have been waiting to print. */
static void excuse_delay(const struct fc_scheduler *scheduler, const struct fc_worker *worker,
                         struct fc_job *job, double now) {
    double since = now - fmax(fmax(scheduler->last_tick, job->started), job->excused_until);
    if (!worker->is_held && since < 3 * TIMEOUT_RESOLUTION_SECONDS)
        return;
    job->excused += worker->is_held ? since : since - TIMEOUT_RESOLUTION_SECONDS;
    job->excused_until = now;
}

/* Of the workers that are running a task of the job, the one that has been at it longest. */
static struct fc_worker *find_slowest(const struct fc_scheduler *scheduler,
                                      const struct fc_job *job) {
    struct fc_worker *slowest = NULL;
    FC_LIST_EACH (at, &scheduler->workers) {
        struct fc_worker *worker = fc_worker_at(at);
        bool runs_job = worker->task_count && fc_first_task(worker)->job == job;
        if (runs_job && (!slowest || worker->busy_since < slowest->busy_since))
            slowest = worker;
    }
    return slowest;
}

static void begin_inquiry(struct fc_scheduler *scheduler, struct fc_job *job, double now) {
    struct fc_worker *slowest = find_slowest(scheduler, job);
    if (!slowest)
        return;
    job->asked = slowest;
    job->asked_at = now;
    slowest->inquiry = (struct fc_inquiry){.task = fc_first_task(slowest)->number};
    scheduler->actions->locate(slowest, slowest->inquiry.task);
}

void fc_scheduler_located(struct fc_worker *worker, uint64_t task, struct fc_sample_range samples) {
    if (task == worker->inquiry.task)
        worker->inquiry = (struct fc_inquiry){task, .is_answered = true, samples};
}

/* NULL unless the answer names samples, of a task that is this job's and is still running. */
static const struct fc_sample_range *find_stuck_samples(const struct fc_job *job) {
    const struct fc_task *task = job->asked ? fc_first_task(job->asked) : NULL;
    if (!task || task->job != job || task->number != job->asked->inquiry.task)
        return NULL;
    return job->asked->inquiry.samples.count ? &job->asked->inquiry.samples : NULL;
}

static void time_out(struct fc_scheduler *scheduler, struct fc_job *job) {
    const struct fc_sample_range *stuck = find_stuck_samples(job);
    farcall_error *error = NULL;
    if (stuck)
        fc_error_set(&error, FARCALL_TIMED_OUT,
                     "the job was still running after its --timeout of %g s, with worker %zu in %s",
                     job->plan.timeout, job->asked->id, fc_sample_range_words(*stuck).text);
    else
        fc_error_set(&error, FARCALL_TIMED_OUT,
                     "the job was still running after its --timeout of %g s", job->plan.timeout);
    fc_scheduler_end_job(scheduler, job, error);
    farcall_error_free(error);
}

static void enforce_timeout(struct fc_scheduler *scheduler, const struct fc_worker *worker,
                            struct fc_job *job, double now) {
    if (!job || job->plan.timeout <= 0 || job->started < 0)
        return;
    excuse_delay(scheduler, worker, job, now);
    if (job->plan.timed_seconds + now - job->started - job->excused < job->plan.timeout)
        return;
    if (!job->asked && job->plan.first_chunk)
        begin_inquiry(scheduler, job, now);
    if (!job->asked || job->asked->inquiry.is_answered || now >= job->asked_at + INQUIRY_SECONDS)
        time_out(scheduler, job);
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
    return scheduler->timed_jobs && worker->task_count > 1 && fc_first_task(worker)->is_short &&
           waited >= OVERDUE_SECONDS;
}

static void stop_jobs_whose_time_is_up(struct fc_scheduler *scheduler, double now) {
    for (struct fc_list *at = scheduler->all_jobs.next, *next; at != &scheduler->all_jobs;
         at = next) {
        struct fc_job *job = fc_job_at(at);
        next = at->next;
        bool is_timed = job->plan.stop_seconds > 0 && !job->is_stopped && job->started >= 0;
        if (is_timed && now - job->started >= job->plan.stop_seconds)
            fc_scheduler_stop_job(scheduler, job);
    }
}

void fc_scheduler_tick(struct fc_scheduler *scheduler, double now) {
    if (scheduler->jobs_to_stop)
        stop_jobs_whose_time_is_up(scheduler, now);
    FC_LIST_EACH (at, &scheduler->workers) {
        struct fc_worker *worker = fc_worker_at(at);
        if (!worker->task_count)
            continue;
        enforce_timeout(scheduler, worker, fc_first_task(worker)->job, now);
        const struct fc_task *last = fc_last_task(worker);
        double waited = now - worker->busy_since;
        if (last->has_started) {
            if (last->job && last->job->started < 0)
                last->job->started = now;
            enforce_timeout(scheduler, worker, last->job, now);
        } else if (is_overdue(scheduler, worker, waited) ||
                   (!fc_list_is_empty(&scheduler->idle) && waited >= STUCK_SECONDS &&
                    has_movable_task(scheduler, worker))) {
            fc_scheduler_take_back(scheduler, worker);
        }
    }
    scheduler->last_tick = now;
}

double fc_scheduler_patience(const struct fc_scheduler *scheduler) {
    if (scheduler->tasks_ahead && !fc_list_is_empty(&scheduler->idle))
        return STUCK_SECONDS;
    return scheduler->timed_jobs || scheduler->jobs_to_stop ? TIMEOUT_RESOLUTION_SECONDS : INFINITY;
}

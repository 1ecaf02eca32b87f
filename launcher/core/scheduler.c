/* Jobs and workers as they come to the scheduler and go. outcomes.c has the ends of tasks. */
#include "launcher/core/holding.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

void fc_scheduler_init(struct fc_scheduler *scheduler, const struct fc_scheduler_actions *actions) {
    *scheduler = (struct fc_scheduler){.actions = actions};
    fc_list_init(&scheduler->all_jobs);
    fc_list_init(&scheduler->jobs);
    fc_list_init(&scheduler->workers);
    fc_list_init(&scheduler->submitters);
    fc_list_init(&scheduler->idle);
    fc_list_init(&scheduler->with_room);
    fc_list_init(&scheduler->changed);
    fc_list_init(&scheduler->holdings);
    fc_list_init(&scheduler->shapes);
    fc_list_init(&scheduler->ended_placements);
}

void fc_scheduler_add_job(struct fc_scheduler *scheduler, struct fc_job *job) {
    assert(job->plan.units > 0);
    *job = (struct fc_job){.plan = job->plan,
                           .only = job->only,
                           .shape = job->shape,
                           .submitter = job->submitter,
                           .number = job->number,
                           .worker = job->worker,
                           .is_scheduled = true,
                           .hold_seconds = job->plan.hold_seconds,
                           .started = -1};
    fc_list_push_back(&scheduler->all_jobs, &job->in_pool);
    fc_list_init(&job->returned);
    fc_job_queue_last(scheduler, job);
    if (job->submitter)
        fc_submitter_add_job(scheduler, job);
    scheduler->timed_jobs += job->plan.timeout > 0;
    scheduler->jobs_to_stop += job->plan.stop_seconds > 0;
    if (job->only)
        fc_worker_changed(scheduler, job->only);
}

bool fc_scheduler_resume_job(struct fc_scheduler *scheduler, struct fc_job *job,
                             const struct fc_ranges *done) {
    struct fc_ranges skipped;
    if (!fc_ranges_copy(&skipped, done))
        return false;
    fc_scheduler_add_job(scheduler, job);
    job->skipped = skipped;
    job->done = skipped.units;
    fc_job_pass_skipped(job);
    return true;
}

void fc_scheduler_extend_job(struct fc_scheduler *scheduler, struct fc_job *job, uint64_t units) {
    if (units <= job->plan.units) {
        job->plan.may_grow = false;
        if (job->done == job->plan.units)
            fc_scheduler_end_job(scheduler, job, NULL);
        return;
    }
    job->plan.units = units;
    fc_job_queue_last(scheduler, job);
    if (job->only)
        fc_worker_changed(scheduler, job->only);
}

/* Gaps before what an earlier run did are still filled, so the units done are the first ones. */
void fc_job_trim_units(struct fc_scheduler *scheduler, struct fc_job *job) {
    uint64_t reach = job->skipped.units ? fc_ranges_end(&job->skipped) : job->uncut;
    uint64_t step = MAX(job->plan.stop_step, 1);
    uint64_t steps = MAX((reach + step - 1) / step, 1);
    job->plan.units = MIN(job->plan.units, steps * step);
    assert(job->uncut <= job->plan.units);
    if (!fc_job_has_tasks_to_give(job))
        fc_list_remove(&job->in_queue);
    if (job->only)
        fc_worker_changed(scheduler, job->only);
}

void fc_scheduler_stop_job(struct fc_scheduler *scheduler, struct fc_job *job) {
    if (!job->is_scheduled) {
        job->plan.stop_seconds = FC_AT_ONCE;
        return;
    }
    job->is_stopped = true;
    job->plan.may_grow = false;
    job->plan.duration_key = 0; /* it says nothing of how long the like take */
    fc_job_trim_units(scheduler, job);
    if (job->done == job->plan.units)
        fc_scheduler_end_job(scheduler, job, NULL);
}

/* Orphans the job's tasks on this worker. The worker's answer says whether one must be aborted. */
static void disown_tasks(struct fc_scheduler *scheduler, struct fc_worker *worker,
                         struct fc_job *job) {
    size_t before = job->tasks_out;
    FC_LIST_EACH (at, &worker->tasks) {
        if (fc_task_at(at)->job == job) {
            fc_task_at(at)->job = NULL;
            fc_task_at(at)->cancelled_job = job->tasks_stopping ? job : NULL;
            fc_task_at(at)->holding = NULL;
            job->tasks_out--;
            scheduler->stopping_commands += fc_task_at(at)->command_key != 0;
        }
    }
    if (job->tasks_out != before)
        fc_scheduler_take_back(scheduler, worker);
}

static void withdraw_tasks(struct fc_scheduler *scheduler, struct fc_job *job) {
    struct fc_list *workers = &scheduler->workers;
    fc_list_remove(&job->in_queue);
    for (struct fc_list *link; (link = fc_list_pop_front(&job->returned));)
        free(fc_task_at(link));
    for (struct fc_list *at = workers->next; job->tasks_out && at != workers; at = at->next)
        disown_tasks(scheduler, fc_worker_at(at), job);
}

static void forget_stopping_tasks(struct fc_scheduler *scheduler, struct fc_job *job) {
    FC_LIST_EACH (at, &scheduler->workers) {
        FC_LIST_EACH (link, &fc_worker_at(at)->tasks)
            if (fc_task_at(link)->cancelled_job == job)
                fc_task_at(link)->cancelled_job = NULL;
    }
    job->tasks_stopping = 0;
}

void fc_scheduler_end_job(struct fc_scheduler *scheduler, struct fc_job *job,
                          const farcall_error *error) {
    fc_list_remove(&job->in_pool);
    if (!job->is_scheduled) {
        scheduler->actions->settle(scheduler, job, error);
        return;
    }
    fc_job_leave_queue(scheduler, job);
    if (job->tasks_stopping)
        forget_stopping_tasks(scheduler, job);
    withdraw_tasks(scheduler, job);
    if (job->holding_count)
        fc_holdings_drop(scheduler, job);
    if (job->only)
        fc_worker_changed(scheduler, job->only);
    if (job->submitter)
        fc_submitter_remove_job(job->submitter);
    scheduler->timed_jobs -= job->plan.timeout > 0;
    scheduler->jobs_to_stop -= job->plan.stop_seconds > 0;
    struct fc_share *shares = job->shares;
    fc_ranges_release(&job->skipped);
    scheduler->actions->settle(scheduler, job, error);
    free(shares);
}

void fc_scheduler_fail_job(struct fc_scheduler *scheduler, struct fc_job *job,
                           farcall_status status, const char *message) {
    farcall_error *error = NULL;
    fc_error_set(&error, status, "%s", message);
    fc_scheduler_end_job(scheduler, job, error);
    farcall_error_free(error);
}

void fc_scheduler_cancel_job(struct fc_scheduler *scheduler, struct fc_job *job) {
    if (job->tasks_stopping)
        return;
    job->tasks_stopping = job->plan.command_key ? job->tasks_out : 0;
    if (job->tasks_stopping)
        withdraw_tasks(scheduler, job);
    else
        fc_scheduler_fail_job(scheduler, job, FARCALL_CANCELLED, FC_CANCELLED_TEXT);
}

void fc_scheduler_add_worker(struct fc_scheduler *scheduler, struct fc_worker *worker, size_t id) {
    *worker = (struct fc_worker){.id = id, .first_on_host = worker};
    fc_list_init(&worker->tasks);
    fc_list_init(&worker->own_jobs);
    fc_list_init(&worker->slots);
    fc_list_push_back(&scheduler->workers, &worker->in_workers);
}

void fc_scheduler_worker_ready(struct fc_scheduler *scheduler, struct fc_worker *worker,
                               uint64_t width) {
    worker->width = width;
    if (worker->is_leaving || worker->is_ending)
        return;
    scheduler->ready_workers += !worker->ready && !worker->parent;
    worker->ready = true;
    fc_worker_changed(scheduler, worker);
}

void fc_scheduler_offer_work(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    if (worker->ready)
        fc_worker_changed(scheduler, worker);
}

void fc_scheduler_pause_worker(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    scheduler->ready_workers -= worker->ready && !worker->parent;
    scheduler->may_place = true;
    worker->ready = false;
    fc_list_remove(&worker->in_available);
}

void fc_scheduler_remove_worker(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                const farcall_error *cause) {
    fc_scheduler_worker_stopped(scheduler, worker, 0, NULL);
    for (struct fc_list *link; (link = fc_list_pop_front(&worker->own_jobs));)
        fc_scheduler_end_job(scheduler, fc_queued_job_at(link), cause);
    fc_worker_set_holder(worker, NULL); /* a slot has one before it has its task */
    fc_list_remove(&worker->in_available);
    fc_list_remove(&worker->in_workers);
}

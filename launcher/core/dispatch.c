/* Handing tasks to workers. */
#include "launcher/core/holding.h"

#include <stdlib.h>

/* How many jobs are looked through for one that a worker should take. */
enum {
    LOOK_AHEAD = 64
};

static bool is_short(double seconds) {
    return seconds >= 0 && seconds < FC_SHORT_SECONDS;
}

/* Whether the task would run in one launch with those that the worker has, if it has any. */
static bool would_join(const struct fc_worker *worker, uint64_t launch_key) {
    return launch_key && (!worker->task_count || fc_last_task(worker)->launch_key == launch_key);
}

/* Says what to expect of a task, now that it has a worker. */
static void classify(struct fc_task *task, const struct fc_worker *worker, double seconds) {
    const struct fc_plan *plan = &task->job->plan;
    task->estimate = task->is_suspect ? -1 : seconds; /* so that it runs alone */
    bool may_join = task->is_whole && task->estimate >= 0 && fc_job_may_join(task->job, worker);
    task->launch_key = may_join ? plan->launch_key : 0;
    bool will_grow = task->is_split && !task->is_whole && !plan->fixed_chunk;
    task->is_short =
        (is_short(task->estimate) && !will_grow) || would_join(worker, task->launch_key);
}

/* Sends a task of the queue's first job, unless that should wait for a worker that is idle. */
static bool offer(struct fc_scheduler *scheduler, struct fc_list *queue, struct fc_worker *worker,
                  double now) {
    struct fc_job *job = fc_queued_job_at(queue->next);
    struct fc_task_cut cut = fc_job_next_cut(scheduler, job, queue, worker);
    bool is_suspect = cut.returned && cut.returned->is_suspect;
    bool may_wait = job->plan.first_chunk ? cut.seconds >= 0 : is_short(cut.seconds);
    if (worker->task_count && (!may_wait || is_suspect)) {
        fc_job_queue_first(scheduler, job); /* it may have been put before higher priorities */
        return false;
    }
    struct fc_task *task = fc_job_make_task(job, cut);
    if (!task) {
        fc_scheduler_fail_job(scheduler, job, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
        return true;
    }
    bool meets_holdings = worker->holding_count || job->hold_seconds > 0;
    task->holding = meets_holdings ? fc_holding_choose(scheduler, worker, job, cut, now) : NULL;
    classify(task, worker, cut.seconds);
    fc_worker_send_task(scheduler, worker, task, now);
    fc_list_remove(&job->in_queue);
    if (fc_job_has_tasks_to_give(job))
        fc_job_queue_last(scheduler, job);
    return true;
}

static bool has_time_for(const struct fc_scheduler *scheduler, const struct fc_job *job,
                         const struct fc_list *queue, const struct fc_worker *worker, double now) {
    if (!worker->deadline && !worker->has_warned)
        return true;
    struct fc_task_cut cut = fc_job_next_cut(scheduler, job, queue, worker);
    return fc_worker_can_finish(worker, &job->plan, cut.returned, cut.seconds, now);
}

/* Puts first a job whose next task the worker has the time for, and need not leave to another. */
static bool find_fitting_job(struct fc_scheduler *scheduler, struct fc_list *queue,
                             struct fc_worker *worker, double now) {
    struct fc_list *at = queue->next;
    bool lacks_time = false;
    for (int looks = 0; at != queue && looks < LOOK_AHEAD; at = at->next, looks++) {
        struct fc_job *job = fc_queued_job_at(at);
        if (fc_worker_should_leave(scheduler, worker, job, fc_job_tried_task(job), now) ||
            fc_job_has_stopping_copy(scheduler, job))
            continue;
        if (has_time_for(scheduler, job, queue, worker, now)) {
            fc_list_push_front(queue, at);
            return true;
        }
        lacks_time = true;
    }
    worker->has_declined |= lacks_time;
    scheduler->may_place |= lacks_time;
    return false;
}

/* A worker whose own job must wait is given nothing else, or that job might wait for ever. */
static void serve_own_jobs(struct fc_scheduler *scheduler, struct fc_worker *worker, double now) {
    struct fc_list *own = &worker->own_jobs, *queue;
    while (!fc_list_is_empty(own) && (queue = fc_submitters_next_queue(scheduler, worker))) {
        if (!fc_worker_has_room(worker))
            return;
        if (queue != own && !find_fitting_job(scheduler, queue, worker, now))
            queue = own;
        if (!offer(scheduler, queue, worker, now))
            return;
    }
    fc_worker_classify(scheduler, worker);
}

static struct fc_worker *most_available_worker(struct fc_scheduler *scheduler) {
    struct fc_list *available =
        fc_list_is_empty(&scheduler->idle) ? &scheduler->with_room : &scheduler->idle;
    return fc_list_is_empty(available)
               ? NULL
               : FC_CONTAINER_OF(available->next, struct fc_worker, in_available);
}

/* Workers for which this dispatch has nothing. The next one may have. */
struct passed_over {
    struct fc_list idle, with_room;
};

static void pass_over(struct passed_over *passed, struct fc_worker *worker) {
    fc_list_push_back(worker->task_count ? &passed->with_room : &passed->idle,
                      &worker->in_available);
}

/* `queue` begins with a job that fits the worker, or is NULL if none does. */
static void serve(struct fc_scheduler *scheduler, struct fc_list *queue, struct fc_worker *worker,
                  struct passed_over *passed, double now) {
    if (queue && offer(scheduler, queue, worker, now))
        fc_worker_classify(scheduler, worker);
    else if (!queue && !worker->has_declined && !worker->is_set_aside)
        pass_over(passed, worker);
    else
        fc_list_remove(&worker->in_available); /* until it next answers, or is offered work */
}

/* A submitter that has nothing for this worker must not keep it from the next. */
static struct fc_list *find_fitting_submitter(struct fc_scheduler *scheduler,
                                              struct fc_list *first_choice,
                                              struct fc_worker *worker, double now) {
    struct fc_list *queue = first_choice;
    while (queue && queue != &worker->own_jobs &&
           !find_fitting_job(scheduler, queue, worker, now)) {
        FC_CONTAINER_OF(queue, struct fc_submitter, jobs)->is_skipped = true;
        queue = fc_submitters_next_queue(scheduler, worker);
    }
    struct fc_list *all = &scheduler->submitters;
    for (struct fc_list *at = all->next; queue != first_choice && at != all; at = at->next)
        fc_submitter_at(at)->is_skipped = false;
    return queue;
}

void fc_scheduler_dispatch(struct fc_scheduler *scheduler, double now) {
    struct passed_over passed;
    struct fc_worker *worker;
    fc_list_init(&passed.idle);
    fc_list_init(&passed.with_room);
    for (struct fc_list *link; (link = fc_list_pop_front(&scheduler->changed));)
        serve_own_jobs(scheduler, FC_CONTAINER_OF(link, struct fc_worker, in_available), now);
    while (!fc_list_is_empty(&scheduler->jobs) && (worker = most_available_worker(scheduler))) {
        bool has_job = find_fitting_job(scheduler, &scheduler->jobs, worker, now);
        serve(scheduler, has_job ? &scheduler->jobs : NULL, worker, &passed, now);
    }
    while (fc_submitters_are_waiting(scheduler) && (worker = most_available_worker(scheduler))) {
        struct fc_list *queue = fc_submitters_next_queue(scheduler, worker);
        if (queue)
            serve(scheduler, find_fitting_submitter(scheduler, queue, worker, now), worker, &passed,
                  now);
        else
            pass_over(&passed, worker);
    }
    fc_list_take_all(&scheduler->idle, &passed.idle);
    fc_list_take_all(&scheduler->with_room, &passed.with_room);
    fc_holdings_review(scheduler, now);
}

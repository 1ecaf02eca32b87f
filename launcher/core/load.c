#include "launcher/core/load.h"

#include "launcher/core/placement.h"

#include <assert.h>
#include <stdlib.h>

/* Enough short tasks to cover a round trip, and no more than are cheap to take back. */
#define AHEAD_SECONDS 0.004
#define AHEAD_TASKS 2048
#define AHEAD_LAUNCHES 2 /* one that runs, and one that waits */

static void add_task(struct fc_scheduler *scheduler, struct fc_worker *worker,
                     struct fc_task *task) {
    assert(task->job && (fc_task_is_collection(task) ? task->holding != NULL : worker->ready));
    fc_list_push_back(&worker->tasks, &task->link);
    task->number = ++worker->last_number;
    task->command_key = task->job->plan.command_key;
    task->kill_after = task->job->plan.kill_after;
    task->was_warned = task->may_continue = false;
    task->job->tasks_out++;
    if (task->holding)
        task->holding->tasks_out++;
    if (worker->holder != task->job->submitter)
        fc_worker_set_holder(worker, task->job->submitter);
    scheduler->tasks_ahead += worker->task_count++ > 0;
    if (task->is_short)
        worker->short_seconds += task->estimate;
    else
        worker->long_tasks++;
}

void fc_worker_send_task(struct fc_scheduler *scheduler, struct fc_worker *worker,
                         struct fc_task *task, double now) {
    add_task(scheduler, worker, task);
    if (worker->task_count == 1)
        fc_worker_begin_first_task(worker, now);
    scheduler->actions->send(worker, task);
}

void fc_worker_remove_task(struct fc_scheduler *scheduler, struct fc_worker *worker,
                           struct fc_task *task) {
    assert(worker->task_count > 0);
    fc_list_remove(&task->link);
    if (task->job)
        task->job->tasks_out--;
    else if (task->command_key)
        scheduler->stopping_commands--;
    if (task->holding)
        task->holding->tasks_out--;
    scheduler->tasks_ahead -= worker->task_count > 1;
    if (task->is_short)
        worker->short_seconds -= task->estimate;
    else
        worker->long_tasks--;
    if (worker->parent && !--worker->rank->placement->running)
        fc_list_push_back(&scheduler->ended_placements, &worker->rank->placement->link);
    if (--worker->task_count)
        return;
    scheduler->may_place = true;
    worker->short_seconds = 0;
    fc_worker_set_holder(worker, NULL);
}

void fc_task_send_again(struct fc_scheduler *scheduler, struct fc_task *task) {
    struct fc_job *job = task->job;
    if (job && fc_task_is_collection(task))
        task->holding->is_asked = false;
    if (!job || fc_task_is_collection(task)) {
        free(task);
        return;
    }
    if (!task->is_split) {
        job->started = -1;
        job->excused = 0;
    }
    task->has_started = false;
    fc_list_push_front(&job->returned, &task->link);
    if (!job->placement) /* or else once that has been given up */
        fc_job_queue_first(scheduler, job);
    if (job->only)
        fc_worker_changed(scheduler, job->only);
}

void fc_worker_begin_first_task(struct fc_worker *worker, double now) {
    worker->busy_since = now;
    struct fc_job *job = worker->task_count ? fc_first_task(worker)->job : NULL;
    if (job && job->started < 0)
        job->started = now;
}

void fc_scheduler_take_back(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    if (worker->taking_back)
        return;
    worker->taking_back = true;
    fc_worker_changed(scheduler, worker);
    scheduler->actions->take_back(worker, worker->last_number);
}

/* Tasks that run together are wanted until they fill the GPU, and keep it busy for a while. */
static bool has_room_to_join(const struct fc_worker *worker) {
    const struct fc_task *last = fc_last_task(worker);
    if (!last->launch_key || !last->job ||
        worker->task_count >= (size_t)AHEAD_LAUNCHES * last->job->plan.launch_size)
        return false;
    return worker->short_seconds < FC_TARGET_SECONDS ||
           last->count < worker->width / worker->task_count;
}

bool fc_worker_has_room(const struct fc_worker *worker) {
    if (!worker->ready || worker->taking_back || worker->is_lent || worker->parent)
        return false;
    if (worker->failures.own.length)
        return !worker->task_count; /* or all that were sent ahead might fail too */
    if (!worker->long_tasks && worker->short_seconds < AHEAD_SECONDS)
        return worker->task_count < AHEAD_TASKS;
    if (!worker->long_tasks)
        return has_room_to_join(worker);
    /* One task may wait behind a long one only if the scheduler chose that one's length. */
    const struct fc_task *first = fc_first_task(worker);
    return worker->task_count == 1 && first->job && first->is_split && first->estimate >= 0 &&
           first->estimate <= 2 * FC_TARGET_SECONDS;
}

void fc_worker_classify(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    if (!fc_worker_has_room(worker))
        fc_list_remove(&worker->in_available);
    else
        fc_list_push_back(worker->task_count ? &scheduler->with_room : &scheduler->idle,
                          &worker->in_available);
}

void fc_worker_changed(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    scheduler->may_place = true;
    if (fc_list_is_empty(&worker->own_jobs))
        fc_worker_classify(scheduler, worker);
    else
        fc_list_push_back(&scheduler->changed, &worker->in_available);
}

/* A command that was cancelled may be submitted again while it is still stopping. */
bool fc_job_has_stopping_copy(const struct fc_scheduler *scheduler, const struct fc_job *job) {
    if (!scheduler->stopping_commands || !job->plan.command_key)
        return false;
    FC_LIST_EACH (at, &scheduler->workers) {
        FC_LIST_EACH (link, &fc_worker_at(at)->tasks)
            if (!fc_task_at(link)->job && fc_task_at(link)->command_key == job->plan.command_key)
                return true;
    }
    return false;
}

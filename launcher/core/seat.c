#include "launcher/core/seat.h"

/* Enough short tasks to cover a round trip, and no more than are cheap to take back. */
#define AHEAD_SECONDS 0.004
#define AHEAD_TASKS 2048
#define AHEAD_LAUNCHES 2 /* one that runs, and one that waits */

void fc_seat_add_task(struct fc_scheduler *scheduler, struct fc_seat *seat, struct fc_task *task) {
    fc_list_push_back(&seat->tasks, &task->link);
    task->number = ++seat->last_number;
    task->job->tasks_out++;
    if (seat->holder != task->job->party)
        fc_seat_set_holder(seat, task->job->party);
    scheduler->tasks_ahead += seat->task_count++ > 0;
    if (task->is_short)
        seat->short_seconds += task->estimate;
    else
        seat->long_tasks++;
}

void fc_seat_remove_task(struct fc_scheduler *scheduler, struct fc_seat *seat,
                         struct fc_task *task) {
    fc_list_remove(&task->link);
    if (task->job)
        task->job->tasks_out--;
    scheduler->tasks_ahead -= seat->task_count > 1;
    if (task->is_short)
        seat->short_seconds -= task->estimate;
    else
        seat->long_tasks--;
    if (--seat->task_count)
        return;
    seat->short_seconds = 0;
    fc_seat_set_holder(seat, NULL);
}

void fc_seat_begin_first_task(struct fc_seat *seat, double now) {
    seat->busy_since = now;
    struct fc_job *job = seat->task_count ? fc_task_at(seat->tasks.next)->job : NULL;
    if (job && job->started < 0)
        job->started = now;
}

/* Tasks that run together are wanted until they fill the GPU, and keep it busy for a while. */
static bool has_room_to_join(const struct fc_seat *seat) {
    const struct fc_task *last = fc_task_at(seat->tasks.previous);
    if (!last->launch_key || !last->job ||
        seat->task_count >= AHEAD_LAUNCHES * last->job->plan.launch_size)
        return false;
    return seat->short_seconds < FC_TARGET_SECONDS || last->count < seat->width / seat->task_count;
}

bool fc_seat_has_room(const struct fc_seat *seat) {
    if (!seat->ready || seat->taking_back)
        return false;
    if (!seat->long_tasks && seat->short_seconds < AHEAD_SECONDS)
        return seat->task_count < AHEAD_TASKS;
    if (!seat->long_tasks)
        return has_room_to_join(seat);
    /* One task may wait behind a long one only if the scheduler chose that one's length. */
    const struct fc_task *first = fc_task_at(seat->tasks.next);
    return seat->task_count == 1 && first->job && first->is_split && first->estimate >= 0 &&
           first->estimate <= 2 * FC_TARGET_SECONDS;
}

void fc_seat_file(struct fc_scheduler *scheduler, struct fc_seat *seat) {
    if (!fc_seat_has_room(seat))
        fc_list_remove(&seat->in_hungry);
    else
        fc_list_push_back(seat->task_count ? &scheduler->roomy : &scheduler->idle,
                          &seat->in_hungry);
}

void fc_seat_changed(struct fc_scheduler *scheduler, struct fc_seat *seat) {
    if (fc_list_is_empty(&seat->own_jobs))
        fc_seat_file(scheduler, seat);
    else
        fc_list_push_back(&scheduler->changed, &seat->in_hungry);
}

struct fc_list *fc_queue_of(struct fc_scheduler *scheduler, struct fc_job *job) {
    return job->only ? &job->only->own_jobs : job->party ? &job->party->jobs : &scheduler->jobs;
}

/* Handing tasks to seats. */
#include "launcher/core/cut.h"

#include <stdlib.h>

/* How many jobs a seat that is short of time looks through for one that it can finish. */
enum {
    LOOK_AHEAD = 64
};

static bool is_short(double seconds) {
    return seconds >= 0 && seconds < FC_SHORT_SECONDS;
}

/* Whether the task would run in one launch with those that the seat has, if it has any. */
static bool would_join(const struct fc_seat *seat, uint64_t launch_key) {
    return launch_key &&
           (!seat->task_count || fc_task_at(seat->tasks.previous)->launch_key == launch_key);
}

/* Says what to expect of a task, now that it has a seat. */
static void classify(struct fc_task *task, const struct fc_seat *seat, double seconds) {
    const struct fc_plan *plan = &task->job->plan;
    task->estimate = task->is_suspect ? -1 : seconds; /* so that it runs alone */
    bool may_join = task->is_whole && task->estimate >= 0 && fc_job_may_join(task->job, seat);
    task->launch_key = may_join ? plan->launch_key : 0;
    bool will_grow = task->is_split && !task->is_whole && !plan->fixed_chunk;
    task->is_short = (is_short(task->estimate) && !will_grow) || would_join(seat, task->launch_key);
}

static void run_out_of_memory(struct fc_scheduler *scheduler, struct fc_job *job) {
    farcall_error *error = NULL;
    fc_error_set(&error, FARCALL_NO_MEMORY, "the coordinator is out of memory");
    fc_scheduler_end_job(scheduler, job, error);
    farcall_error_free(error);
}

/* Sends a task of the queue's first job, unless that should wait for a seat that is idle. */
static bool offer(struct fc_scheduler *scheduler, struct fc_list *queue, struct fc_seat *seat,
                  double now) {
    struct fc_job *job = FC_CONTAINER_OF(queue->next, struct fc_job, in_queue);
    struct fc_task_cut cut = fc_job_next_cut(scheduler, job, queue, seat);
    bool is_suspect = cut.returned && cut.returned->is_suspect;
    bool may_wait = job->plan.first_chunk ? cut.seconds >= 0 : is_short(cut.seconds);
    if (seat->task_count && (!may_wait || is_suspect))
        return false;
    struct fc_task *task = fc_job_make_task(job, cut);
    if (!task) {
        run_out_of_memory(scheduler, job);
        return true;
    }
    classify(task, seat, cut.seconds);
    fc_seat_add_task(scheduler, seat, task);
    if (seat->task_count == 1)
        fc_seat_begin_first_task(seat, now);
    if (job->uncut < job->plan.units || !fc_list_is_empty(&job->returned))
        fc_list_push_back(queue, &job->in_queue);
    else
        fc_list_remove(&job->in_queue);
    scheduler->actions->send(seat, task);
    return true;
}

/* Puts first a job whose next task the seat has the time for. */
static bool find_fitting_job(struct fc_scheduler *scheduler, struct fc_list *queue,
                             struct fc_seat *seat, double now) {
    struct fc_list *at = queue->next;
    for (int looks = 0; at != queue && looks < LOOK_AHEAD; at = at->next, looks++) {
        struct fc_job *job = FC_CONTAINER_OF(at, struct fc_job, in_queue);
        struct fc_task_cut cut = fc_job_next_cut(scheduler, job, queue, seat);
        if (fc_seat_can_finish(seat, cut.returned, cut.seconds, now)) {
            fc_list_push_front(queue, at);
            return true;
        }
    }
    seat->has_declined = true;
    return false;
}

/* A seat whose own job must wait is given nothing else, or that job might wait for ever. */
static void serve_own_jobs(struct fc_scheduler *scheduler, struct fc_seat *seat, double now) {
    struct fc_list *own = &seat->own_jobs, *queue;
    while (!fc_list_is_empty(own) && (queue = fc_parties_next_queue(scheduler, seat))) {
        if (!fc_seat_has_room(seat))
            return;
        if (queue != own && seat->deadline && !find_fitting_job(scheduler, queue, seat, now))
            queue = own;
        if (!offer(scheduler, queue, seat, now))
            return;
    }
    fc_seat_file(scheduler, seat);
}

static struct fc_seat *hungriest_seat(struct fc_scheduler *scheduler) {
    struct fc_list *hungry =
        fc_list_is_empty(&scheduler->idle) ? &scheduler->roomy : &scheduler->idle;
    return fc_list_is_empty(hungry) ? NULL
                                    : FC_CONTAINER_OF(hungry->next, struct fc_seat, in_hungry);
}

static void serve(struct fc_scheduler *scheduler, struct fc_list *queue, struct fc_seat *seat,
                  double now) {
    if ((!seat->deadline || find_fitting_job(scheduler, queue, seat, now)) &&
        offer(scheduler, queue, seat, now))
        fc_seat_file(scheduler, seat);
    else
        fc_list_remove(&seat->in_hungry); /* until it next answers */
}

/* Seats that no waiting party may use are set aside meanwhile. */
static void serve_parties(struct fc_scheduler *scheduler, double now) {
    struct fc_list idle, roomy, *queue;
    fc_list_init(&idle);
    fc_list_init(&roomy);
    for (struct fc_seat *seat;
         fc_parties_are_waiting(scheduler) && (seat = hungriest_seat(scheduler));) {
        if ((queue = fc_parties_next_queue(scheduler, seat)))
            serve(scheduler, queue, seat, now);
        else
            fc_list_push_back(seat->task_count ? &roomy : &idle, &seat->in_hungry);
    }
    fc_list_take_all(&scheduler->idle, &idle);
    fc_list_take_all(&scheduler->roomy, &roomy);
}

void fc_scheduler_dispatch(struct fc_scheduler *scheduler, double now) {
    for (struct fc_list *link; (link = fc_list_pop_front(&scheduler->changed));)
        serve_own_jobs(scheduler, FC_CONTAINER_OF(link, struct fc_seat, in_hungry), now);
    for (struct fc_seat *seat;
         !fc_list_is_empty(&scheduler->jobs) && (seat = hungriest_seat(scheduler));)
        serve(scheduler, &scheduler->jobs, seat, now);
    serve_parties(scheduler, now);
}

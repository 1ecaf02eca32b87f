/* The queues in which jobs wait. Each is in the order of priorities, and then of arrival. */
#include "launcher/core/load.h"
#include "launcher/core/placement.h"

#include <stdlib.h>

/* A job that is split may have waited long for shaped tasks to leave a worker, so it keeps its turn
 * among those for so much work. */
#define SECONDS_PER_TURN 5.0

static struct fc_list *queue_of(struct fc_scheduler *scheduler, struct fc_job *job) {
    if (job->only)
        return &job->only->own_jobs;
    if (job->shape)
        return &job->shape->jobs;
    return job->submitter ? &job->submitter->jobs : &scheduler->jobs;
}

static struct fc_job **landmark_of(struct fc_scheduler *scheduler, const struct fc_job *job) {
    return &scheduler->landmarks[(uint64_t)job->plan.priority % FC_LANDMARKS];
}

/* Where a search for the job's place may begin, so that it need not pass thousands. */
static struct fc_list *find_start(struct fc_scheduler *scheduler, struct fc_list *queue,
                                  struct fc_job *job) {
    struct fc_job *landmark = *landmark_of(scheduler, job);
    if (fc_list_is_linked(&job->in_queue))
        return job->in_queue.previous;
    if (landmark && landmark->plan.priority >= job->plan.priority &&
        fc_list_is_linked(&landmark->in_queue) && queue_of(scheduler, landmark) == queue)
        return &landmark->in_queue;
    return queue;
}

void fc_job_queue_last(struct fc_scheduler *scheduler, struct fc_job *job) {
    struct fc_list *queue = queue_of(scheduler, job);
    int64_t priority = job->plan.priority;
    if (job->seconds >= job->turn_ends) {
        job->turn = ++scheduler->last_turn;
        job->turn_ends = job->seconds + SECONDS_PER_TURN;
    }
    if (fc_list_is_empty(queue) || fc_queued_job_at(queue->previous)->plan.priority >= priority) {
        fc_list_push_back(queue, &job->in_queue);
        return;
    }
    struct fc_list *after = find_start(scheduler, queue, job);
    fc_list_remove(&job->in_queue);
    while (fc_queued_job_at(after->next)->plan.priority >= priority)
        after = after->next;
    fc_list_push_front(after, &job->in_queue);
    *landmark_of(scheduler, job) = job;
}

void fc_job_queue_first(struct fc_scheduler *scheduler, struct fc_job *job) {
    struct fc_list *queue = queue_of(scheduler, job), *after = queue;
    fc_list_remove(&job->in_queue);
    while (after->next != queue &&
           fc_queued_job_at(after->next)->plan.priority > job->plan.priority)
        after = after->next;
    fc_list_push_front(after, &job->in_queue);
}

void fc_job_leave_queue(struct fc_scheduler *scheduler, struct fc_job *job) {
    fc_list_remove(&job->in_queue);
    if (*landmark_of(scheduler, job) == job)
        *landmark_of(scheduler, job) = NULL;
    if (!job->shape)
        return;
    struct fc_shape *shape = job->shape;
    shape->job_count--;
    if (job->done) {
        shape->successes++;
        shape->seconds =
            shape->seconds > 0 ? 0.75 * shape->seconds + 0.25 * job->seconds : job->seconds;
    }
    if (job->placement)
        job->placement->job = NULL;
    if (scheduler->reserved_for == job)
        scheduler->reserved_for = NULL;
    scheduler->may_place = true;
}

static struct fc_shape *find_shape(const struct fc_scheduler *scheduler, const struct fc_job *job) {
    FC_LIST_EACH (at, &scheduler->shapes) {
        struct fc_shape *shape = fc_shape_at(at);
        if (shape->submitter == job->submitter &&
            fc_needs_are_same(&shape->needs, &job->plan.needs))
            return shape;
    }
    return NULL;
}

bool fc_scheduler_give_shape(struct fc_scheduler *scheduler, struct fc_job *job) {
    struct fc_shape *shape = find_shape(scheduler, job);
    if (!shape) {
        if (!(shape = malloc(sizeof *shape)))
            return false;
        *shape = (struct fc_shape){.needs = job->plan.needs, .submitter = job->submitter};
        fc_list_init(&shape->jobs);
        fc_list_push_back(&scheduler->shapes, &shape->link);
    }
    shape->job_count++;
    shape->is_judged &= !fc_list_is_empty(&shape->jobs);
    job->shape = shape;
    scheduler->may_place = true;
    return true;
}

void fc_scheduler_free_unused_shapes(struct fc_scheduler *scheduler) {
    for (struct fc_list *at = scheduler->shapes.next, *next; at != &scheduler->shapes; at = next) {
        next = at->next;
        if (fc_shape_at(at)->job_count)
            continue;
        fc_list_remove(at);
        free(fc_shape_at(at));
    }
}

/* Sharing workers between submitters. A free worker goes to the submitter that holds the fewest
 * others, and among those to the one that has had the least time. */
#include "launcher/core/load.h"

#include <assert.h>
#include <math.h>

void fc_scheduler_remove_submitter(struct fc_scheduler *scheduler, struct fc_submitter *submitter) {
    struct fc_list *workers = &scheduler->workers;
    for (struct fc_list *at = workers->next; submitter->workers_held && at != workers;
         at = at->next)
        if (fc_worker_at(at)->holder == submitter)
            fc_worker_set_holder(fc_worker_at(at), NULL);
    assert(!submitter->workers_held);
}

void fc_scheduler_pause_submitter(struct fc_scheduler *scheduler, struct fc_submitter *submitter,
                                  bool pauses) {
    struct fc_list *workers = &scheduler->workers;
    bool resumes = submitter->is_paused && !pauses;
    submitter->is_paused = pauses;
    scheduler->may_place |= resumes;
    for (struct fc_list *at = workers->next; resumes && at != workers; at = at->next)
        if (!fc_list_is_empty(&fc_worker_at(at)->own_jobs))
            fc_worker_changed(scheduler, fc_worker_at(at));
}

void fc_worker_set_holder(struct fc_worker *worker, struct fc_submitter *submitter) {
    if (worker->holder)
        worker->holder->workers_held--;
    if (submitter)
        submitter->workers_held++;
    worker->holder = submitter;
}

/* A submitter saves up no time while it has no jobs. Its first job goes before others' on one
 * worker. */
void fc_submitter_add_job(struct fc_scheduler *scheduler, struct fc_job *job) {
    struct fc_list *submitters = &scheduler->submitters;
    double least = fc_list_is_empty(submitters) ? 0 : INFINITY;
    if (job->submitter->job_count++)
        return;
    FC_LIST_EACH (at, submitters)
        least = fmin(least, fc_submitter_at(at)->seconds);
    job->submitter->seconds = least;
    fc_list_push_front(submitters, &job->submitter->link);
    fc_job_queue_first(scheduler, job);
}

void fc_submitter_remove_job(struct fc_submitter *submitter) {
    if (!--submitter->job_count)
        fc_list_remove(&submitter->link);
}

static bool is_waiting(const struct fc_submitter *submitter) {
    return !submitter->is_paused && !submitter->is_skipped && !fc_list_is_empty(&submitter->jobs);
}

bool fc_submitters_are_waiting(const struct fc_scheduler *scheduler) {
    FC_LIST_EACH (at, &scheduler->submitters)
        if (is_waiting(fc_submitter_at(at)))
            return true;
    return false;
}

bool fc_submitter_has_idle_worker(const struct fc_scheduler *scheduler,
                                  const struct fc_submitter *submitter) {
    FC_LIST_EACH (at, &scheduler->idle)
        if (fc_submitter_may_use(submitter, FC_CONTAINER_OF(at, struct fc_worker, in_available)))
            return !submitter || !submitter->is_paused;
    return false;
}

static bool precedes(const struct fc_submitter *one, const struct fc_submitter *other,
                     const struct fc_worker *worker) {
    size_t ones = one->workers_held - (worker->holder == one);
    size_t others = other->workers_held - (worker->holder == other);
    return ones != others ? ones < others : one->seconds < other->seconds;
}

/* For submitters that are waiting. */
static bool is_more_urgent(const struct fc_submitter *one, const struct fc_submitter *other,
                           const struct fc_worker *worker) {
    int64_t ones = fc_queued_job_at(one->jobs.next)->plan.priority;
    int64_t others = fc_queued_job_at(other->jobs.next)->plan.priority;
    return ones != others ? ones > others : precedes(one, other, worker);
}

struct fc_job *fc_worker_next_own_job(const struct fc_worker *worker) {
    FC_LIST_EACH (at, &worker->own_jobs)
        if (!fc_queued_job_at(at)->submitter || !fc_queued_job_at(at)->submitter->is_paused)
            return fc_queued_job_at(at);
    return NULL;
}

struct fc_list *fc_submitters_next_queue(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    struct fc_job *own = fc_worker_next_own_job(worker);
    struct fc_submitter *next = NULL;
    if (own && own != fc_queued_job_at(worker->own_jobs.next))
        fc_list_push_front(&worker->own_jobs, &own->in_queue);
    FC_LIST_EACH (at, &scheduler->submitters)
        if (is_waiting(fc_submitter_at(at)) && fc_submitter_may_use(fc_submitter_at(at), worker) &&
            (!next || is_more_urgent(fc_submitter_at(at), next, worker)))
            next = fc_submitter_at(at);
    if (own && !(next && own->submitter && precedes(next, own->submitter, worker)))
        return &worker->own_jobs;
    return next ? &next->jobs : NULL;
}

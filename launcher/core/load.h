/* What the scheduler's own files share: the bookkeeping of a worker's tasks. */
#ifndef FC_CORE_LOAD_H
#define FC_CORE_LOAD_H

#include "launcher/core/scheduler.h"

/* Long enough that a round trip costs under 1%, short enough that other jobs get their turn. */
#define FC_TARGET_SECONDS 0.05

/* A task under this is short: it is sent ahead, and its result may wait for the next one's. */
#define FC_SHORT_SECONDS 0.001

static inline struct fc_worker *fc_worker_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_worker, in_workers);
}

/* For a worker that has a task. */
static inline struct fc_task *fc_last_task(const struct fc_worker *worker) {
    return fc_task_at(worker->tasks.previous);
}

void fc_worker_send_task(struct fc_scheduler *scheduler, struct fc_worker *worker,
                         struct fc_task *task, double now);
void fc_worker_remove_task(struct fc_scheduler *scheduler, struct fc_worker *worker,
                           struct fc_task *task);

/* Puts a task that no worker has first in line. One whose job has ended is freed, and so is a
 * collection, which is made anew when it is due. */
void fc_task_send_again(struct fc_scheduler *scheduler, struct fc_task *task);

static inline bool fc_job_has_tasks_to_give(const struct fc_job *job) {
    return job->uncut < job->plan.units || !fc_list_is_empty(&job->returned);
}

/* The first of its tasks that are to be sent again, or NULL. */
static inline struct fc_task *fc_job_tried_task(const struct fc_job *job) {
    return fc_list_is_empty(&job->returned) ? NULL : fc_task_at(job->returned.next);
}

/* Starts the clocks of the task that is now first. */
void fc_worker_begin_first_task(struct fc_worker *worker, double now);

/* Whether a task may be sent to it now. */
bool fc_worker_has_room(const struct fc_worker *worker);

/* Whether it has the time for a task. `tried` is NULL for one that is still to be cut. */
bool fc_worker_can_finish(const struct fc_worker *worker, const struct fc_plan *plan,
                          const struct fc_task *tried, double estimate, double now);

/* Files the worker by what it can take, after any change to it. */
void fc_worker_changed(struct fc_scheduler *scheduler, struct fc_worker *worker);
void fc_worker_classify(struct fc_scheduler *scheduler, struct fc_worker *worker);

/* Whether a cancelled copy of this command is still on a worker. */
bool fc_job_has_stopping_copy(const struct fc_scheduler *scheduler, const struct fc_job *job);

/* scheduler.c: for a job that is stopped, as fc_scheduler_stop_job describes. */
void fc_job_trim_units(struct fc_scheduler *scheduler, struct fc_job *job);

/* queue.c. The first two put the job last or first among those of its priority. */
void fc_job_queue_last(struct fc_scheduler *scheduler, struct fc_job *job);
void fc_job_queue_first(struct fc_scheduler *scheduler, struct fc_job *job);
void fc_job_leave_queue(struct fc_scheduler *scheduler, struct fc_job *job); /* as it has ended */

/* elsewhere.c */

/* Whether the job's next task should wait for another worker. `tried` is as above. */
bool fc_worker_should_leave(const struct fc_scheduler *scheduler, const struct fc_worker *worker,
                            const struct fc_job *job, const struct fc_task *tried, double now);
bool fc_task_has_untried_host(const struct fc_scheduler *scheduler, const struct fc_task *task);

/* fairness.c */
void fc_submitter_add_job(struct fc_scheduler *scheduler, struct fc_job *job);
void fc_submitter_remove_job(struct fc_submitter *submitter);
void fc_worker_set_holder(struct fc_worker *worker, struct fc_submitter *submitter);
bool fc_submitters_are_waiting(const struct fc_scheduler *scheduler);
bool fc_submitter_has_idle_worker(const struct fc_scheduler *scheduler,
                                  const struct fc_submitter *submitter);

/* The first of the jobs that only this worker may run, of those that may go on; or NULL. */
struct fc_job *fc_worker_next_own_job(const struct fc_worker *worker);

/* The queue whose turn it is on this worker, which may be the worker's own; or NULL. */
struct fc_list *fc_submitters_next_queue(struct fc_scheduler *scheduler, struct fc_worker *worker);

#endif

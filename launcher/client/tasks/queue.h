/* The tasks that have been read and whose results have not been given yet. The queue owns their
 * futures, and takes more input only while it has room.
 *
 * A task that takes results is first deferred until those are there, and so is any that follows a
 * deferred one. A task is pending, then running, then finished, and is freed when its result is
 * given. All of it belongs to the caller's thread, but for what `lock` guards. */
#ifndef FC_TASKS_QUEUE_H
#define FC_TASKS_QUEUE_H

#include "launcher/client/tasks/held.h"
#include "launcher/client/tasks/sources.h"
#include "launcher/jobs/sweep_file.h"
#include "proto/support/list.h"

#include <pthread.h>

#define FC_TASKS_PER_TURN 512
#define FC_TASK_BUCKETS (1 << 15)

struct fc_queued_task {
    struct fc_task_input input;
    struct fc_task_queue *queue;
    struct fc_queued_task *next_in_bucket;
    struct fc_list link;        /* in `ended`, and then in `finished` */
    bool is_cancelled;          /* alone, while the others go on */
    bool has_finished, is_held; /* one that is held has only its line, kind and id, and these: */
    struct fc_held_result held;
    farcall_status held_status;
    uint32_t *deferred_after; /* while it is deferred, its own copy of the lines that it follows */
    size_t finished_after;    /* so many of the first of those are known to have finished */
    struct fc_queued_task *first_waiter, *next_waiter; /* deferred ones, which each wait for one */
    size_t points, points_running;
    struct fc_sweep_replies *sweep_replies; /* if it is a sweep that writes a file */
    farcall_future *futures[]; /* of each point, and a job has one; NULL until it is submitted */
};

struct fc_task_queue {
    const farcall_options *options;
    farcall_pool *pool;     /* NULL until it is started */
    farcall_error *failure; /* that every task would meet */
    bool keeps_order, is_cancelled;
    uint64_t taken, done, failed;
    uint64_t own_failures; /* of those, the ones that were not skipped or cancelled */

    struct fc_marks marks;
    struct fc_queued_task *buckets[FC_TASK_BUCKETS]; /* by line */
    size_t bytes, running;
    bool was_full; /* after the last task that it took */
    size_t held_count;
    struct fc_held_results held;
    uint64_t *result_times; /* by line, with a journal; see client/recording.c */
    size_t result_time_count;
    struct fc_list finished;
    bool is_giving; /* the rest of a batch of results, which comes before any new input or result */
    uint32_t next_in_order;

    struct fc_kept_results kept;
    bool keeps_named;             /* results, as tasks that are yet to come may want them */
    struct fc_queued_task *woken; /* deferred ones, of which one that they wait for has finished */

    /* These are submitted together, which wakes the pool's thread once. */
    struct fc_queued_task *pending[FC_TASKS_PER_TURN];
    size_t pending_count;

    pthread_mutex_t lock; /* for the following, and each task's `points_running` */
    struct fc_list ended; /* by the pool's thread */
    int wake;             /* an eventfd, readable while that has any, and while `is_giving` */
};

/* The queue is all zero, and keeps the options. Its `wake` is -1 if no file could be opened. */
void fc_queue_init(struct fc_task_queue *queue, const farcall_options *options);

/* With "keep-order", a source that reads its lines out of order names each of them first. */
void fc_queue_expect(struct fc_task_queue *queue, uint32_t line);

/* Takes over the input. There must be room, and the task may wait for fc_queue_submit. */
bool fc_queue_has_room(const struct fc_task_queue *queue);
void fc_queue_add(struct fc_task_queue *queue, struct fc_task_input *input);
void fc_queue_submit(struct fc_task_queue *queue);

/* Moves the results that are due to a list, or the first of them if they are many or large. It
 * never waits. */
void fc_queue_take_results(struct fc_task_queue *queue, farcall_value *results);

/* Both cancel all tasks. The first never waits, and lets commands end in their own time. The second
 * waits for all futures, but those do not wait for their commands. */
void fc_queue_interrupt(struct fc_task_queue *queue);
void fc_queue_cancel(struct fc_task_queue *queue);

/* Every task's result is then due. */
static inline bool fc_queue_has_stopped(const struct fc_task_queue *queue) {
    return queue->is_cancelled && !queue->running;
}

void fc_queue_release(struct fc_task_queue *queue); /* which cancels too */

struct fc_queued_task *fc_queue_find_unfinished(struct fc_task_queue *queue, uint32_t line);

/* Refuses a task that follows one that has failed. Returns whether it has any to wait for. */
bool fc_queue_look_at_earlier(struct fc_task_queue *queue, struct fc_task_input *input);

/* deferring.c */
bool fc_queue_defer(struct fc_task_queue *queue, struct fc_queued_task *task); /* false if not */

/* After any task's end: keeps its result if that may be wanted, and wakes those that wait for it.
 */
void fc_queue_pass_on(struct fc_task_queue *queue, struct fc_queued_task *task);

/* Wakes a deferred task that has been refused, whatever it waits for. */
void fc_queue_wake_early(struct fc_task_queue *queue, struct fc_queued_task *task);

/* A deferred task that need wait no more, with its job or a refusal; or NULL. */
struct fc_queued_task *fc_queue_next_woken(struct fc_task_queue *queue);

/* single.c. As farcall_tasks_list and farcall_tasks_cancel_one. */
farcall_value *fc_queue_list(const struct fc_task_queue *queue);
bool fc_queue_cancel_one(struct fc_task_queue *queue, const char *id);

/* result.c: how a task ended, once none of its futures runs. */
farcall_status fc_task_status(const struct fc_queued_task *task);
farcall_value *fc_task_name_status(farcall_status status);
farcall_value *fc_task_name_kind(enum fc_input_kind kind);
farcall_value *fc_task_result(const struct fc_queued_task *task);

/* Whether its end is no fault of its own, and every other task would meet it too. */
bool fc_task_met_failure(const struct fc_queued_task *task, farcall_error **failure);

#endif

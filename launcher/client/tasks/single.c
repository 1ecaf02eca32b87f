/* Listing the tasks of a queue, and cancelling one of them. */
#include "launcher/client/tasks/queue.h"

#include "launcher/client/pool.h"

#include <sys/eventfd.h>

/* Those that have been submitted; 0 for any task but an array. */
static size_t count_indices(const struct fc_queued_task *task) {
    size_t count = 0;
    while (task->input.kind == FC_ARRAY_LINE && count < task->points && task->futures[count])
        count++;
    return count;
}

/* What it lacks for as long as it has not begun, which only its output can tell. The future is NULL
 * until it has been submitted. */
static void put_waiting_for(farcall_value *map, const struct fc_queued_task *task,
                            const farcall_future *future) {
    struct fc_buffer text = {0};
    if (task->deferred_after || (future && future->follows_others))
        fc_buffer_add_text(&text, "the tasks that it follows");
    else if (future && future->job->plan.needs.ranks)
        fc_needs_describe(&future->job->plan.needs, &text);
    if (text.size)
        FC_ADD(map, "waiting_for", farcall_value_string(fc_buffer_text(&text)));
    fc_buffer_release(&text);
}

static farcall_value *describe_index(const struct fc_queued_task *task, farcall_future *future) {
    farcall_value *map = farcall_value_map();
    FC_ADD(map, "id", fc_value_share(future->job->task_id));
    FC_ADD(map, "kind", fc_task_name_kind(FC_EXEC_LINE));
    if (farcall_future_wait(future, 0))
        FC_ADD(map, "status", fc_task_name_status(farcall_future_status(future)));
    else
        put_waiting_for(map, task, future);
    return map;
}

static void add_task(farcall_value *list, const struct fc_queued_task *task) {
    farcall_value *map = farcall_value_map();
    FC_ADD(map, "id", fc_input_id(&task->input));
    FC_ADD(map, "kind", fc_task_name_kind(task->input.kind));
    if (task->input.text)
        FC_ADD(map, "input", fc_value_share(task->input.text));
    if (task->has_finished)
        FC_ADD(map, "status",
               fc_task_name_status(task->is_held ? task->held_status : fc_task_status(task)));
    else
        put_waiting_for(map, task, task->points ? task->futures[0] : NULL);
    farcall_value_append(list, map);
    for (size_t point = 0, count = count_indices(task); point < count; point++)
        farcall_value_append(list, describe_index(task, task->futures[point]));
}

farcall_value *fc_queue_list(const struct fc_task_queue *queue) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; i < FC_TASK_BUCKETS; i++)
        for (const struct fc_queued_task *at = queue->buckets[i]; at; at = at->next_in_bucket)
            add_task(list, at);
    return list;
}

static bool is_written_as(const farcall_value *id, const char *wanted) {
    char number[FC_TASK_NUMBER_BYTES];
    return id && strcmp(fc_task_name(number, id), wanted) == 0;
}

static void cancel_deferred(struct fc_task_queue *queue, struct fc_queued_task *task) {
    fc_error_set(&task->input.refusal, FARCALL_CANCELLED, FC_TASK_CANCELLED_TEXT);
    fc_queue_wake_early(queue, task);
    eventfd_write(queue->wake, 1);
}

/* Returns whether the id is that of the task or of one of its indices. */
static bool cancel_if_named(struct fc_task_queue *queue, struct fc_queued_task *task,
                            const char *wanted) {
    farcall_value *id = fc_input_id(&task->input);
    bool is_whole = is_written_as(id, wanted), is_named = false;
    farcall_value_free(id);
    if (is_whole && task->deferred_after) {
        cancel_deferred(queue, task);
        return true;
    }
    for (size_t point = 0; point < task->points && task->futures[point]; point++) {
        if (is_whole || is_written_as(task->futures[point]->job->task_id, wanted)) {
            task->is_cancelled = is_named = true;
            farcall_future_cancel(task->futures[point]);
        }
    }
    return is_named;
}

bool fc_queue_cancel_one(struct fc_task_queue *queue, const char *id) {
    for (size_t i = 0; i < FC_TASK_BUCKETS; i++)
        for (struct fc_queued_task *at = queue->buckets[i]; at; at = at->next_in_bucket)
            if (!at->has_finished && cancel_if_named(queue, at, id))
                return true;
    return false;
}

/* Listing the tasks of a queue, and cancelling one of them. */
#include "launcher/client/tasks/queue.h"

#include "launcher/client/pool.h"
#include "launcher/json/text.h"

#include <inttypes.h>
#include <sys/eventfd.h>

static farcall_value *make_id(const struct fc_task_input *input) {
    return input->id ? fc_value_share(input->id) : farcall_value_uint(input->line);
}

farcall_value *fc_task_name_index(const struct fc_task_input *input, uint64_t index) {
    struct fc_buffer text = {0};
    if (input->id)
        fc_add_scalar_text(&text, input->id);
    else
        fc_buffer_printf(&text, "%" PRIu32, input->line);
    fc_buffer_printf(&text, ".%" PRIu64, index);
    farcall_value *id = text.failed ? NULL : farcall_value_string(text.data);
    fc_buffer_release(&text);
    return id;
}

/* Those that have been submitted; 0 for any task but an array. */
static size_t count_indices(const struct fc_queued_task *task) {
    size_t count = 0;
    while (task->input.kind == FC_ARRAY_LINE && count < task->points && task->futures[count])
        count++;
    return count;
}

static farcall_value *describe_index(farcall_future *future) {
    farcall_value *map = farcall_value_map();
    FC_ADD(map, "id", fc_value_share(future->job->task_id));
    FC_ADD(map, "kind", fc_task_name_kind(FC_EXEC_LINE));
    if (farcall_future_wait(future, 0))
        FC_ADD(map, "status", fc_task_name_status(farcall_future_status(future)));
    return map;
}

static void add_task(farcall_value *list, const struct fc_queued_task *task) {
    farcall_value *map = farcall_value_map();
    FC_ADD(map, "id", make_id(&task->input));
    FC_ADD(map, "kind", fc_task_name_kind(task->input.kind));
    if (task->input.text)
        FC_ADD(map, "input", fc_value_share(task->input.text));
    if (task->has_finished)
        FC_ADD(map, "status",
               fc_task_name_status(task->is_held ? task->held_status : fc_task_status(task)));
    farcall_value_append(list, map);
    for (size_t point = 0, count = count_indices(task); point < count; point++)
        farcall_value_append(list, describe_index(task->futures[point]));
}

farcall_value *fc_queue_list(const struct fc_task_queue *queue) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; i < FC_TASK_BUCKETS; i++)
        for (const struct fc_queued_task *at = queue->buckets[i]; at; at = at->next_in_bucket)
            add_task(list, at);
    return list;
}

static bool is_written_as(const farcall_value *id, const char *wanted) {
    struct fc_buffer text = {0};
    bool is_same = id && fc_add_scalar_text(&text, id) && !strcmp(fc_buffer_text(&text), wanted);
    fc_buffer_release(&text);
    return is_same;
}

static void cancel_deferred(struct fc_task_queue *queue, struct fc_queued_task *task) {
    fc_error_set(&task->input.refusal, FARCALL_CANCELLED, FC_TASK_CANCELLED_TEXT);
    fc_queue_wake_early(queue, task);
    eventfd_write(queue->wake, 1);
}

/* Returns whether the id is that of the task or of one of its indices. */
static bool cancel_if_named(struct fc_task_queue *queue, struct fc_queued_task *task,
                            const char *wanted) {
    farcall_value *id = make_id(&task->input);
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

/* How a task ended, as a status and as the map that callers get. */
#include "launcher/client/tasks/queue.h"

#include "launcher/client/pool.h"

/* A cancel that nobody asked the queue for is of the whole pool. */
static bool is_pool_failure(const struct fc_queued_task *task, farcall_status status) {
    if (task->is_cancelled && status == FARCALL_CANCELLED)
        return false;
    bool lacks_workers = fc_is_lack_of_workers(status) && status != FARCALL_PROTOCOL;
    return status == FARCALL_JOURNAL_FAILED ||
           ((lacks_workers || status == FARCALL_CANCELLED) && !task->input.is_pinned);
}

bool fc_task_met_failure(const struct fc_queued_task *task, farcall_error **failure) {
    for (size_t point = 0; point < task->points; point++) {
        farcall_future *future = task->futures[point];
        if (!future || is_pool_failure(task, farcall_future_status(future)))
            return !farcall_future_result(future, failure);
    }
    return false;
}

/* A sweep ends as its first point that did not succeed. */
static farcall_future *find_deciding_future(const struct fc_queued_task *task) {
    size_t point = 0;
    while (point + 1 < task->points && farcall_future_status(task->futures[point]) == FARCALL_OK)
        point++;
    return task->futures[point];
}

farcall_status fc_task_status(const struct fc_queued_task *task) {
    if (task->input.refusal)
        return farcall_error_status(task->input.refusal);
    farcall_future *future = find_deciding_future(task);
    farcall_status status = future ? farcall_future_status(future) : FARCALL_CANCELLED;
    return status && is_pool_failure(task, status) ? FARCALL_CANCELLED : status;
}

farcall_value *fc_task_name_status(farcall_status status) {
    static const farcall_value ok = FC_CONSTANT_TEXT("ok");
    if (status == FARCALL_OK)
        return fc_value_share(&ok);
    if (status == FARCALL_SKIPPED || status == FARCALL_CANCELLED)
        return farcall_value_string(farcall_status_name(status));
    return farcall_value_string("failed");
}

/* A reply for each point, and nil for one that has none. */
static farcall_value *gather_points(const struct fc_queued_task *task) {
    farcall_value *replies = farcall_value_list();
    for (size_t point = 0; point < task->points; point++) {
        const farcall_value *reply = farcall_future_output(task->futures[point]);
        farcall_value_append(replies, reply ? fc_value_share(reply) : farcall_value_nil());
    }
    return replies;
}

static farcall_value *gather_ids(const struct fc_queued_task *task) {
    farcall_value *ids = farcall_value_list();
    for (size_t point = 0; point < task->points && task->futures[point]; point++)
        farcall_value_append(ids, fc_value_share(task->futures[point]->job->task_id));
    return ids;
}

/* A reduction's reply has "result" among its own keys. */
static void add_output(farcall_value *result, const struct fc_queued_task *task) {
    const farcall_value *output = farcall_future_output(task->futures[0]);
    if (task->input.sweep)
        FC_ADD(result, "result", gather_points(task));
    else if (task->input.kind == FC_REDUCE_LINE && farcall_value_get(output, "result"))
        for (size_t i = 0; i < output->count; i += 2)
            fc_map_add(result, output->items[i], fc_value_share(output->items[i + 1]));
    else if (output)
        FC_ADD(result, "result", fc_value_share(output));
    else if (task->futures[0] && task->futures[0]->run.last_attempt)
        FC_ADD(result, "last_attempt", fc_value_share(task->futures[0]->run.last_attempt));
    if (task->input.kind == FC_ARRAY_LINE)
        FC_ADD(result, "ids", gather_ids(task));
    if (task->sweep_replies && task->sweep_replies->is_saved)
        FC_ADD(result, "file", fc_value_share(fc_sweep_answer_path(task->input.sweep)));
}

static farcall_value *describe_error(const struct fc_queued_task *task, farcall_status status) {
    farcall_value *map = farcall_value_map();
    farcall_future *future = find_deciding_future(task);
    farcall_error *error = NULL;
    if (future)
        farcall_future_result(future, &error);
    fc_put_text(map, "code", farcall_status_name(status));
    fc_put_text(map, "message", farcall_error_message(error ? error : task->input.refusal));
    farcall_error_free(error);
    return map;
}

farcall_value *fc_task_name_kind(enum fc_input_kind kind) {
    static const farcall_value kinds[] = {
        [FC_BAD_LINE] = {.type = FARCALL_NIL},       [FC_CALL_LINE] = FC_CONSTANT_TEXT("call"),
        [FC_EXEC_LINE] = FC_CONSTANT_TEXT("exec"),   [FC_REDUCE_LINE] = FC_CONSTANT_TEXT("reduce"),
        [FC_SWEEP_LINE] = FC_CONSTANT_TEXT("sweep"), [FC_ARRAY_LINE] = FC_CONSTANT_TEXT("array")};
    return fc_value_share(&kinds[kind]);
}

farcall_value *fc_task_result(const struct fc_queued_task *task) {
    const struct fc_task_input *input = &task->input;
    farcall_status status = fc_task_status(task);
    farcall_value *result = fc_map_with_room(input->kind == FC_CALL_LINE ? 4 : 12);
    FC_ADD(result, "kind", fc_task_name_kind(input->kind));
    if (input->kind == FC_BAD_LINE)
        FC_ADD(result, "line", farcall_value_uint(input->line));
    FC_ADD(result, "id", fc_input_id(input));
    if (input->text)
        FC_ADD(result, "input", fc_value_share(input->text));
    if (input->params)
        FC_ADD(result, "params", fc_value_share(input->params));
    FC_ADD(result, "status", fc_task_name_status(status));
    if (status != FARCALL_SKIPPED)
        add_output(result, task);
    if (status != FARCALL_OK)
        FC_ADD(result, "error", describe_error(task, status));
    return result;
}

#include "worker/executor/executor.h"

#include "kernels/user/limits.h"
#include "proto/call.h"
#include "proto/sampling.h"
#include "proto/support/clock.h"
#include "worker/call/loader.h"
#include "worker/executor/orders.h"
#include "worker/executor/prints.h"
#include "worker/executor/replies.h"
#include "worker/executor/task.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

struct executor {
    struct fc_link link;
    struct fc_replies replies;
    struct fc_hardware hardware;
    struct fc_board *board;

    /* Successive tasks that are points of one sweep, and wait for more to run with. */
    struct fc_message points[FC_MAX_POINTS];
    unsigned point_count;
};

/* The supervisor passes the cause on. No exit handlers run: a broken driver's can hang. */
static _Noreturn void leave(struct executor *executor, const farcall_error *cause) {
    struct fc_board *board = executor->board;
    fc_replies_flush(&executor->replies);
    snprintf(board->parting_words, sizeof board->parting_words, "%s", farcall_error_message(cause));
    board->parting_status = farcall_error_status(cause);
    _exit(cause != NULL);
}

static fc_task_function *function_for(uint64_t kind) {
    switch (kind) {
    case FC_TASK_REDUCE:
        return fc_task_reduce;
    case FC_TASK_EXEC:
        return fc_task_exec;
    case FC_TASK_CALL:
        return fc_task_call;
    case FC_TASK_SAMPLE:
        return fc_task_sample;
    case FC_TASK_CHECKUP:
        return fc_task_checkup;
    case FC_TASK_BENCH:
        return fc_task_bench;
    default:
        return NULL;
    }
}

static bool ends_executor(const farcall_error *cause) {
    farcall_status status = farcall_error_status(cause);
    return status == FARCALL_NO_GPU || status == FARCALL_GPU_BROKEN ||
           status == FARCALL_GPU_FAULT || status == FARCALL_CANCELLED;
}

static void report_failure(struct executor *executor, uint64_t task, farcall_error *cause) {
    fc_error_set(&cause, FARCALL_NO_MEMORY, "out of memory");
    if (ends_executor(cause))
        leave(executor, cause);
    struct fc_message failed = {FC_FAILED,
                                {task, farcall_error_status(cause)},
                                farcall_value_string(farcall_error_message(cause))};
    if (!fc_replies_add(&executor->replies, failed, NULL))
        leave(executor, cause);
    farcall_error_free(cause);
}

static struct fc_work work_of(struct executor *executor, const struct fc_message *task) {
    return (struct fc_work){.hardware = &executor->hardware,
                            .spec = task->body,
                            .first = task->fields[2],
                            .count = task->fields[3],
                            .started = fc_now(),
                            .may_stop = task->fields[4] & FC_TASK_MAY_STOP};
}

/* Takes over the result. */
static void report_result(struct executor *executor, const struct fc_message *task,
                          const struct fc_work *work, double seconds, farcall_value *result) {
    uint64_t number = task->fields[0], undone = task->fields[3] - work->count;
    struct fc_message done = {FC_DONE, {number, (uint64_t)(1e9 * seconds), undone}, result};
    farcall_error *refusal = NULL, *error = NULL;
    if (result && fc_replies_add(&executor->replies, done, &refusal))
        return;
    if (refusal)
        fc_error_set(&error, FARCALL_TASK_FAILED, "its result cannot be sent: %s",
                     farcall_error_message(refusal));
    farcall_error_free(refusal);
    report_failure(executor, number, error);
}

static void run_task(struct executor *executor, const struct fc_message *task) {
    struct fc_work work = work_of(executor, task);
    farcall_error *error = NULL;
    farcall_value *result = function_for(task->fields[1])(&work, &error);
    if (result)
        report_result(executor, task, &work, fc_now() - work.started, result);
    else
        report_failure(executor, task->fields[0], error);
}

static void name_running(struct executor *executor, uint64_t task, unsigned joined) {
    atomic_store_explicit(&executor->board->joined, joined, memory_order_release);
    atomic_store_explicit(&executor->board->running, task, memory_order_release);
}

/* False if one of them has failed, which none but a run of its own can tell. */
static bool run_together(struct executor *executor, const struct fc_message *tasks,
                         unsigned count) {
    const farcall_value *specs[FC_MAX_POINTS];
    farcall_value *results[FC_MAX_POINTS];
    for (unsigned k = 0; k < count; k++)
        specs[k] = tasks[k].body;
    struct fc_work work = work_of(executor, tasks);
    farcall_error *error = NULL;
    bool done = fc_task_reduce_points(&work, specs, count, results, &error);
    if (ends_executor(error))
        leave(executor, error);
    farcall_error_free(error);
    double seconds_each = (fc_now() - work.started) / count;
    for (unsigned k = 0; done && k < count; k++)
        report_result(executor, &tasks[k], &work, seconds_each, results[k]);
    return done;
}

/* Runs those of some successive tasks that the supervisor has not taken back. */
static void run_tasks(struct executor *executor, const struct fc_message *tasks, unsigned count) {
    if (tasks->fields[4] & FC_TASK_IS_SHORT)
        fc_replies_hold(&executor->replies);
    else
        fc_replies_flush(&executor->replies);
    /* Named before they are claimed, so that the supervisor never sees a claimed task as finished.
     */
    name_running(executor, tasks->fields[0], count - 1);
    uint64_t taken_back = fc_board_claim(executor->board, tasks[count - 1].fields[0]);
    for (; count && tasks->fields[0] <= taken_back; count--)
        tasks++;
    if (count < 2 || !run_together(executor, tasks, count)) {
        for (unsigned k = 0; k < count; k++) {
            name_running(executor, tasks[k].fields[0], 0);
            run_task(executor, &tasks[k]);
        }
    }
    name_running(executor, 0, 0);
}

static void run_points(struct executor *executor) {
    if (!executor->point_count)
        return;
    run_tasks(executor, executor->points, executor->point_count);
    for (unsigned k = 0; k < executor->point_count; k++)
        farcall_value_free(executor->points[k].body);
    executor->point_count = 0;
}

static bool is_point(const struct fc_message *task) {
    return task->fields[1] == FC_TASK_REDUCE && (task->fields[4] & FC_TASK_MAY_JOIN);
}

static bool is_same_sweep(const struct fc_message *a, const struct fc_message *b) {
    return a->fields[2] == b->fields[2] && a->fields[3] == b->fields[3] &&
           a->fields[4] == b->fields[4] && fc_specs_are_points(a->body, b->body);
}

static void take_task(struct executor *executor, const struct fc_message *task) {
    if (executor->point_count && !(is_point(task) && is_same_sweep(executor->points, task)))
        run_points(executor);
    if (!is_point(task)) {
        run_tasks(executor, task, 1);
        return;
    }
    struct fc_message *point = &executor->points[executor->point_count++];
    *point = *task;
    point->body = fc_value_share(task->body);
    if (executor->point_count == fc_task_most_points(&executor->hardware, task->body))
        run_points(executor);
}

static bool receive_asset(struct executor *executor, const farcall_value *asset) {
    if (!farcall_value_as_string(farcall_value_at(asset, FC_ASSET_PATH)))
        return fc_exec_receive(asset);
    atomic_store(&executor->board->has_plugins, true);
    return fc_loader_receive(asset);
}

static bool handle_message(void *context, const struct fc_message *message) {
    struct executor *executor = context;
    if (message->type == FC_ASSET)
        return receive_asset(executor, message->body);
    if (message->type != FC_TASK || !function_for(message->fields[1]))
        return false;
    take_task(executor, message);
    return true;
}

/* While it waits, a GPU is rid of what only the last job needed. */
static void await_input(struct executor *executor) {
    struct fc_gpu *gpu = executor->hardware.gpu;
    for (double due; gpu && isfinite(due = fc_gpu_tidy(gpu));)
        if (fc_link_await(&executor->link, due))
            return;
}

static void serve(struct executor *executor, farcall_error **error) {
    while (fc_link_receive(&executor->link, handle_message, executor, error)) {
        if (executor->point_count && !fc_link_await(&executor->link, 0))
            run_points(executor);
        fc_replies_flush(&executor->replies);
        await_input(executor);
    }
}

void fc_executor_run(struct fc_ticket *ticket, const struct fc_place *place,
                     const farcall_value *settings, struct fc_board *board) {
    struct executor executor = {.board = board};
    farcall_error *error = NULL;
    uint64_t id = (uint64_t)ticket->first_worker + place->rank;
    setvbuf(stdout, NULL, _IOLBF, 0);
    fc_shipping_use(fc_order_from_coordinator, ticket);
    fc_prints_init(board);
    fc_replies_init(&executor.replies, &executor.link);
    if (!fc_hardware_open(&executor.hardware, settings, place, &error) ||
        !fc_link_dial(&executor.link, ticket, &error))
        leave(&executor, error);
    executor.hardware.worker = (uint32_t)id;
    executor.hardware.has_restarted = atomic_load(&board->claimed) > 0;
    struct fc_message ready = {
        FC_READY,
        {id, fc_hardware_width(&executor.hardware), executor.hardware.gpu != NULL},
        fc_hardware_describe(&executor.hardware)};
    if (fc_link_send(&executor.link, ready))
        serve(&executor, &error);
    fc_loader_finish();
    leave(&executor, error);
}

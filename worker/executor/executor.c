#include "worker/executor/executor.h"

#include "kernels/user/limits.h"
#include "proto/support/clock.h"
#include "worker/cache/remote.h"
#include "worker/command/signals.h"
#include "worker/executor/master_port.h"
#include "worker/executor/replies.h"
#include "worker/executor/task.h"
#include "worker/kernel/guard.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* The fields of an FC_TASK message. */
enum {
    TASK_NUMBER,
    TASK_KIND,
    TASK_FIRST_UNIT,
    TASK_UNITS,
    TASK_FLAGS
};

/* The sum of some tasks' results, which waits to be collected. See launcher/core/holding.h. */
struct holding {
    const struct fc_task_handler *handler;
    void *held; /* NULL while it is empty */
};

struct executor {
    struct fc_link link;
    struct fc_replies replies;
    struct fc_hardware hardware;
    struct fc_shared *shared;
    const struct fc_task_handler *last_handler; /* NULL before the first task */
    struct fc_task_grant grant;                 /* in a slot, of the last task that has come */

    /* Successive tasks that wait for more to run with, such as the points of a sweep. */
    struct fc_message batch[FC_MAX_POINTS];
    unsigned batch_size;
    unsigned following_count; /* of those, behind the one that a handler which looks ahead runs */

    struct holding holdings[FC_MOST_HOLDINGS];
};

/* The supervisor passes the cause on. No exit handlers run: a broken driver's can hang. */
static _Noreturn void exit_executor(struct executor *executor, const farcall_error *cause) {
    struct fc_shared *shared = executor->shared;
    fc_replies_flush(&executor->replies);
    snprintf(shared->exit_cause, sizeof shared->exit_cause, "%s", farcall_error_message(cause));
    shared->exit_status = farcall_error_status(cause);
    _exit(cause != NULL);
}

static bool ends_executor(const farcall_error *cause) {
    farcall_status status = farcall_error_status(cause);
    return status == FARCALL_NO_GPU || status == FARCALL_GPU_BROKEN ||
           status == FARCALL_GPU_FAULT || status == FARCALL_CRASHED || status == FARCALL_CANCELLED;
}

/* Takes over the cause and the work's output. An output that cannot be sent is left out. */
static void report_failure(struct executor *executor, uint64_t task, farcall_error *cause,
                           const struct fc_work *work) {
    farcall_value *output = work->output;
    fc_error_set_no_memory(&cause);
    if (ends_executor(cause))
        exit_executor(executor, cause);
    struct fc_message failed = {
        FC_FAILED, {task, farcall_error_status(cause), work->could_not_start}, NULL};
    bool is_queued = false;
    if (output) {
        failed.body = farcall_value_list();
        farcall_value_append(failed.body, farcall_value_string(farcall_error_message(cause)));
        farcall_value_append(failed.body, output);
        is_queued = failed.body && fc_replies_add(&executor->replies, failed, NULL);
    }
    if (!is_queued) {
        failed.body = farcall_value_string(farcall_error_message(cause));
        if (!fc_replies_add(&executor->replies, failed, NULL))
            exit_executor(executor, cause);
    }
    farcall_error_free(cause);
}

static struct fc_work describe_work(struct executor *executor, const struct fc_message *task) {
    return (struct fc_work){.hardware = &executor->hardware,
                            .replies = &executor->replies,
                            .grant = executor->grant.threads ? &executor->grant : NULL,
                            .number = task->fields[TASK_NUMBER],
                            .attempt = 1 + (task->fields[TASK_FLAGS] >> FC_ATTEMPT_SHIFT),
                            .spec = task->body,
                            .first = task->fields[TASK_FIRST_UNIT],
                            .count = task->fields[TASK_UNITS],
                            .started = fc_now(),
                            .following = task + 1,
                            .following_count = executor->following_count,
                            .may_stop = task->fields[TASK_FLAGS] & FC_TASK_MAY_STOP,
                            .may_hold = task->fields[TASK_FLAGS] & FC_TASK_HOLDS};
}

/* Takes over the result. False if the task has failed after all. */
static bool report_result(struct executor *executor, const struct fc_message *task,
                          const struct fc_work *work, double seconds, farcall_value *result) {
    uint64_t number = task->fields[TASK_NUMBER], undone = task->fields[TASK_UNITS] - work->count;
    struct fc_message done = {FC_DONE, {number, (uint64_t)(1e9 * seconds), undone}, result};
    farcall_error *refusal = NULL, *error = NULL;
    if (result && fc_replies_add(&executor->replies, done, &refusal))
        return true;
    if (refusal)
        fc_error_set(&error, FARCALL_TASK_FAILED, "its result cannot be sent: %s",
                     farcall_error_message(refusal));
    farcall_error_free(refusal);
    report_failure(executor, number, error, work);
    return false;
}

static void empty_holding(struct holding *holding) {
    if (holding->held)
        holding->handler->drop_held(holding->held);
    holding->held = NULL;
}

/* NULL for a task whose result simply travels. */
static struct holding *holding_of(struct executor *executor, const struct fc_message *task) {
    uint64_t flags = task->fields[TASK_FLAGS];
    if (!(flags & (FC_TASK_HOLDS | FC_TASK_COLLECTS)))
        return NULL;
    return &executor->holdings[(flags >> FC_HOLDING_SHIFT) % FC_MOST_HOLDINGS];
}

static farcall_value *run_with_holding(const struct fc_task_handler *handler, struct fc_work *work,
                                       struct holding *holding, farcall_error **error) {
    if (!handler->drop_held || (holding->held && holding->handler != handler)) {
        fc_error_set(error, FARCALL_PROTOCOL, "this worker cannot hold such a result");
        return NULL;
    }
    if (!work->may_hold && !holding->held) /* its tasks have failed, or were taken back */
        return farcall_value_nil();
    holding->handler = handler;
    work->held = &holding->held;
    farcall_value *result = handler->run(work, error);
    assert(!result || work->may_hold || !holding->held);
    return result;
}

static void run_task(struct executor *executor, const struct fc_task_handler *handler,
                     const struct fc_message *task) {
    struct fc_work work = describe_work(executor, task);
    farcall_error *error = NULL;
    if (handler->finish)
        atomic_store_explicit(&executor->shared->needs_finishing, true, memory_order_relaxed);
    struct holding *holding = holding_of(executor, task);
    farcall_value *result =
        holding ? run_with_holding(handler, &work, holding, &error) : handler->run(&work, &error);
    assert(!result || !work.output);
    bool has_succeeded = false;
    if (result)
        has_succeeded = report_result(executor, task, &work, fc_now() - work.started, result);
    else
        report_failure(executor, task->fields[TASK_NUMBER], error, &work);
    if (holding && !has_succeeded)
        empty_holding(holding);
}

static void publish_running(struct executor *executor, uint64_t task, unsigned joined) {
    atomic_store_explicit(&executor->shared->joined, joined, memory_order_release);
    atomic_store_explicit(&executor->shared->running, task, memory_order_release);
}

/* False if one of them has failed, which none but a run of its own can tell. */
static bool run_together(struct executor *executor, const struct fc_task_handler *handler,
                         const struct fc_message *tasks, unsigned count) {
    const farcall_value *specs[FC_MAX_POINTS];
    farcall_value *results[FC_MAX_POINTS];
    for (unsigned k = 0; k < count; k++)
        specs[k] = tasks[k].body;
    struct fc_work work = describe_work(executor, tasks);
    farcall_error *error = NULL;
    bool done = handler->run_batch(&work, specs, count, results, &error);
    assert(!work.output);
    if (ends_executor(error))
        exit_executor(executor, error);
    farcall_error_free(error);
    double seconds_each = (fc_now() - work.started) / count;
    for (unsigned k = 0; done && k < count; k++)
        report_result(executor, &tasks[k], &work, seconds_each, results[k]);
    return done;
}

static void change_handler(struct executor *executor, const struct fc_task_handler *handler) {
    if (executor->last_handler && executor->last_handler->give_way)
        executor->last_handler->give_way(&executor->hardware);
    executor->last_handler = handler;
}

/* Runs those of some successive tasks that the supervisor has not taken back. */
static void run_tasks(struct executor *executor, const struct fc_task_handler *handler,
                      const struct fc_message *tasks, unsigned count) {
    if (tasks->fields[TASK_FLAGS] & FC_TASK_IS_SHORT)
        fc_replies_hold(&executor->replies);
    else
        fc_replies_flush(&executor->replies);
    if (handler != executor->last_handler)
        change_handler(executor, handler);
    /* Published first, so that the supervisor never sees a claimed task as finished. */
    publish_running(executor, tasks->fields[TASK_NUMBER], count - 1);
    uint64_t taken_back = fc_shared_claim(executor->shared, tasks[count - 1].fields[TASK_NUMBER]);
    for (; count && tasks->fields[TASK_NUMBER] <= taken_back; count--)
        tasks++;
    if (count < 2 || !run_together(executor, handler, tasks, count)) {
        for (unsigned k = 0; k < count; k++) {
            publish_running(executor, tasks[k].fields[TASK_NUMBER], 0);
            run_task(executor, handler, &tasks[k]);
        }
    }
    publish_running(executor, 0, 0);
}

static void run_batch(struct executor *executor) {
    if (!executor->batch_size)
        return;
    const struct fc_task_handler *handler = fc_task_handler_of(executor->batch->fields[TASK_KIND]);
    if (handler->looks_ahead) {
        for (unsigned k = 0; k < executor->batch_size; k++) {
            executor->following_count = executor->batch_size - 1 - k;
            run_tasks(executor, handler, &executor->batch[k], 1);
        }
    } else {
        run_tasks(executor, handler, executor->batch, executor->batch_size);
    }
    for (unsigned k = 0; k < executor->batch_size; k++)
        farcall_value_free(executor->batch[k].body);
    executor->batch_size = 0;
}

static bool can_batch(const struct fc_task_handler *handler, const struct fc_message *first,
                      const struct fc_message *task) {
    for (int field = TASK_KIND; field <= TASK_FLAGS; field++)
        if (first->fields[field] != task->fields[field])
            return false;
    return handler->looks_ahead || handler->can_batch(first->body, task->body);
}

static void take_task(struct executor *executor, const struct fc_message *task) {
    const struct fc_task_handler *handler = fc_task_handler_of(task->fields[TASK_KIND]);
    if (executor->batch_size && !can_batch(handler, executor->batch, task))
        run_batch(executor);
    bool may_join = handler->run_batch && task->fields[TASK_FLAGS] & FC_TASK_MAY_JOIN;
    bool may_follow = handler->looks_ahead && task->fields[TASK_FLAGS] & FC_TASK_IS_SHORT;
    if (!may_join && !may_follow) {
        run_tasks(executor, handler, task, 1);
        return;
    }
    assert(executor->batch_size < FC_MAX_POINTS);
    executor->batch[executor->batch_size++] = *task;
    fc_value_share(task->body);
    unsigned limit =
        may_join ? handler->batch_limit(&executor->hardware, task->body) : FC_MAX_POINTS;
    if (executor->batch_size >= limit)
        run_batch(executor);
}

/* One of an unknown type is dropped, and the tasks that need it fail. */
static bool take_asset(const farcall_value *asset) {
    uint64_t type = farcall_value_as_uint(farcall_value_at(asset, FC_ASSET_TYPE));
    const struct fc_asset_handler *handler = fc_asset_handler_of(type);
    struct fc_hash_key key = fc_asset_key(type, farcall_value_at(asset, FC_ASSET_HASH));
    return !handler || fc_held_asset_add(handler, key, asset);
}

static bool handle_message(void *context, const struct fc_message *message) {
    struct executor *executor = context;
    switch (message->type) {
    case FC_TASK:
        take_task(executor, message);
        return true;
    case FC_ASSET:
        return take_asset(message->body);
    case FC_GRANT:
        run_batch(executor); /* whose tasks have the grant before */
        return fc_task_grant_take(&executor->grant, message);
    case FC_FORGET:
        run_batch(executor); /* whose tasks came first, and may need it */
        fc_held_asset_remove(fc_asset_key(message->fields[0], message->body));
        return true;
    case FC_DROP_HOLDING:
        if (message->fields[0] >= FC_MOST_HOLDINGS)
            return false;
        empty_holding(&executor->holdings[message->fields[0]]);
        return true;
    default:
        return false;
    }
}

/* While it waits, a GPU is rid of what only the last job needed. */
static void await_input(struct executor *executor) {
    struct fc_gpu *gpu = executor->hardware.gpu;
    for (double due; gpu && isfinite(due = fc_gpu_tidy(gpu));)
        if (fc_link_await(&executor->link, due))
            return;
}

static void serve_tasks(struct executor *executor, farcall_error **error) {
    while (fc_link_receive(&executor->link, handle_message, executor, error)) {
        if (executor->batch_size && !fc_link_await(&executor->link, 0))
            run_batch(executor);
        fc_replies_flush(&executor->replies);
        await_input(executor);
    }
}

void fc_executor_run(struct fc_ticket *ticket, const struct fc_place *place,
                     const farcall_value *settings, struct fc_shared *shared) {
    struct executor executor = {.shared = shared};
    farcall_error *error = NULL;
    uint64_t id = (uint64_t)ticket->first_worker + place->rank;
    fc_signals_init(shared);
    setvbuf(stdout, NULL, _IOLBF, 0);
    fc_remote_enable(ticket);
    fc_guard_share(&shared->positions);
    fc_replies_init(&executor.replies, &executor.link, shared);
    if (!fc_hardware_open(&executor.hardware, settings, place, &error) ||
        !fc_hardware_settle(&executor.hardware, settings, place, (uint32_t)id, &error) ||
        !fc_link_dial(&executor.link, ticket, &error))
        exit_executor(&executor, error);
    executor.hardware.has_restarted = atomic_load(&shared->claimed) > 0;
    const struct fc_gpu *gpu = executor.hardware.gpu;
    uint64_t samples_at_once =
        gpu ? fc_gpu_describe(gpu)->resident_threads : executor.hardware.threads;
    unsigned port = place->slot ? fc_choose_master_port() : 0;
    struct fc_message ready = {FC_READY,
                               {id, samples_at_once, gpu != NULL, place->slot, port},
                               fc_hardware_describe(&executor.hardware)};
    farcall_value_put(ready.body, "share",
                      fc_share_describe(&executor.hardware.gpu_share, settings, place));
    if (fc_link_send(&executor.link, ready))
        serve_tasks(&executor, &error);
    fc_task_handlers_finish();
    exit_executor(&executor, error);
}

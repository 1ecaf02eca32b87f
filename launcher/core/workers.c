/* One worker's life, and above all the coming and going of its executors. Only after both signs of
 * an executor's end is it certain which results arrived and which task to blame. */
#include "launcher/core/inside.h"
#include "launcher/core/inventory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FAILED_RESTARTS = 3,
    STOPPING_SECONDS = 5, /* for the second sign of an executor's end */
    SLOW_START_SECONDS = 5
};

static const bool may_follow[FC_GONE + 1][FC_GONE + 1] = {
    [FC_EXPECTED] = {[FC_STARTING] = true, [FC_GONE] = true},
    [FC_STARTING] =
        {[FC_STARTING] = true, [FC_WORKING] = true, [FC_ABSENT] = true, [FC_GONE] = true},
    [FC_WORKING] = {[FC_STOPPING] = true, [FC_ABSENT] = true, [FC_GONE] = true},
    [FC_STOPPING] =
        {[FC_STOPPING] = true, [FC_STARTING] = true, [FC_ABSENT] = true, [FC_GONE] = true},
    [FC_ABSENT] = {[FC_ABSENT] = true, [FC_STARTING] = true, [FC_GONE] = true},
};

static void enter_state(struct fc_core *core, struct fc_worker *worker,
                        enum fc_worker_state state) {
    assert(may_follow[worker->state][state]);
    worker->state = state;
    worker->seconds_in_state = 0;
    core->actions->note_state(worker);
}

bool fc_core_add_workers(struct fc_core *core, unsigned count) {
    size_t total = core->worker_count + count;
    struct fc_worker **workers = realloc(core->workers, total * sizeof(struct fc_worker *));
    if (!workers)
        return false;
    core->workers = workers;
    while (core->worker_count < total) {
        struct fc_worker *worker = core->actions->new_worker(core);
        if (!worker)
            return false;
        fc_scheduler_add_worker(&core->scheduler, worker, core->worker_count);
        workers[core->worker_count++] = worker;
    }
    return true;
}

static void close_executor(struct fc_core *core, struct fc_worker *worker) {
    if (worker->has_executor)
        core->actions->close_executor(worker);
    worker->has_executor = false;
}

void fc_worker_drop_executor(struct fc_core *core, struct fc_worker *worker,
                             enum fc_worker_state state) {
    assert(state == FC_ABSENT || state == FC_GONE);
    close_executor(core, worker);
    enter_state(core, worker, state);

    /* A supervisor ends its slots before it joins again. */
    while (!fc_list_is_empty(&worker->slots))
        fc_core_retire_worker(core, fc_slot_at(worker->slots.next), FARCALL_WORKERS_LOST,
                              "it was lost");
}

/* For a worker that has just become ready or gone. */
static void count_report(struct fc_core *core, const struct fc_worker *worker) {
    if (worker->has_worked || worker->parent)
        return;
    core->reported++;
    core->held_may_move |= core->reported == core->worker_count;
}

static void set_cause(struct fc_worker *worker, farcall_error *cause) {
    farcall_error_free(worker->cause);
    worker->cause = cause;
}

void fc_core_retire_worker(struct fc_core *core, struct fc_worker *worker, farcall_status status,
                           const char *cause) {
    farcall_error *error = NULL;
    if (worker->state == FC_GONE)
        return;
    fc_worker_blame(worker, &error, status, cause);
    set_cause(worker, error);
    fc_worker_drop_executor(core, worker, FC_GONE);
    fc_lease_dismiss_worker(core, worker);
    if (worker->parent) {
        fc_list_remove(&worker->in_slots);
        return;
    }
    count_report(core, worker);
    core->gone++;
    fc_inventory_remove_worker(worker);
    fc_list_push_back(&core->departed, &worker->in_departed);
}

void fc_worker_start_executor(struct fc_core *core, struct fc_worker *worker) {
    assert(!worker->has_executor);
    worker->kept_gpus = worker->kept_for = worker->kept_parts = 0;
    core->actions->start_executor(worker);
    set_cause(worker, NULL);
    enter_state(core, worker, FC_STARTING);
}

static bool may_fall_back(const struct fc_core *core, const struct fc_worker *worker) {
    return core->policy.may_fall_back && !worker->why_cpu && !worker->parent;
}

/* The worker cannot go on as it is: it moves to the CPU if that was left open, or else retires. */
static void give_up_device(struct fc_core *core, struct fc_worker *worker, farcall_status status,
                           const char *cause) {
    char *why_cpu = may_fall_back(core, worker) ? strdup(cause) : NULL;
    if (!why_cpu) {
        fc_core_retire_worker(core, worker, status, cause);
        return;
    }
    worker->why_cpu = why_cpu;
    if (worker->has_worked || status != FARCALL_NO_GPU)
        fc_core_notice(core, FARCALL_WARNING, "worker %zu on %s will use the CPU: %s", worker->id,
                       fc_worker_host(worker), cause);
    fc_worker_start_executor(core, worker);
}

/* What a slot's tasks say of their node is held against its parent. */
static struct fc_worker *find_accountable(struct fc_worker *worker) {
    return worker->parent ? worker->parent : worker;
}

static void replace_executor(struct fc_core *core, struct fc_worker *worker) {
    farcall_status status = farcall_error_status(worker->cause);
    const char *cause = farcall_error_message(worker->cause);
    bool is_of_gpu =
        status == FARCALL_NO_GPU || status == FARCALL_GPU_BROKEN || status == FARCALL_GPU_FAULT;
    if (worker->parent && is_of_gpu) /* it has none of its own to examine or give up */
        status = FARCALL_CRASHED;
    bool device_failed = status == FARCALL_NO_GPU || status == FARCALL_GPU_BROKEN;
    bool task_failed = status == FARCALL_CRASHED || status == FARCALL_GPU_FAULT;
    farcall_error *blame = NULL;
    fc_worker_blame(worker, &blame, status, cause);
    if (task_failed)
        fc_core_notice(core, FARCALL_WARNING, "%s; restarting it", farcall_error_message(blame));
    if (status == FARCALL_CRASHED)
        fc_failures_note_failure(core, find_accountable(worker),
                                 fc_scheduler_find_task(worker, worker->blamed_task), blame);
    if (status == FARCALL_GPU_FAULT)
        fc_quarantine_suspect(core, worker, blame);
    else
        fc_scheduler_worker_stopped(&core->scheduler, worker, task_failed ? worker->blamed_task : 0,
                                    blame);
    farcall_error_free(blame);
    if (device_failed)
        give_up_device(core, worker, status, cause);
    else
        fc_worker_start_executor(core, worker);
}

static void handle_failed_start(struct fc_core *core, struct fc_worker *worker,
                                const farcall_error *told) {
    /* With a cause of its own, it was ended for being slow. */
    const farcall_error *cause = worker->cause ? worker->cause : told;
    farcall_status status = farcall_error_status(cause);

    /* A worker that has worked before is not lost to one mishap. */
    bool is_mishap = !worker->cause && (status == FARCALL_CRASHED || status == FARCALL_UNREACHABLE);
    if (worker->has_worked && is_mishap && ++worker->failed_restarts < MOST_FAILED_RESTARTS) {
        fc_worker_start_executor(core, worker);
        return;
    }
    if (status < FARCALL_BAD_INPUT) /* which is a task's kind of failure */
        status = FARCALL_LAUNCH_FAILED;
    give_up_device(core, worker, status, farcall_error_message(cause));
}

void fc_core_executor_died(struct fc_core *core, struct fc_worker *worker, uint64_t task,
                           farcall_status status, const char *cause) {
    farcall_error *told = NULL;
    fc_error_set(&told, status, "%s%s", status == FARCALL_CRASHED ? "its executor died: " : "",
                 cause);
    if (worker->state == FC_STARTING) {
        handle_failed_start(core, worker, told);
        farcall_error_free(told);
        return;
    }
    set_cause(worker, told);
    worker->blamed_task = task;
    if (worker->has_executor)
        enter_state(core, worker, FC_STOPPING);
    else
        replace_executor(core, worker);
}

void fc_core_executor_closed(struct fc_core *core, struct fc_worker *worker) {
    close_executor(core, worker);
    if (worker->cause) {
        replace_executor(core, worker);
        return;
    }
    enter_state(core, worker, FC_STOPPING);
    fc_scheduler_pause_worker(&core->scheduler, worker);
    /* It has most likely died. If only its connection has, it must. */
    core->actions->tasks.abort(worker, 0, 1);
}

void fc_core_executor_ready(struct fc_core *core, struct fc_worker *worker, uint64_t width,
                            double now) {
    assert(fc_worker_awaits_executor(worker));
    count_report(core, worker);
    core->opening.any_ready = true;
    worker->has_worked = worker->has_executor = true;
    worker->failed_restarts = 0;
    if (worker->allocation && !worker->allocation->ready_at) {
        worker->allocation->ready_at = now;
        core->wants_news |= fc_core_is_elastic(core); /* of its time limit */
    }
    enter_state(core, worker, FC_WORKING);
    if (!worker->parent)
        fc_inventories_take_worker(&core->packing.inventories, worker);
    fc_scheduler_worker_ready(&core->scheduler, worker, width);
    fc_quarantine_executor_ready(core, worker);
}

void fc_core_task_ended(struct fc_core *core, struct fc_worker *worker, struct fc_task *task,
                        double seconds, const farcall_error *failure, double now) {
    core->now = now;
    if (worker->parent)
        worker->parent->answers++;
    if (worker->parent && worker->parent->is_set_aside) /* a success takes it back */
        fc_scheduler_offer_work(&core->scheduler, worker->parent);
    if (failure) {
        if (!task->was_warned && !task->is_unwanted) /* or it says nothing against the worker */
            fc_failures_note_failure(core, find_accountable(worker), task, failure);
    } else if (!fc_task_is_collection(task)) {
        fc_failures_note_success(find_accountable(worker), now);
        fc_quarantine_task_succeeded(core, worker, task);
    }
    fc_scheduler_task_ended(&core->scheduler, worker, task, seconds, failure, now);
}

static void blame_slow_start(struct fc_worker *worker, bool wants_gpu, double limit) {
    if (wants_gpu)
        fc_error_set(&worker->cause, FARCALL_NO_GPU,
                     "the CUDA driver did not start (cuInit hangs) within %g s. Try another node, "
                     "--device cpu, or a longer --start-timeout",
                     limit);
    else
        fc_error_set(&worker->cause, FARCALL_LAUNCH_FAILED,
                     "it did not start within %g s. Try a longer --start-timeout", limit);
}

static void watch_start(struct fc_core *core, struct fc_worker *worker) {
    const struct fc_policy *policy = &core->policy;
    double seconds = worker->seconds_in_state;
    double limit = may_fall_back(core, worker) ? policy->start_timeout / 4 : policy->start_timeout;
    bool wants_gpu = policy->wants_gpus && !worker->why_cpu && !worker->parent;
    bool has_turned_slow =
        seconds >= SLOW_START_SECONDS && seconds - policy->tick_seconds < SLOW_START_SECONDS;
    if (wants_gpu && has_turned_slow)
        fc_core_notice(core, FARCALL_NOTE,
                       "worker %zu on %s is waiting for the CUDA driver to start", worker->id,
                       fc_worker_host(worker));
    if (seconds < limit)
        return;
    blame_slow_start(worker, wants_gpu, limit);
    if (may_fall_back(core, worker) && seconds < limit + STOPPING_SECONDS)
        core->actions->tasks.abort(worker, 0, 0);
    else
        fc_core_retire_worker(core, worker, farcall_error_status(worker->cause),
                              farcall_error_message(worker->cause));
}

static void watch_stop(struct fc_core *core, struct fc_worker *worker) {
    if (worker->has_executor && worker->seconds_in_state > STOPPING_SECONDS)
        fc_core_executor_closed(core, worker);
    else if (worker->seconds_in_state > core->policy.start_timeout)
        fc_core_retire_worker(core, worker, FARCALL_WORKERS_LOST,
                              "its executor is stuck and cannot be ended");
}

static void watch_worker(struct fc_core *core, struct fc_worker *worker) {
    if (worker->state != FC_GONE) {
        fc_quarantine_tick(core, worker);
        fc_failures_tick(core, worker);
    }
    worker->seconds_in_state += core->policy.tick_seconds;
    fc_lease_tick(core, worker);
    if (worker->state == FC_STARTING)
        watch_start(core, worker);
    else if (worker->state == FC_STOPPING)
        watch_stop(core, worker);
}

static void await_slot(struct fc_core *core, struct fc_worker *slot) {
    slot->seconds_in_state += core->policy.tick_seconds;
    if (slot->seconds_in_state > core->policy.start_timeout)
        fc_core_retire_worker(core, slot, FARCALL_LAUNCH_FAILED,
                              "the process that it started for the task did not connect within "
                              "--start-timeout. See the limits on processes and open files");
}

void fc_workers_tick(struct fc_core *core) {
    for (size_t i = 0; i < core->worker_count; i++)
        if (core->workers[i]->state != FC_EXPECTED)
            watch_worker(core, core->workers[i]);
    for (size_t i = 0; i < core->slot_count; i++) {
        if (core->slots[i]->state == FC_EXPECTED)
            await_slot(core, core->slots[i]);
        else
            watch_worker(core, core->slots[i]);
    }
}

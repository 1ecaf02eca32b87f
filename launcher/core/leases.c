/* Whether a worker is still there, and when the tasks of one that is not may run elsewhere.
 *
 * Two copies of a task with effects must never run at once. Such a task stays with its worker until
 * the first copy is certainly dead: its supervisor has said so, has closed its connection or has
 * joined again, or its lease (worker/supervisor/lease.h) has run out. The same holds for the
 * workers of an earlier coordinator, which need not have heard of its death. */
#include "launcher/core/inside.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

/* The next tick may come at once, so one more is waited for. */
static double seconds_until_dead(const struct fc_core *core, double lease_seconds) {
    return lease_seconds + core->policy.killing_seconds + core->policy.tick_seconds;
}

/* A slot's task uses what it was granted even after its job has ended. */
static bool has_task_with_effects(const struct fc_worker *worker) {
    FC_LIST_EACH (at, &worker->tasks) {
        const struct fc_task *task = fc_task_at(at);
        if (task->command_key || worker->parent || (task->job && task->job->plan.has_effects))
            return true;
    }
    return false;
}

void fc_lease_close_supervisor(struct fc_core *core, struct fc_worker *worker) {
    if (worker->lease.is_connected)
        core->actions->close_supervisor(worker);
    worker->lease.is_connected = false;
}

static void release_tasks(struct fc_core *core, struct fc_worker *worker) {
    assert(worker->state == FC_ABSENT || worker->state == FC_GONE);
    worker->lease.holds_tasks = false;
    if (worker->state == FC_ABSENT) {
        fc_scheduler_worker_stopped(&core->scheduler, worker, 0, NULL);
        return;
    }
    fc_lease_close_supervisor(core, worker);
    fc_scheduler_remove_worker(&core->scheduler, worker, worker->cause);
}

static void hold_or_release_tasks(struct fc_core *core, struct fc_worker *worker) {
    worker->lease.holds_tasks = worker->lease.may_be_running && has_task_with_effects(worker);
    if (worker->lease.holds_tasks)
        fc_scheduler_pause_worker(&core->scheduler, worker);
    else
        release_tasks(core, worker);
}

static void note_nothing_runs(struct fc_core *core, struct fc_worker *worker) {
    worker->lease.may_be_running = false;
    if (worker->lease.holds_tasks)
        release_tasks(core, worker);
}

static void mark_absent(struct fc_core *core, struct fc_worker *worker, double lease_left,
                        const char *why) {
    fc_lease_close_supervisor(core, worker);
    worker->lease.seconds_left = seconds_until_dead(core, lease_left);
    if (worker->parent) {
        fc_core_retire_worker(core, worker, FARCALL_WORKERS_LOST, why);
        return;
    }
    fc_worker_drop_executor(core, worker, FC_ABSENT);
    snprintf(worker->lease.why_absent, sizeof worker->lease.why_absent, "%s", why);
    fc_core_notice(core, FARCALL_WARNING, "worker %zu on %s: %s; it has %g s to reconnect",
                   worker->id, fc_worker_host(worker), why, core->policy.reconnect_timeout);
    core->wants_news = true; /* the provider may know why */
    hold_or_release_tasks(core, worker);
}

/* The supervisor may be the first to have noticed, so the old connection may still seem open. */
static void take_worker_back(struct fc_core *core, struct fc_worker *worker) {
    fc_lease_close_supervisor(core, worker);
    fc_worker_drop_executor(core, worker, FC_ABSENT);
    release_tasks(core, worker);
    fc_scheduler_taken_back(&core->scheduler, worker, 0, 0); /* the answer will never come */
    fc_core_notice(core, FARCALL_NOTE, "worker %zu on %s has reconnected", worker->id,
                   fc_worker_host(worker));
}

bool fc_core_admit_supervisor(struct fc_core *core, struct fc_worker *worker, bool is_same) {
    if (worker->state == FC_EXPECTED)
        return true;
    if (!is_same)
        return false;
    if (worker->state == FC_GONE) {
        note_nothing_runs(core, worker); /* it ends its tasks before it dials again */
        return false;
    }
    take_worker_back(core, worker);
    return true;
}

void fc_core_supervisor_joined(struct fc_core *core, struct fc_worker *worker) {
    assert(!worker->task_count);
    worker->lease = (struct fc_worker_lease){.is_connected = true, .may_be_running = true};
    core->opening.any_joined = true;
    if (worker->state == FC_EXPECTED && !worker->parent)
        fc_failures_find_host(core, worker);
    if (worker->allocation)
        worker->allocation->has_joined = true;
    fc_worker_start_executor(core, worker);
}

void fc_core_supervisor_heard(struct fc_worker *worker) {
    worker->lease.silent_seconds = 0;
}

void fc_core_supervisor_ending(struct fc_core *core, struct fc_worker *worker) {
    worker->is_ending = true;
    fc_scheduler_pause_worker(&core->scheduler, worker);
}

void fc_core_supervisor_lost(struct fc_core *core, struct fc_worker *worker, bool has_left,
                             const char *why) {
    if (!has_left && worker->state != FC_GONE) {
        mark_absent(core, worker, core->policy.heartbeat_timeout, why);
        return;
    }
    fc_lease_close_supervisor(core, worker);
    if (!has_left)
        return;
    worker->lease.may_be_running = false;
    fc_core_retire_worker(core, worker, FARCALL_WORKERS_LOST, why);
    note_nothing_runs(core, worker);
}

void fc_core_slot_closed(struct fc_core *core, struct fc_worker *slot) {
    assert(slot->parent);
    mark_absent(core, slot, 0, "the process that it started for the task has died");
}

void fc_lease_dismiss_worker(struct fc_core *core, struct fc_worker *worker) {
    if (worker->lease.is_connected) {
        worker->lease.seconds_left = seconds_until_dead(core, core->policy.heartbeat_timeout);
        core->actions->dismiss_supervisor(worker);
    }
    hold_or_release_tasks(core, worker);
}

static void give_up_waiting(struct fc_core *core, struct fc_worker *worker) {
    char cause[sizeof worker->lease.why_absent + 80];
    snprintf(cause, sizeof cause, "%s, and it did not reconnect within --reconnect-timeout",
             worker->lease.why_absent);
    fc_core_retire_worker(core, worker, FARCALL_WORKERS_LOST, cause);
}

void fc_lease_tick(struct fc_core *core, struct fc_worker *worker) {
    struct fc_worker_lease *lease = &worker->lease;
    if (worker->state != FC_ABSENT && worker->state != FC_GONE) {
        /* The first tick may have come at once, so it does not count. */
        if (lease->silent_seconds > core->policy.heartbeat_timeout)
            mark_absent(core, worker, 0, "it has been silent for longer than --heartbeat-timeout");
        lease->silent_seconds += core->policy.tick_seconds;
        return;
    }
    lease->seconds_left -= core->policy.tick_seconds;
    if (lease->seconds_left <= 0)
        note_nothing_runs(core, worker);
    if (worker->state == FC_ABSENT && worker->seconds_in_state > core->policy.reconnect_timeout)
        give_up_waiting(core, worker);
}

void fc_core_inherit_leases(struct fc_core *core, const struct fc_allocation *allocation,
                            double seconds) {
    core->inherited_lease_seconds = seconds_until_dead(core, seconds);
    for (unsigned i = 0; i < allocation->workers; i++)
        fc_worker_in(core, allocation, i)->lease.is_inherited = true;
}

static const struct fc_allocation *find_inherited_lease(const struct fc_core *core) {
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *worker = core->workers[i];
        if (!worker->lease.is_inherited)
            continue;
        enum fc_allocation_news news = worker->allocation->news;
        if (news != FC_FINISHED && news != FC_PREEMPTED)
            return worker->allocation;
    }
    return NULL;
}

void fc_leases_tick_inherited(struct fc_core *core) {
    if (core->inherited_lease_seconds <= 0)
        return;
    const struct fc_allocation *missing = find_inherited_lease(core);
    core->inherited_lease_seconds -= core->policy.tick_seconds;
    if (!missing || core->inherited_lease_seconds <= 0) {
        core->inherited_lease_seconds = 0;
        core->held_may_move = true;
    } else if (core->opening.is_open && !fc_list_is_empty(&core->held) &&
               !core->has_told_of_leases) {
        core->has_told_of_leases = true;
        fc_core_notice(core, FARCALL_NOTE,
                       "%s %s has not reconnected and may still be running a task, so calls and "
                       "commands wait for up to %.0f s",
                       core->policy.allocation_noun, missing->id,
                       ceil(core->inherited_lease_seconds));
    }
}

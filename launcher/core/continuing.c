/* Commands that may outlast an allocation: their warning before its end, and the early request for
 * the allocation in which they go on. */
#include "launcher/core/inside.h"
#include "launcher/core/placement.h"

#include <math.h>

#define TIME_TO_START 2.0 /* seconds for a command to install its handler in */

static bool has_next_allocation(const struct fc_core *core) {
    return fc_core_is_elastic(core) || core->policy.may_renew;
}

void fc_continuing_check_plan(struct fc_core *core, struct fc_plan *plan) {
    core->needs_deadlines |= plan->warning_signal != 0;
    if (core->policy.may_renew) /* the provider counts the renewals */
        plan->continuations = UINT32_MAX;
    if (core->has_told_of_time_limits || has_next_allocation(core))
        return;
    bool has_allocation = !fc_list_is_empty(&core->allocations);
    if (!has_allocation && (plan->warning_signal || plan->continuations))
        fc_core_notice(core, FARCALL_NOTE,
                       "these workers have no time limit, so --signal and --continue do nothing");
    else if (core->policy.is_last_renewal)
        fc_core_notice(core, FARCALL_NOTE, "this is the last allocation that --continue allows");
    else if (plan->continuations)
        fc_core_notice(core, FARCALL_WARNING,
                       "this pool ends with its allocation, so --continue cannot give a command "
                       "another. Start the pool with --launcher sbatch");
    else
        return;
    core->has_told_of_time_limits = true;
}

/* A command that began too late for its warning still gets time to work, and time to act. */
static double time_of_warning(const struct fc_worker *worker, const struct fc_plan *plan) {
    double deadline = worker->allocation->deadline, due = deadline - plan->warning_seconds;
    return due > worker->busy_since ? fmax(due, worker->busy_since + TIME_TO_START)
                                    : (worker->busy_since + deadline) / 2;
}

static void warn_task(struct fc_core *core, struct fc_worker *worker, struct fc_task *task) {
    task->was_warned = true;
    task->may_continue = has_next_allocation(core) && task->job->plan.continuations;
    core->actions->signal_task(worker, task->number, (int)task->job->plan.warning_signal);
}

/* Ranks save their work together, though their allocations may end at different times. */
static void warn_command(struct fc_core *core, struct fc_worker *worker) {
    struct fc_worker *owner = worker->parent ? worker->parent : worker;
    owner->has_warned = has_next_allocation(core); /* or else no other would take its tasks */
    if (!worker->parent) {
        warn_task(core, worker, fc_first_task(worker));
        return;
    }
    const struct fc_placement *placement = worker->rank->placement;
    for (unsigned i = 0; i < placement->rank_count; i++) {
        struct fc_worker *slot = placement->ranks[i].slot;
        if (slot->state == FC_WORKING && slot->task_count && !fc_first_task(slot)->was_warned)
            warn_task(core, slot, fc_first_task(slot));
    }
}

/* The next allocation is expected to wait in the queue for as long as this one did. */
static bool is_time_to_replace(const struct fc_allocation *allocation, double last_moment,
                               double now) {
    double lead = fmin(allocation->seconds_queued, (last_moment - allocation->ready_at) / 2);
    return now >= last_moment - lead;
}

static void confirm_deadline(struct fc_core *core, struct fc_allocation *allocation, double due) {
    if (core->now < due - FC_CONFIRM_DEADLINE ||
        allocation->checked_deadline == allocation->deadline)
        return;
    allocation->checked_deadline = allocation->deadline;
    core->wants_news = true;
}

static void watch_command(struct fc_core *core, struct fc_worker *worker) {
    struct fc_allocation *allocation = worker->allocation;
    struct fc_task *task = fc_first_task(worker);
    if (!task || !task->job || task->is_unwanted || worker->state != FC_WORKING ||
        worker->is_ending)
        return;
    const struct fc_plan *plan = &task->job->plan;
    double due = time_of_warning(worker, plan);
    if (task->continued < plan->continuations && is_time_to_replace(allocation, due, core->now))
        allocation->wants_successor = true;
    if (!plan->warning_signal || task->was_warned)
        return;
    confirm_deadline(core, allocation, due);
    if (core->now >= due)
        warn_command(core, worker);
}

static void watch_commands(struct fc_core *core, struct fc_worker *worker) {
    watch_command(core, worker);
    FC_LIST_EACH (at, &worker->slots)
        watch_command(core, fc_slot_at(at));
}

static bool has_work(const struct fc_core *core) {
    FC_LIST_EACH (at, &core->scheduler.all_jobs)
        if (!fc_job_at(at)->tasks_stopping)
            return true;
    return false;
}

/* That is at the deadline, or once all the work that is left waits for the next allocation. */
static void consider_renewal(struct fc_core *core, struct fc_allocation *allocation) {
    struct fc_census census = fc_census_of(core, allocation);
    confirm_deadline(core, allocation, allocation->deadline);
    if (has_work(core) && (core->now >= allocation->deadline || (census.declining && !census.busy)))
        core->wants_renewal = true;
}

void fc_continuing_tick(struct fc_core *core) {
    FC_LIST_EACH (at, &core->allocations) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        if (allocation->stage != FC_ALLOCATION_SUBMITTED)
            continue;
        if (!allocation->ready_at)
            allocation->seconds_queued += core->policy.tick_seconds;
        for (unsigned i = 0; allocation->deadline && i < allocation->workers; i++)
            watch_commands(core, fc_worker_in(core, allocation, i));
        if (core->policy.may_renew && allocation->deadline)
            consider_renewal(core, allocation);
    }
}

/* Commands that may outlast an allocation: their warning before its end, and the early request for
 * the allocation in which they go on. */
#include "launcher/core/inside.h"

#include <math.h>

#define CONFIRM_DEADLINE 15.0 /* seconds before a warning, in case the deadline has been moved */

void fc_continuing_check_plan(struct fc_core *core, const struct fc_plan *plan) {
    core->needs_deadlines |= plan->warning_signal != 0;
    if (core->has_told_of_time_limits || fc_core_is_elastic(core))
        return;
    bool has_allocation = !fc_list_is_empty(&core->allocations);
    if (!has_allocation && (plan->warning_signal || plan->continuations))
        fc_core_notice(core, FARCALL_NOTE,
                       "these workers have no time limit, so --signal and --continue do nothing");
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
    return due > worker->busy_since ? due : (worker->busy_since + deadline) / 2;
}

static void warn_task(struct fc_core *core, struct fc_worker *worker, struct fc_task *task) {
    task->was_warned = worker->has_warned = true;
    task->may_continue = fc_core_is_elastic(core) && task->job->plan.continuations;
    core->actions->signal_task(worker, task->number, (int)task->job->plan.warning_signal);
}

/* The next allocation is expected to wait in the queue for as long as this one did. */
static bool is_time_to_replace(const struct fc_allocation *allocation, double last_moment,
                               double now) {
    double lead = fmin(allocation->seconds_queued, (last_moment - allocation->ready_at) / 2);
    return now >= last_moment - lead;
}

static void watch_command(struct fc_core *core, struct fc_worker *worker, double now) {
    struct fc_allocation *allocation = worker->allocation;
    struct fc_task *task = fc_first_task(worker);
    if (!task || !task->job || worker->state != FC_WORKING || worker->is_ending)
        return;
    const struct fc_plan *plan = &task->job->plan;
    double due = time_of_warning(worker, plan);
    if (task->continued < plan->continuations && is_time_to_replace(allocation, due, now))
        allocation->wants_successor = true;
    if (!plan->warning_signal || task->was_warned)
        return;
    if (now >= due - CONFIRM_DEADLINE && allocation->checked_deadline != allocation->deadline) {
        allocation->checked_deadline = allocation->deadline;
        core->wants_news = true;
    }
    if (now >= due)
        warn_task(core, worker, task);
}

void fc_continuing_tick(struct fc_core *core, double now) {
    for (struct fc_list *at = core->allocations.next; at != &core->allocations; at = at->next) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        if (allocation->stage != FC_ALLOCATION_SUBMITTED)
            continue;
        if (!allocation->ready_at)
            allocation->seconds_queued += core->policy.tick_seconds;
        for (unsigned i = 0; allocation->deadline && i < allocation->workers; i++)
            watch_command(core, fc_worker_in(core, allocation, i), now);
    }
}

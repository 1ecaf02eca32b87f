/* Deciding when a pool has workers enough to begin, and when it will have none. */
#include "launcher/core/inside.h"

/* In seconds. Work begins without stragglers, which join in when they come. */
#define STRAGGLER_PATIENCE 5.0

static void tell_of_loss(struct fc_core *core, const struct fc_worker *worker) {
    fc_core_notice(core, FARCALL_WARNING, "going on without %s",
                   farcall_error_message(worker->cause));
}

void fc_core_open(struct fc_core *core) {
    core->opening.is_open = core->held_may_move = true;
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *worker = core->workers[i];
        bool went_with_allocation =
            fc_core_is_elastic(core) && worker->allocation->stage >= FC_ALLOCATION_LOST;
        if (worker->state == FC_GONE && !went_with_allocation)
            tell_of_loss(core, worker);
    }
    if (core->reported < core->worker_count && !fc_core_is_elastic(core))
        fc_core_notice(core, FARCALL_NOTE, "%zu of %zu workers are still starting",
                       core->worker_count - core->reported, core->worker_count);
}

/* Allocations come one by one from a queue, so none waits for the others. */
static void consider_opening(struct fc_core *core) {
    struct fc_opening *opening = &core->opening;
    bool has_waited = core->reported == core->worker_count || fc_core_is_elastic(core) ||
                      opening->seconds_since_ready >= STRAGGLER_PATIENCE;
    if (opening->is_open || opening->is_reviewing || !opening->any_ready || !has_waited)
        return;
    opening->is_reviewing = core->actions->review_workers(core);
    if (!opening->is_reviewing)
        fc_core_open(core);
}

static void fail_for_lack_of_workers(struct fc_core *core, const struct fc_worker *last) {
    const char *opening = "";
    if (last->has_worked)
        opening = "no workers are left. The last was ";
    else if (core->worker_count > 1)
        opening = "no worker could start. The last was ";
    fc_error_set(&core->failure, farcall_error_status(last->cause), "%s%s", opening,
                 farcall_error_message(last->cause));
}

static void draw_consequences(struct fc_core *core, struct fc_worker *worker) {
    bool is_last = ++core->opening.departures == core->worker_count;
    if (fc_allocation_worker_gone(core, worker) || (worker->is_leaving && !is_last))
        return;
    if (!worker->has_worked && core->policy.needs_every_worker && !core->opening.is_open)
        fc_error_copy(&core->failure, worker->cause);
    else if (is_last)
        fail_for_lack_of_workers(core, worker);
    else if (core->opening.is_open)
        tell_of_loss(core, worker);
}

void fc_opening_advance(struct fc_core *core) {
    for (struct fc_list *link; !core->failure && (link = fc_list_pop_front(&core->departed));)
        draw_consequences(core, FC_CONTAINER_OF(link, struct fc_worker, in_departed));
    if (!core->failure)
        consider_opening(core);
}

void fc_opening_tick(struct fc_core *core) {
    struct fc_opening *opening = &core->opening;
    if (opening->is_open && core->reported == core->worker_count)
        return;
    if (opening->any_ready)
        opening->seconds_since_ready += core->policy.tick_seconds;
    if (opening->any_joined && !fc_core_is_elastic(core))
        opening->seconds_since_join += core->policy.tick_seconds;
    if (opening->seconds_since_join <= core->policy.start_timeout)
        return;
    for (size_t i = 0; i < core->worker_count; i++)
        if (core->workers[i]->state == FC_EXPECTED)
            fc_core_retire_worker(core, core->workers[i], FARCALL_LAUNCH_FAILED,
                                  "it did not connect within --start-timeout of the first worker");
}

/* An allocation's life, from its workers' side: their coming, and what their going means. */
#include "launcher/core/packing.h"

#include <assert.h>

void fc_core_add_allocation(struct fc_core *core, struct fc_allocation *allocation,
                            unsigned first_worker) {
    assert(first_worker < core->worker_count && allocation->id && allocation->queue_reason);
    allocation->first_worker = first_worker;
    allocation->workers = (unsigned)core->worker_count - first_worker;
    for (unsigned i = 0; i < allocation->workers; i++)
        fc_worker_in(core, allocation, i)->allocation = allocation;
    fc_list_push_back(&core->allocations, &allocation->link);
}

void fc_core_end_allocation(struct fc_core *core, struct fc_allocation *allocation,
                            farcall_status status, const char *cause) {
    allocation->stage = FC_ALLOCATION_ENDED;
    for (unsigned i = 0; i < allocation->workers; i++)
        fc_core_retire_worker(core, fc_worker_in(core, allocation, i), status, cause);
    core->actions->give_back(core, allocation);
}

/* One that ran tasks to their end, that the site took away, or that lost its coordinator, says
 * nothing against the next. */
static bool is_excused(const struct fc_core *core, const struct fc_allocation *allocation) {
    for (unsigned i = 0; i < allocation->workers; i++)
        if (fc_worker_in(core, allocation, i)->answers)
            return true;
    return allocation->is_inherited || allocation->has_expired ||
           allocation->news == FC_PREEMPTED ||
           (allocation->ready_at && allocation->news == FC_NODE_LOST);
}

/* The provider will not grant that shape, which says nothing against the pool's usual one. */
static void refuse_shape(struct fc_core *core, struct fc_allocation *allocation, const char *why) {
    fc_core_end_allocation(core, allocation, FARCALL_CANCELLED, why);
    FC_LIST_EACH (at, &core->scheduler.shapes) {
        struct fc_shape *shape = fc_shape_at(at);
        if (!fc_needs_are_same(&shape->needs, &allocation->made_for))
            continue;
        shape->is_denied = true;
        if (shape->is_too_large)
            fc_shape_refuse(core, shape, FARCALL_BAD_INPUT, why);
    }
}

/* That says nothing against the usual ones. If it was never granted, `farcall grow` says why, and
 * its workers do not count as lost. */
static void fail_added(struct fc_core *core, struct fc_allocation *allocation,
                       farcall_status status, const char *why) {
    bool was_taken = *allocation->id || allocation->has_joined;
    if (was_taken)
        fc_core_notice(core, FARCALL_WARNING, "%s", why);
    fc_core_end_allocation(core, allocation, was_taken ? status : FARCALL_CANCELLED, why);
}

void fc_core_fail_allocation(struct fc_core *core, struct fc_allocation *allocation,
                             farcall_status status, const char *what) {
    struct fc_buffer text = {0};
    fc_buffer_add_text(&text, what);
    core->actions->explain_failure(core, allocation, &text, &status);
    if (allocation->made_for.ranks && !allocation->has_started && !allocation->has_joined &&
        status == FARCALL_LAUNCH_FAILED) {
        refuse_shape(core, allocation, fc_buffer_text(&text));
    } else if (allocation->is_added) {
        fail_added(core, allocation, status, fc_buffer_text(&text));
    } else if (fc_core_is_elastic(core)) {
        fc_core_end_allocation(core, allocation, status, fc_buffer_text(&text));
        fc_elastic_note_failure(core, status, fc_buffer_text(&text), is_excused(core, allocation));
    } else {
        fc_error_set(&core->failure, status, "%s", fc_buffer_text(&text));
    }
    fc_buffer_release(&text);
}

bool fc_allocation_worker_gone(struct fc_core *core, struct fc_worker *worker) {
    struct fc_allocation *allocation = worker->allocation;
    if (!allocation)
        return false;
    if (allocation->stage == FC_ALLOCATION_ENDED)
        return true;
    /* The last to go speaks for all. */
    for (unsigned i = 0; i < allocation->workers; i++) {
        const struct fc_worker *other = fc_worker_in(core, allocation, i);
        if (other->state != FC_GONE || fc_list_is_linked(&other->in_departed))
            return false;
    }
    farcall_status status = farcall_error_status(worker->cause);
    if (status == FARCALL_WORKERS_LOST) {
        allocation->stage = FC_ALLOCATION_LOST;
        core->wants_news = true;
        return true;
    }
    if (fc_core_is_elastic(core))
        fc_core_fail_allocation(core, allocation, status, farcall_error_message(worker->cause));
    return fc_core_is_elastic(core);
}

/* The queue has no time-out, but an allocation that has its nodes does. */
static void watch_start(struct fc_core *core, struct fc_allocation *allocation) {
    if (allocation->has_started || allocation->has_joined)
        allocation->seconds_started += core->policy.tick_seconds;
    if (allocation->seconds_started <= core->policy.start_timeout)
        return;
    struct fc_buffer text = {0};
    fc_buffer_printf(&text, "%s %s has run for %g s, but ", core->policy.allocation_noun,
                     allocation->id, core->policy.start_timeout);
    core->actions->explain_silence(core, allocation, &text);
    if (!allocation->has_joined)
        fc_core_fail_allocation(core, allocation, FARCALL_LAUNCH_FAILED, fc_buffer_text(&text));
    for (unsigned i = 0; i < allocation->workers; i++) {
        struct fc_worker *worker = fc_worker_in(core, allocation, i);
        if (worker->state == FC_EXPECTED)
            fc_core_retire_worker(core, worker, FARCALL_LAUNCH_FAILED, fc_buffer_text(&text));
    }
    fc_buffer_release(&text);
}

void fc_allocations_tick(struct fc_core *core) {
    struct fc_list *all = &core->allocations;
    for (struct fc_list *at = all->next; at != all && !core->failure; at = at->next)
        if (fc_allocation_at(at)->stage == FC_ALLOCATION_SUBMITTED &&
            core->reported < core->worker_count)
            watch_start(core, fc_allocation_at(at));
}

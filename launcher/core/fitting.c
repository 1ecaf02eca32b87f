/* Where a job's ranks have room. They go on as few nodes as will do, and the last of those is the
 * one with the least to spare, so that large gaps stay large. */
#include "launcher/core/packing.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

/* The others of its shape wait behind a task that has failed, so it is not choosy for long. */
#define OTHER_HOST_PATIENCE_SECONDS 10.0

void fc_fitting_narrow(const struct fc_inventory *inventory, const struct fc_job *job,
                       struct fc_resources *resources) {
    bool may_use_any = false;
    FC_LIST_EACH (at, &inventory->workers) {
        const struct fc_worker *worker = fc_inventory_worker_at(at);
        if (fc_submitter_may_use(job->submitter, worker))
            may_use_any = true;
        else
            fc_resources_subtract(resources, &worker->share);
    }
    if (!may_use_any)
        *resources = (struct fc_resources){0};
}

static const struct fc_resources *look_at(const struct fc_inventory *inventory, enum fc_view view) {
    if (view == FC_ALL_THERE_IS)
        return &inventory->capacity;
    if (view == FC_WHAT_IS_UNRESERVED && inventory->is_reserved)
        return &inventory->unreserved;
    return &inventory->free;
}

static uint32_t count_room_in(const struct fc_inventory *inventory, const struct fc_job *job,
                              enum fc_view view) {
    struct fc_amount amount = fc_inventory_amount(inventory, &job->plan.needs);
    if (!job->submitter || !job->submitter->chosen)
        return fc_resources_count_room(look_at(inventory, view), amount);
    struct fc_resources allowed = *look_at(inventory, view);
    fc_fitting_narrow(inventory, job, &allowed);
    return fc_resources_count_room(&allowed, amount);
}

static bool has_time_for(const struct fc_worker *worker, const struct fc_job *job,
                         enum fc_view view, double now) {
    const struct fc_allocation *allocation = worker->allocation;
    const struct fc_plan *plan = &job->plan;
    if (!allocation)
        return true;
    if (plan->needs.seconds > 0 && fc_allocation_awaits_deadline(allocation))
        return view == FC_ALL_THERE_IS;
    if (plan->needs.seconds > 0 && allocation->deadline &&
        now + plan->needs.seconds > allocation->deadline)
        return false;
    return fc_worker_can_finish(worker, plan, fc_job_tried_task(job), -1, now);
}

/* A node that is out of reach may yet come back, so it counts among all there is. */
static const struct fc_worker *find_representative(const struct fc_inventory *inventory,
                                                   enum fc_view view) {
    if (inventory->parent || view != FC_ALL_THERE_IS || fc_list_is_empty(&inventory->workers))
        return inventory->parent;
    const struct fc_worker *worker = fc_inventory_worker_at(inventory->workers.next);
    return worker->is_leaving || worker->is_ending ? NULL : worker;
}

static bool is_likely_to_fail(const struct fc_worker *worker, const struct fc_task *tried,
                              double now) {
    if (worker->is_set_aside)
        return true;
    if (!tried || now > tried->failed_at + OTHER_HOST_PATIENCE_SECONDS)
        return false;
    for (unsigned i = 0; i < tried->failed_on_count && i < FC_FAILURES_REMEMBERED; i++)
        if (tried->failed_on[i]->first_on_host == worker->first_on_host)
            return true;
    return false;
}

struct tally {
    uint64_t room, doubtful_room; /* the second is on nodes where it is likely to fail */
};

static struct tally count_rooms(struct fc_core *core, const struct fc_job *job, enum fc_view view,
                                bool takes_doubtful) {
    struct tally tally = {0};
    FC_LIST_EACH (at, &core->packing.inventories) {
        struct fc_inventory *inventory = fc_inventory_at(at);
        const struct fc_worker *worker = find_representative(inventory, view);
        inventory->room = worker ? count_room_in(inventory, job, view) : 0;
        if (!inventory->room)
            continue;
        if (!has_time_for(worker, job, view, core->now)) {
            inventory->room = 0;
        } else if (!takes_doubtful &&
                   is_likely_to_fail(worker, fc_job_tried_task(job), core->now)) {
            tally.doubtful_room += inventory->room;
            inventory->room = 0;
        }
        tally.room += inventory->room;
    }
    return tally;
}

/* Doubtful nodes count only if the others could never hold the job. */
uint64_t fc_fitting_count_room(struct fc_core *core, const struct fc_job *job, enum fc_view view) {
    uint32_t ranks = job->plan.needs.ranks;
    struct tally tally = count_rooms(core, job, view, false);
    if (tally.room >= ranks || !tally.doubtful_room)
        return tally.room;
    bool has_choice = count_rooms(core, job, FC_ALL_THERE_IS, false).room >= ranks;
    return count_rooms(core, job, view, !has_choice).room;
}

static bool is_better_node(const struct fc_inventory *one, const struct fc_inventory *other,
                           uint32_t ranks) {
    if (MIN(one->room, ranks) != MIN(other->room, ranks))
        return one->room > other->room;
    if (one->free.whole_gpus != other->free.whole_gpus)
        return one->free.whole_gpus < other->free.whole_gpus;
    return one->free.core_count < other->free.core_count;
}

static struct fc_inventory *choose_node(const struct fc_core *core, uint32_t ranks) {
    struct fc_inventory *best = NULL;
    FC_LIST_EACH (at, &core->packing.inventories) {
        struct fc_inventory *inventory = fc_inventory_at(at);
        if (inventory->room && (!best || is_better_node(inventory, best, ranks)))
            best = inventory;
    }
    assert(best);
    return best;
}

/* Puts as many more of the placement's ranks on the node as it has room for. */
static void fill_node(struct fc_placement *placement, struct fc_inventory *inventory,
                      enum fc_view view) {
    const struct fc_job *job = placement->job;
    struct fc_amount amount = fc_inventory_amount(inventory, &job->plan.needs);
    struct fc_resources from = *look_at(inventory, view);
    unsigned count = MIN(inventory->room, job->plan.needs.ranks - placement->rank_count);
    fc_fitting_narrow(inventory, job, &from);
    for (unsigned local_rank = 0; local_rank < count; local_rank++) {
        struct fc_rank *rank = &placement->ranks[placement->rank_count++];
        *rank = (struct fc_rank){.placement = placement,
                                 .inventory = inventory,
                                 .local_rank = local_rank,
                                 .local_count = count};
        fc_inventory_take(inventory, amount, &from, &rank->resources);
    }
    inventory->room = 0;
}

bool fc_fitting_place(struct fc_core *core, struct fc_job *job, enum fc_view view) {
    uint32_t ranks = job->plan.needs.ranks;
    assert(view != FC_ALL_THERE_IS);
    if (fc_fitting_count_room(core, job, view) < ranks)
        return false;
    struct fc_placement *placement = malloc(sizeof *placement + ranks * sizeof(struct fc_rank));
    if (!placement)
        return false; /* it is tried again at the next tick */
    *placement = (struct fc_placement){.job = job};
    while (placement->rank_count < ranks)
        fill_node(placement, choose_node(core, ranks - placement->rank_count), view);
    fc_placing_begin(core, placement);
    return true;
}

void fc_fitting_judge(struct fc_core *core, struct fc_shape *shape) {
    if (shape->is_judged)
        return;
    uint64_t room = count_rooms(core, fc_first_job(&shape->jobs), FC_ALL_THERE_IS, true).room;
    if (!shape->is_too_large)
        shape->too_large_since = core->now;
    shape->is_too_large = room < shape->needs.ranks;
    shape->is_judged = true;
}

uint64_t fc_fitting_count_room_when_new(const struct fc_core *core, const struct fc_job *job,
                                        const struct fc_allocation *allocation) {
    const struct fc_plan *plan = &job->plan;
    double life = allocation->deadline - allocation->ready_at;
    uint64_t room = 0;
    if (allocation->deadline && plan->needs.seconds > 0 && plan->needs.seconds > life)
        return 0;
    FC_LIST_EACH (at, &core->packing.inventories) {
        const struct fc_inventory *inventory = fc_inventory_at(at);
        if (inventory->first_worker->allocation == allocation)
            room += fc_resources_count_room(&inventory->when_new,
                                            fc_inventory_amount(inventory, &plan->needs));
    }
    return room;
}

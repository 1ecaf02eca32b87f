/* Small tasks would take each gap as it opens, so a large one would never find room. The first task
 * that cannot start therefore reserves the GPUs, cores and memory that are expected to be free
 * soonest. It keeps them until it starts, there or anywhere else. Other tasks go on with the rest.
 *
 * They may also borrow what is reserved, while a task that is older than the reservation still
 * stands in its way. Borrowers can therefore delay it by one task's length at most, and one that is
 * expected to delay it at all is refused.
 *
 * Expectations may be wrong, so the choice is made again each time that the wait has doubled. */
#include "launcher/core/packing.h"

#include <math.h>
#include <sys/param.h>

/* In seconds. */
#define FIRST_RENEWAL 1.0
#define UNKNOWN_WAIT 1e6

struct obstacle {
    double end; /* as expected */
    const struct fc_resources *resources;
};

/* 0 if nothing is known. */
static double expected_seconds(const struct fc_job *job) {
    if (!job->shape)
        return 0;
    return job->plan.needs.seconds > 0 ? job->plan.needs.seconds : job->shape->seconds;
}

/* A task that is overdue is expected to be overdue for as long again. */
static double expected_end(double began, double seconds, double now) {
    return now + fabs(began + seconds - now);
}

static double end_of_rank(const struct fc_rank *rank, double now) {
    const struct fc_placement *placement = rank->placement;
    if (!placement->job)
        return now;
    return expected_end(placement->began, expected_seconds(placement->job), now);
}

static double end_of_task(const struct fc_worker *worker, double now) {
    return expected_end(worker->busy_since, fmax(fc_first_task(worker)->estimate, 0), now);
}

static size_t list_obstacles(const struct fc_inventory *inventory, double now,
                             struct obstacle obstacles[FC_MOST_NODE_CORES]) {
    const struct fc_list *ranks = &inventory->ranks, *workers = &inventory->workers;
    size_t count = 0;
    FC_LIST_EACH (at, ranks) /* each has a core */
        obstacles[count++] =
            (struct obstacle){end_of_rank(fc_rank_at(at), now), &fc_rank_at(at)->resources};
    FC_LIST_EACH (at, workers) {
        const struct fc_worker *worker = fc_inventory_worker_at(at);
        if (worker->task_count && count < FC_MOST_NODE_CORES)
            obstacles[count++] = (struct obstacle){end_of_task(worker, now), &worker->share};
    }
    return count;
}

static struct obstacle take_earliest(struct obstacle *obstacles, size_t *count) {
    size_t earliest = 0;
    for (size_t i = 1; i < *count; i++)
        if (obstacles[i].end < obstacles[earliest].end)
            earliest = i;
    struct obstacle taken = obstacles[earliest];
    obstacles[earliest] = obstacles[--*count];
    return taken;
}

/* Gives what will be free once so many of the job's ranks have room on the node. Returns the sum of
 * the waits for all that must end first. */
static double foresee_room(const struct fc_inventory *inventory, const struct fc_job *job,
                           uint32_t ranks, double now, struct fc_resources *future) {
    struct fc_amount amount = fc_inventory_amount(inventory, &job->plan.needs);
    struct obstacle obstacles[FC_MOST_NODE_CORES];
    size_t count = list_obstacles(inventory, now, obstacles);
    bool is_narrowed = job->submitter && job->submitter->chosen;
    double wait = 0;
    for (*future = inventory->free;;) {
        if (is_narrowed)
            fc_fitting_narrow(inventory, job, future);
        if (fc_resources_count_room(future, amount) >= ranks)
            return wait;
        if (!count)
            break;
        struct obstacle next = take_earliest(obstacles, &count);
        fc_resources_add(future, next.resources);
        wait += next.end - now;
    }
    *future = inventory->capacity; /* some worker is not ready, or is kept for a plain task */
    fc_fitting_narrow(inventory, job, future);
    return wait + UNKNOWN_WAIT;
}

/* Cores that are busy anyway are reserved first, which leaves the free ones to other tasks. */
static void reserve_on(struct fc_inventory *inventory, const struct fc_job *job, uint32_t ranks,
                       double now) {
    struct fc_amount amount = fc_inventory_amount(inventory, &job->plan.needs);
    struct fc_resources future, busy, *reserved = &inventory->reserved;
    foresee_room(inventory, job, ranks, now, &future);
    busy = future;
    fc_resources_subtract(&busy, &inventory->free);
    *reserved = (struct fc_resources){.memory = ranks * amount.memory};
    for (uint32_t i = 0; i < ranks; i++)
        fc_resources_take_gpus(&future, amount.gpu_parts, reserved);
    fc_resources_take_cores(&future, &busy, ranks * amount.cores, reserved);
    fc_resources_take_cores(&future, &future, ranks * amount.cores - reserved->core_count,
                            reserved);
    inventory->is_reserved = true;
    inventory->room = 0;
}

static bool is_better_node(const struct fc_inventory *one, const struct fc_inventory *other,
                           uint32_t ranks) {
    if (MIN(one->room, ranks) != MIN(other->room, ranks))
        return one->room > other->room;
    return one->wait < other->wait;
}

static void choose_nodes(struct fc_core *core, const struct fc_job *job) {
    const struct fc_list *all = &core->packing.inventories;
    uint32_t left = job->plan.needs.ranks;
    struct fc_resources future;
    FC_LIST_EACH (at, all) {
        struct fc_inventory *inventory = fc_inventory_at(at);
        if (inventory->room)
            inventory->wait =
                foresee_room(inventory, job, MIN(inventory->room, left), core->now, &future);
    }
    while (left) {
        struct fc_inventory *best = fc_inventory_at(all->next);
        FC_LIST_EACH (at, all)
            if (is_better_node(fc_inventory_at(at), best, left))
                best = fc_inventory_at(at);
        uint32_t ranks = MIN(best->room, left);
        reserve_on(best, job, ranks, core->now);
        left -= ranks;
    }
}

static void note_old_obstacle(struct fc_packing *packing, double end) {
    packing->may_lend = true;
    packing->expected_time = fmax(packing->expected_time, end);
}

static void find_old_obstacles(struct fc_core *core, const struct fc_inventory *inventory) {
    struct fc_packing *packing = &core->packing;
    FC_LIST_EACH (at, &inventory->ranks) {
        const struct fc_rank *rank = fc_rank_at(at);
        if (rank->placement->number <= packing->last_old_placement &&
            fc_resources_overlap(&rank->resources, &inventory->reserved))
            note_old_obstacle(packing, end_of_rank(rank, core->now));
    }
    FC_LIST_EACH (at, &inventory->workers) {
        const struct fc_worker *worker = fc_inventory_worker_at(at);
        if (worker->task_count && worker->busy_since <= packing->reserved_since &&
            fc_resources_overlap(&worker->share, &inventory->reserved))
            note_old_obstacle(packing, end_of_task(worker, core->now));
    }
}

/* One that sits out (quarantine.c) waits for a task that may need another of those reserved. */
static bool cannot_be_reserved(const struct fc_worker *worker, const struct fc_job *job) {
    const struct fc_job *own = fc_worker_next_own_job(worker);
    return worker->quarantine.awaited_job || (own && own->turn < job->turn);
}

static bool reserves_too_much(const struct fc_inventory *inventory, const struct fc_job *job) {
    FC_LIST_EACH (at, &inventory->workers) {
        const struct fc_worker *worker = fc_inventory_worker_at(at);
        if (cannot_be_reserved(worker, job) &&
            fc_resources_overlap(&worker->share, &inventory->reserved))
            return true;
    }
    return false;
}

static void set_reserved_apart(struct fc_core *core) {
    core->packing.may_lend = false;
    core->packing.expected_time = core->now;
    FC_LIST_EACH (at, &core->packing.inventories) {
        struct fc_inventory *inventory = fc_inventory_at(at);
        if (!inventory->is_reserved)
            continue;
        if (reserves_too_much(inventory, core->scheduler.reserved_for)) {
            fc_reservation_drop(core);
            return;
        }
        inventory->unreserved = inventory->free;
        fc_resources_subtract(&inventory->unreserved, &inventory->reserved);
        find_old_obstacles(core, inventory);
    }
}

void fc_reservation_drop(struct fc_core *core) {
    const struct fc_list *all = &core->packing.inventories;
    for (struct fc_list *at = all->next; core->packing.has_reservation && at != all; at = at->next)
        fc_inventory_at(at)->is_reserved = false;
    core->packing.has_reservation = false;
    core->scheduler.reserved_for = NULL;
}

static void reserve_anew(struct fc_core *core, struct fc_job *job) {
    struct fc_packing *packing = &core->packing;
    fc_reservation_drop(core);
    if (fc_fitting_count_room(core, job, FC_ALL_THERE_IS) < job->plan.needs.ranks)
        return;
    choose_nodes(core, job);
    packing->has_reservation = true;
    packing->renewal_time = core->now + fmax(core->now - packing->reserved_since, FIRST_RENEWAL);
    core->scheduler.reserved_for = job;
    set_reserved_apart(core);
}

void fc_reservation_make(struct fc_core *core, struct fc_job *job) {
    core->packing.reserved_since = core->now;
    core->packing.last_old_placement = core->packing.last_placement;
    reserve_anew(core, job);
}

void fc_reservation_review(struct fc_core *core) {
    struct fc_job *job = core->scheduler.reserved_for;
    if (!job || !fc_shape_is_waiting(job->shape))
        fc_reservation_drop(core);
    else if (core->now >= core->packing.renewal_time)
        reserve_anew(core, job);
    else
        set_reserved_apart(core);
}

bool fc_reservation_admits(const struct fc_core *core, const struct fc_job *job) {
    const struct fc_job *reserver = core->scheduler.reserved_for;
    if (!reserver || reserver == job)
        return true;
    if (!core->packing.may_lend)
        return false;
    double seconds = expected_seconds(job);
    if (seconds > 0)
        return core->now + seconds <= core->packing.expected_time;
    return job->plan.first_chunk || job->plan.priority >= reserver->plan.priority;
}

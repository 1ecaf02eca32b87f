/* The order in which shaped tasks are tried. Each dispatch goes through them by priority, then by
 * their submitters' shares, and then in turn. A task that has no room is passed over with all of
 * its shape, so the cost depends on the number of shapes and not on that of tasks.
 *
 * Plain jobs have their places in the same order. They claim workers here, and dispatch.c then
 * sends their tasks to all workers that are not lent. */
#include "launcher/core/packing.h"

/* By so many turns may a task come early, to follow one of its own shape. */
#define MOST_TURNS_EARLY 256

/* One dispatch's way through the plain jobs. */
struct plain_jobs {
    const struct fc_job *next; /* or NULL */
    const struct fc_list *queue;
    size_t next_worker;
    bool has_claim; /* on some worker, now or once it is free, so no later task may reserve */
};

static bool goes_before(const struct fc_job *one, const struct fc_job *other) {
    const struct fc_submitter *ones = one->submitter, *others = other->submitter;
    if (one->plan.priority != other->plan.priority)
        return one->plan.priority > other->plan.priority;
    if (ones == others)
        return one->turn < other->turn;
    if (!ones || !others)
        return !ones;
    if (ones->workers_held != others->workers_held)
        return ones->workers_held < others->workers_held;
    return ones->seconds != others->seconds ? ones->seconds < others->seconds
                                            : one->turn < other->turn;
}

static struct plain_jobs find_plain_jobs(const struct fc_scheduler *scheduler) {
    struct plain_jobs plain = {fc_first_job(&scheduler->jobs), &scheduler->jobs, 0, false};
    FC_LIST_EACH (at, &scheduler->submitters) {
        const struct fc_submitter *submitter = fc_submitter_at(at);
        const struct fc_job *job = submitter->is_paused ? NULL : fc_first_job(&submitter->jobs);
        if (job && (!plain.next || goes_before(job, plain.next)))
            plain = (struct plain_jobs){job, &submitter->jobs, 0, false};
    }
    return plain;
}

/* The first of those whose shape is not stuck; or NULL. */
static struct fc_job *find_next_job(const struct fc_scheduler *scheduler) {
    struct fc_job *next = NULL;
    FC_LIST_EACH (at, &scheduler->shapes) {
        struct fc_job *job =
            fc_shape_at(at)->is_stuck ? NULL : fc_first_job(&fc_shape_at(at)->jobs);
        if (job && (!next || goes_before(job, next)))
            next = job;
    }
    return next;
}

static bool is_reserved(const struct fc_worker *worker) {
    return worker->inventory->is_reserved &&
           fc_resources_overlap(&worker->share, &worker->inventory->reserved);
}

static bool is_granted(const struct fc_worker *worker) {
    return fc_resources_overlap(&worker->share, &worker->inventory->granted);
}

static bool could_serve(const struct fc_core *core, const struct fc_worker *worker,
                        const struct fc_job *job) {
    if (!worker->ready || !worker->inventory || worker->has_declined || is_reserved(worker))
        return false;
    return fc_submitter_may_use(job->submitter, worker) &&
           !fc_worker_should_leave(&core->scheduler, worker, job, fc_job_tried_task(job),
                                   core->now);
}

static void claim_worker(const struct fc_worker *worker) {
    fc_resources_subtract(&worker->inventory->free, &worker->share);
    fc_resources_subtract(&worker->inventory->unreserved, &worker->share);
}

/* Fractions that overlap could keep every worker lent for ever, so one is left to drain. */
static void wait_for_worker(const struct fc_core *core, struct plain_jobs *plain) {
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *worker = core->workers[i];
        if (!could_serve(core, worker, plain->next))
            continue;
        plain->has_claim = true;
        if (is_granted(worker)) {
            claim_worker(worker);
            break;
        }
    }
    plain->next = NULL;
}

/* Keeps an idle worker for the next plain job. One that is split can use them all. */
static void serve_plain_job(const struct fc_core *core, struct plain_jobs *plain) {
    const struct fc_job *job = plain->next;
    while (plain->next_worker < core->worker_count) {
        const struct fc_worker *worker = core->workers[plain->next_worker++];
        if (worker->task_count || !could_serve(core, worker, job) || is_granted(worker))
            continue;
        claim_worker(worker);
        plain->has_claim = true;
        if (job->plan.first_chunk)
            return;
        bool is_last = job->in_queue.next == plain->queue;
        plain->next = is_last ? NULL : fc_first_job(&job->in_queue);
        return;
    }
    wait_for_worker(core, plain);
}

static bool is_larger(const struct fc_needs *one, const struct fc_needs *other) {
    uint64_t ones = (uint64_t)one->ranks * one->gpu_parts;
    uint64_t others = (uint64_t)other->ranks * other->gpu_parts;
    if (ones != others)
        return ones > others;
    return (uint64_t)one->ranks * one->cores > (uint64_t)other->ranks * other->cores;
}

static bool may_come_early(const struct fc_job *job, const struct fc_job *first) {
    return job && job->submitter == first->submitter &&
           job->plan.priority == first->plan.priority &&
           job->turn <= first->turn + MOST_TURNS_EARLY &&
           is_larger(&job->plan.needs, &first->plan.needs);
}

static bool try_to_place(struct fc_core *core, struct fc_job *job, bool may_take_reserved) {
    if (fc_job_has_stopping_copy(&core->scheduler, job))
        return false;
    if (!fc_fitting_place(core, job, may_take_reserved ? FC_WHAT_IS_FREE : FC_WHAT_IS_UNRESERVED))
        return false;
    if (core->scheduler.reserved_for == job)
        fc_reservation_drop(core);
    return true;
}

/* Making room for a large task leaves GPUs idle. So the room that one has just left goes to the
 * next of its shape, though a smaller task is first. */
static void hand_room_on(struct fc_core *core, const struct fc_job *plain) {
    struct fc_scheduler *scheduler = &core->scheduler;
    const struct fc_job *first = find_next_job(scheduler);
    const struct fc_job *reserver = scheduler->reserved_for;
    if (!first || (plain && goes_before(plain, first)))
        return;
    FC_LIST_EACH (at, &scheduler->shapes) {
        struct fc_shape *shape = fc_shape_at(at);
        for (; shape->successes && !shape->is_stuck; shape->successes--) {
            struct fc_job *job = fc_first_job(&shape->jobs);
            if (!may_come_early(job, first) || (reserver && !may_come_early(job, reserver)) ||
                !try_to_place(core, job, true))
                break;
        }
    }
}

/* The job that a pool runs in may start over, with all of its time. */
static bool asks_for_renewal(struct fc_core *core, const struct fc_job *job) {
    if (!core->policy.may_renew || fc_list_is_empty(&core->allocations))
        return false;
    const struct fc_allocation *allocation = fc_allocation_at(core->allocations.next);
    bool would_fit = fc_fitting_count_room_when_new(core, job, allocation) >= job->plan.needs.ranks;
    if (!would_fit || !allocation->deadline)
        return false;
    fc_worker_in(core, allocation, 0)->has_declined = true;
    return true;
}

static bool does_any_worker_stay(const struct fc_core *core) {
    for (size_t i = 0; i < core->worker_count; i++)
        if (core->workers[i]->state != FC_GONE && !core->workers[i]->is_ending)
            return true;
    return false;
}

/* A pool that loses all of its workers fails its tasks for that reason. A submitter's choice of
 * workers may be a tick behind. */
static bool is_hopeless(struct fc_core *core, const struct fc_shape *shape) {
    if (fc_core_is_elastic(core) || core->reported < core->worker_count ||
        !does_any_worker_stay(core))
        return false;
    bool has_choice = shape->submitter && shape->submitter->chosen;
    if (has_choice && core->now < shape->too_large_since + 2 * core->policy.tick_seconds)
        return false;
    return !asks_for_renewal(core, fc_first_job(&shape->jobs));
}

static void pass_over(struct fc_core *core, struct fc_job *job, bool may_reserve) {
    struct fc_shape *shape = job->shape;
    shape->is_stuck = true;
    fc_fitting_judge(core, shape);
    if (shape->is_too_large && is_hopeless(core, shape))
        fc_shape_refuse_as_too_large(core, shape);
    else if (!shape->is_too_large && may_reserve && !core->scheduler.reserved_for)
        fc_reservation_make(core, job);
}

/* Only a higher priority takes a reservation away. */
static void make_way_for(struct fc_core *core, const struct fc_job *job) {
    const struct fc_job *reserver = core->scheduler.reserved_for;
    if (reserver && job->plan.priority > reserver->plan.priority &&
        !(job->shape && job->shape->is_too_large))
        fc_reservation_drop(core);
}

static void place_in_order(struct fc_core *core, struct plain_jobs plain) {
    for (struct fc_job *job; (job = find_next_job(&core->scheduler));) {
        if (plain.next && goes_before(plain.next, job)) {
            make_way_for(core, plain.next);
            serve_plain_job(core, &plain);
            continue;
        }
        make_way_for(core, job);
        if (!try_to_place(core, job, fc_reservation_admits(core, job)))
            pass_over(core, job, !plain.has_claim);
    }
}

/* A reserved worker that plain jobs may borrow still takes its tasks one dispatch at a time. */
static void lend_workers(struct fc_core *core, bool may_borrow) {
    for (size_t i = 0; i < core->worker_count; i++) {
        struct fc_worker *worker = core->workers[i];
        if (!worker->inventory || worker->state == FC_GONE)
            continue;
        bool is_borrowed = may_borrow && !worker->task_count && fc_list_is_empty(&worker->own_jobs);
        bool is_lent = is_granted(worker) || (is_reserved(worker) && !is_borrowed);
        if (is_lent == worker->is_lent)
            continue;
        worker->is_lent = is_lent;
        fc_worker_changed(&core->scheduler, worker);
    }
}

static void begin_round(struct fc_core *core) {
    struct fc_list *inventories = &core->packing.inventories, *shapes = &core->scheduler.shapes;
    size_t changes = core->reported + core->gone;
    bool have_workers_changed = changes != core->packing.worker_changes;
    core->packing.worker_changes = changes;
    FC_LIST_EACH (at, inventories)
        fc_inventory_count_free(fc_inventory_at(at));
    FC_LIST_EACH (at, shapes) {
        struct fc_shape *shape = fc_shape_at(at);
        shape->is_stuck = !fc_shape_is_waiting(shape);
        shape->is_judged &= !have_workers_changed;
    }
    if (have_workers_changed)
        core->packing.renewal_time = core->now;
    fc_reservation_review(core);
}

/* The job that has the reservation goes first, even if others have moved ahead of it since. */
static void place_jobs(struct fc_core *core, struct plain_jobs plain) {
    struct fc_scheduler *scheduler = &core->scheduler;
    const struct fc_job *first = find_next_job(scheduler);
    if (first)
        make_way_for(core, first);
    if (plain.next)
        make_way_for(core, plain.next);
    hand_room_on(core, plain.next);
    if (scheduler->reserved_for)
        try_to_place(core, scheduler->reserved_for, true);
    place_in_order(core, plain);
    FC_LIST_EACH (at, &scheduler->shapes)
        fc_shape_at(at)->successes = 0;
}

void fc_packing_advance(struct fc_core *core) {
    struct fc_scheduler *scheduler = &core->scheduler;
    struct fc_packing *packing = &core->packing;
    if (!scheduler->may_place || (fc_list_is_empty(&scheduler->shapes) && !packing->is_active))
        return;
    fc_placing_release(core);
    begin_round(core);
    struct plain_jobs plain = find_plain_jobs(scheduler);
    place_jobs(core, plain);
    fc_placing_start_ready(core);
    lend_workers(core, plain.next && fc_reservation_admits(core, plain.next));
    packing->is_active = packing->has_reservation || !fc_list_is_empty(&packing->starting) ||
                         !fc_list_is_empty(&packing->running);
    scheduler->may_place = false;
}

/* Much that decides where a task may run depends on the time. */
void fc_packing_tick(struct fc_core *core) {
    struct fc_scheduler *scheduler = &core->scheduler;
    fc_scheduler_free_unused_shapes(scheduler);
    FC_LIST_EACH (at, &scheduler->shapes)
        fc_shape_at(at)->is_judged = false;
    fc_slots_tick(core);
    scheduler->may_place = true;
    fc_packing_advance(core);
}

void fc_packing_release(struct fc_core *core) {
    fc_placing_free_all(core);
    fc_scheduler_free_unused_shapes(&core->scheduler);
    fc_inventories_release(&core->packing.inventories);
}

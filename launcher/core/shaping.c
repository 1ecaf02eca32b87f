/* The allocations that an elastic pool asks for on behalf of shaped tasks.
 *
 * Tasks that the pool's usual allocations can hold add to the demand for those. For any other, an
 * allocation is made to measure, with a worker for each rank. If the pool is as large as it may be,
 * idle allocations are given back for that, and after a long wait busy ones too. If one that
 * `farcall grow` has added could hold the task, the new one comes from where that came. */
#include "launcher/core/packing.h"

#include <sys/param.h>

#define CHOICE_PATIENCE_TICKS 3       /* for a submitter's choice to take new workers in */
#define PATIENCE_IN_START_TIMEOUTS 10 /* before running work must make way */

static bool is_alive(const struct fc_allocation *allocation) {
    return allocation->stage < FC_ALLOCATION_LOST;
}

static bool is_added(const struct fc_allocation *allocation) {
    return allocation->is_added;
}

static bool is_usual(const struct fc_allocation *allocation) {
    return !allocation->made_for.ranks && !allocation->is_added;
}

/* One that is lost has no workers to wait for or to give up. */
static struct fc_census count_living(const struct fc_core *core,
                                     const struct fc_allocation *allocation) {
    return is_alive(allocation) ? fc_census_of(core, allocation) : (struct fc_census){0};
}

static bool has_come_whole(const struct fc_core *core, const struct fc_allocation *allocation) {
    for (unsigned i = 0; i < allocation->workers; i++)
        if (!fc_worker_in(core, allocation, i)->has_worked)
            return false;
    return true;
}

/* The largest of the usual allocations, past or present, that shows what they hold; or NULL. */
static const struct fc_allocation *find_sample(const struct fc_core *core) {
    const struct fc_allocation *sample = NULL;
    FC_LIST_EACH (at, &core->allocations) {
        const struct fc_allocation *allocation = fc_allocation_at(at);
        if (is_usual(allocation) && (!sample || allocation->workers >= sample->workers) &&
            has_come_whole(core, allocation))
            sample = allocation;
    }
    return sample;
}

static bool is_any_coming(const struct fc_core *core,
                          bool (*is_of_sort)(const struct fc_allocation *allocation)) {
    FC_LIST_EACH (at, &core->allocations)
        if (is_of_sort(fc_allocation_at(at)) && count_living(core, fc_allocation_at(at)).coming)
            return true;
    return false;
}

/* Whether it has had a GPU if the job needs one, and has a worker that its submitter may use. */
static bool is_of_right_kind(const struct fc_core *core, const struct fc_job *job,
                             const struct fc_allocation *allocation) {
    bool has_gpus = false, may_be_used = false;
    FC_LIST_EACH (at, &core->packing.inventories)
        if (fc_inventory_at(at)->first_worker->allocation == allocation)
            has_gpus |= fc_inventory_at(at)->when_new.gpu_parts > 0;
    for (unsigned i = 0; i < allocation->workers; i++)
        may_be_used |= fc_submitter_may_use(job->submitter, fc_worker_in(core, allocation, i));
    return may_be_used && (has_gpus || !job->plan.needs.gpu_parts);
}

/* An allocation of the right kind for the job, and if so asked with room for it: a usual one, or
 * else the last that was added. NULL if there is none. */
static const struct fc_allocation *find_like(const struct fc_core *core, const struct fc_job *job,
                                             bool needs_room) {
    const struct fc_allocation *like = NULL;
    FC_LIST_EACH (at, &core->allocations) {
        const struct fc_allocation *allocation = fc_allocation_at(at);
        if (allocation->made_for.ranks || !is_of_right_kind(core, job, allocation) ||
            (needs_room && !fc_fitting_count_room_when_new(core, job, allocation)))
            continue;
        if (is_usual(allocation))
            return allocation;
        like = allocation;
    }
    return like;
}

/* The added allocation after which to make one for the shape, or NULL for the usual ones. */
static const struct fc_allocation *find_model(const struct fc_core *core,
                                              const struct fc_shape *shape) {
    const struct fc_job *job = fc_first_job(&shape->jobs);
    const struct fc_allocation *like = find_like(core, job, true);
    if (!like)
        like = find_like(core, job, false);
    return like && like->is_added ? like : NULL;
}

/* The workers of usual allocations that the shape's waiting tasks would fill; 0 if those will not
 * do, or if that is not known. */
static size_t count_usual_demand(const struct fc_core *core, const struct fc_shape *shape) {
    const struct fc_allocation *sample = find_sample(core);
    if (!sample)
        return 0;
    uint64_t room = fc_fitting_count_room_when_new(core, fc_first_job(&shape->jobs), sample);
    uint64_t most_room = room * MAX(core->policy.max_workers / sample->workers, 1);
    if (most_room < shape->needs.ranks)
        return 0;
    uint64_t ranks = shape->needs.ranks * fc_shape_count_waiting(shape, most_room);
    return (ranks + room - 1) / room * sample->workers;
}

/* Returns how many allocations are on their way for the shape. It may refuse the shape. */
static size_t await_allocations(struct fc_core *core, struct fc_shape *shape) {
    size_t count = 0;
    FC_LIST_EACH (at, &core->allocations) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        if (!is_alive(allocation) || !fc_needs_are_same(&allocation->made_for, &shape->needs))
            continue;
        struct fc_census census = count_living(core, allocation);
        if (census.ranks_sent || fc_list_is_empty(&shape->jobs))
            continue;
        uint64_t room =
            fc_fitting_count_room_when_new(core, fc_first_job(&shape->jobs), allocation);
        if (census.coming || !shape->is_too_large) {
            allocation->is_awaited = true;
            count++;
        } else if (!has_come_whole(core, allocation)) {
            fc_core_fail_allocation(core, allocation, FARCALL_WORKERS_LOST,
                                    "not all workers of an allocation for one task have started");
        } else if (room < shape->needs.ranks) {
            fc_shape_refuse_as_too_large(core, shape);
        } else if (shape->submitter && shape->submitter->chosen) {
            /* If its submitter does not come to use this one, it would not use another either. */
            allocation->is_awaited = true;
            count++;
            if (++allocation->ticks_unchosen > CHOICE_PATIENCE_TICKS)
                fc_shape_refuse_as_too_large(core, shape);
        }
    }
    return count;
}

static bool may_give_up(const struct fc_allocation *allocation, struct fc_census census,
                        bool takes_busy) {
    return census.staying && !allocation->is_awaited && (takes_busy || !census.busy);
}

/* How many more workers the pool may have, if it gave up those that it may. */
static long count_possible_room(const struct fc_core *core, bool takes_busy) {
    long room = (long)core->policy.max_workers - fc_core_count_staying(core);
    FC_LIST_EACH (at, &core->allocations) {
        struct fc_census census = count_living(core, fc_allocation_at(at));
        if (may_give_up(fc_allocation_at(at), census, takes_busy))
            room += census.staying;
    }
    return room;
}

/* Those that are busy finish their tasks first. */
static void shrink_to_limit(struct fc_core *core, bool takes_busy) {
    const struct fc_list *all = &core->allocations;
    long excess = (long)fc_core_count_staying(core) - core->policy.max_workers;
    for (struct fc_list *at = all->previous; at != all && excess > 0; at = at->previous) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        struct fc_census census = count_living(core, allocation);
        if (!may_give_up(allocation, census, takes_busy))
            continue;
        excess -= census.staying;
        for (unsigned i = 0; i < allocation->workers; i++)
            fc_worker_in(core, allocation, i)->is_leaving = true;
    }
}

static unsigned count_workers_for(const struct fc_core *core, const struct fc_shape *shape) {
    return MIN(shape->needs.ranks, core->policy.max_workers);
}

static bool request_allocation(struct fc_core *core, struct fc_shape *shape) {
    farcall_error *error = NULL;
    if (core->actions->request_for_needs(core, &shape->needs, count_workers_for(core, shape),
                                         find_model(core, shape), &error)) {
        fc_allocation_at(core->allocations.previous)->is_awaited = true;
        return true;
    }
    fc_shape_refuse(core, shape, FARCALL_BAD_INPUT, farcall_error_message(error));
    farcall_error_free(error);
    return false;
}

static void make_room_and_request(struct fc_core *core, struct fc_shape *shape, bool takes_busy) {
    if (count_possible_room(core, takes_busy) < count_workers_for(core, shape) ||
        !request_allocation(core, shape))
        return;
    shrink_to_limit(core, false);
    shrink_to_limit(core, takes_busy);
}

static bool has_room_for(const struct fc_core *core, unsigned workers) {
    return fc_core_count_staying(core) + workers <= core->policy.max_workers;
}

static void grow_with_backlog(struct fc_core *core, struct fc_shape *shape, size_t coming) {
    size_t wanted = fc_shape_count_waiting(shape, core->policy.max_workers);
    if (shape->seconds_of_backlog <= FC_BACKLOG_PATIENCE || core->elastic.failures ||
        shape->is_denied)
        return;
    while (coming++ < wanted && has_room_for(core, count_workers_for(core, shape)) &&
           request_allocation(core, shape))
        continue;
}

static void provide_for_too_large(struct fc_core *core, struct fc_shape *shape, size_t usual) {
    struct fc_elastic *elastic = &core->elastic;
    double patience = PATIENCE_IN_START_TIMEOUTS * core->policy.start_timeout;
    bool is_overdue = core->now > shape->too_large_since + patience;
    bool may_usual_do = usual || !find_sample(core);
    bool may_need_added = shape->needs.gpu_parts || shape->needs.memory;
    if (may_need_added && is_any_coming(core, is_added))
        return;
    if (!fc_elastic_may_submit(core))
        fc_shape_refuse(core, shape, farcall_error_status(elastic->last_failure),
                        farcall_error_message(elastic->last_failure));
    else if (may_usual_do && !is_overdue && is_any_coming(core, is_usual))
        return;
    else if (usual && !is_overdue && has_room_for(core, core->policy.allocation_workers))
        elastic->shaped_demand += fc_core_count_staying(core); /* as those do not suffice */
    else if (elastic->seconds_to_wait <= 0)
        make_room_and_request(core, shape, is_overdue);
}

static void provide_for(struct fc_core *core, struct fc_shape *shape) {
    size_t usual = count_usual_demand(core, shape);
    core->elastic.shaped_demand += usual;
    shape->seconds_of_backlog += core->policy.tick_seconds;
    if (shape->is_too_large && !shape->allocations_coming)
        provide_for_too_large(core, shape, usual);
    else if (!usual)
        grow_with_backlog(core, shape, shape->allocations_coming);
}

void fc_shaping_tick(struct fc_core *core) {
    struct fc_list *shapes = &core->scheduler.shapes;
    core->elastic.shaped_demand = 0;
    FC_LIST_EACH (at, &core->allocations)
        fc_allocation_at(at)->is_awaited = false;
    FC_LIST_EACH (at, shapes) {
        struct fc_shape *shape = fc_shape_at(at);
        if (fc_list_is_empty(&shape->jobs)) {
            shape->seconds_of_backlog = 0;
            continue;
        }
        fc_fitting_judge(core, shape);
        shape->allocations_coming = await_allocations(core, shape);
    }
    for (struct fc_list *at = shapes->next; at != shapes && !core->failure; at = at->next)
        if (fc_shape_is_waiting(fc_shape_at(at)))
            provide_for(core, fc_shape_at(at));
}

/* Changing the number of a pool's workers on request. One that is to leave finishes its task first,
 * and the workers of an allocation leave together, since a provider takes back no less. */
#include "launcher/core/inside.h"

#include <assert.h>

/* What it costs to give workers back, cheapest first. */
enum loss {
    NOT_STARTED,
    IDLE,
    BUSY
};

/* Workers that can only leave together. */
struct group {
    size_t first, end;
    unsigned staying;
    enum loss loss;
};

static struct group group_of(const struct fc_core *core, size_t id) {
    struct group group = {.first = id, .end = id + 1, .loss = NOT_STARTED};
    if (fc_core_is_elastic(core)) {
        group.first = core->workers[id]->allocation->first_worker;
        group.end = group.first + core->workers[id]->allocation->workers;
    }
    for (size_t i = group.first; i < group.end; i++) {
        const struct fc_worker *worker = core->workers[i];
        group.staying += fc_worker_is_staying(worker);
        if (fc_worker_is_busy(worker))
            group.loss = BUSY;
        else if (fc_worker_has_reported(worker) && group.loss == NOT_STARTED)
            group.loss = IDLE;
    }
    return group;
}

/* Of those that cost the same, the newest go first. */
static void shrink_by(struct fc_core *core, unsigned excess) {
    for (enum loss dearest = NOT_STARTED; dearest <= BUSY; dearest++) {
        for (size_t end = core->worker_count; end && excess;) {
            struct group group = group_of(core, end - 1);
            end = group.first;
            if (group.staying > excess || group.loss > dearest)
                continue;
            excess -= group.staying;
            for (size_t i = group.first; i < group.end; i++)
                core->workers[i]->is_leaving = true;
        }
    }
    fc_scaling_release_leavers(core);
    if (excess)
        fc_core_notice(core, FARCALL_NOTE,
                       "%u more than asked for stay%s, as a %s can only be given back whole",
                       excess, excess == 1 ? "s" : "", core->policy.allocation_noun);
}

unsigned fc_core_count_staying(const struct fc_core *core) {
    unsigned staying = 0;
    for (size_t i = 0; i < core->worker_count; i++)
        staying += fc_worker_is_staying(core->workers[i]);
    return staying;
}

bool fc_core_scale(struct fc_core *core, unsigned workers, farcall_error **error) {
    struct fc_policy *policy = &core->policy;
    unsigned staying = fc_core_count_staying(core);
    assert(workers > 0 && (policy->growth != FC_FIXED_SIZE || workers == staying));
    bool keeps_ceiling =
        policy->keeps_ceiling && policy->max_workers > workers && workers > staying;
    if (!keeps_ceiling)
        policy->max_workers = workers;
    policy->workers = workers;
    if (workers < staying)
        shrink_by(core, staying - workers);
    if (workers <= staying)
        return true;
    core->opening.seconds_since_join = 0;
    core->elastic.failures = 0;
    return core->actions->request_workers(core, workers - staying, error);
}

void fc_scaling_release_leavers(struct fc_core *core) {
    static const char cause[] = "it was given back, for `farcall scale` or for a larger task";
    for (size_t i = 0; i < core->worker_count; i++) {
        struct fc_worker *worker = core->workers[i];
        if (!worker->is_leaving || worker->state == FC_GONE)
            continue;
        fc_scheduler_pause_worker(&core->scheduler, worker);
        if (group_of(core, i).loss == BUSY)
            continue;
        if (fc_core_is_elastic(core))
            fc_core_end_allocation(core, worker->allocation, FARCALL_CANCELLED, cause);
        else
            fc_core_retire_worker(core, worker, FARCALL_CANCELLED, cause);
    }
}

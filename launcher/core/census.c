/* Counting the workers of allocations by what they are doing. */
#include "launcher/core/inside.h"

bool fc_worker_runs_command(const struct fc_worker *worker) {
    return worker->state != FC_GONE && worker->task_count && fc_first_task(worker)->command_key;
}

static bool has_command_in_slot(const struct fc_worker *worker) {
    FC_LIST_EACH (at, &worker->slots)
        if (fc_worker_runs_command(fc_slot_at(at)))
            return true;
    return false;
}

static void count_workers(const struct fc_core *core, const struct fc_allocation *allocation,
                          struct fc_census *census) {
    if (allocation->stage == FC_ALLOCATION_ENDED)
        return;
    for (unsigned i = 0; i < allocation->workers; i++) {
        const struct fc_worker *worker = fc_worker_in(core, allocation, i);
        /* None is replaced until it is known why it went. */
        census->alive += worker->state != FC_GONE || allocation->stage == FC_ALLOCATION_LOST;
        census->staying += fc_worker_is_staying(worker);
        census->replaced += worker->state != FC_GONE && allocation->has_successor;
        census->warned += worker->has_warned;
        census->with_command += fc_worker_runs_command(worker) || has_command_in_slot(worker);
        census->coming += !fc_worker_has_reported(worker);
        census->busy += fc_worker_is_busy(worker);
        census->declining += worker->has_declined;
        census->tasks += worker->last_number + worker->ranks_sent;
        census->ranks_sent += worker->ranks_sent;
        census->answers += worker->answers;
    }
}

struct fc_census fc_census_of(const struct fc_core *core, const struct fc_allocation *allocation) {
    struct fc_census census = {0};
    count_workers(core, allocation, &census);
    return census;
}

struct fc_census fc_census_of_pool(const struct fc_core *core) {
    struct fc_census total = {0};
    FC_LIST_EACH (at, &core->allocations)
        count_workers(core, fc_allocation_at(at), &total);
    return total;
}

/* The part of a pool's status that tells of tasks with needs or ranks. */
#include "launcher/coordinator/server.h"

#include "launcher/core/placement.h"

/* A rank that has only spare cores counts for the worker that started it. */
static bool is_shown_with(const struct fc_rank *rank, const struct fc_worker *worker) {
    if (!rank->placement->job || !rank->placement->has_started)
        return false;
    if (fc_resources_overlap(&worker->share, &rank->resources))
        return true;
    FC_LIST_EACH (at, &rank->inventory->workers)
        if (fc_resources_overlap(&fc_inventory_worker_at(at)->share, &rank->resources))
            return false;
    return rank->slot->parent == worker;
}

static farcall_value *describe_rank(const struct fc_rank *rank, double now) {
    const struct fc_job *job = rank->placement->job;
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "pid", fc_process_of(job));
    fc_put_text(map, "title", fc_submission_of(job)->title);
    fc_put_real(map, "seconds", now - rank->placement->began);
    fc_put_count(map, "rank", fc_rank_number(rank));
    fc_put_real(map, "gpus", (double)rank->resources.gpu_parts / FC_WHOLE_GPU);
    fc_put_count(map, "cpus", rank->resources.core_count);
    return map;
}

farcall_value *fc_describe_ranks_on(const struct fc_worker *worker, double now) {
    farcall_value *list = farcall_value_list();
    if (!worker->inventory || worker->state == FC_GONE)
        return list;
    FC_LIST_EACH (at, &worker->inventory->ranks)
        if (is_shown_with(fc_rank_at(at), worker))
            farcall_value_append(list, describe_rank(fc_rank_at(at), now));
    return list;
}

void fc_put_waiting_for(farcall_value *map, const struct fc_core *core, const struct fc_job *job) {
    struct fc_buffer reason = {0};
    fc_core_explain_wait(core, job, &reason);
    if (reason.size)
        fc_put_text(map, "waiting_for", fc_buffer_text(&reason));
    fc_buffer_release(&reason);
}

static farcall_value *describe_waiting(const struct fc_core *core, const struct fc_job *first,
                                       size_t count) {
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "pid", fc_process_of(first));
    fc_put_text(map, "title", fc_submission_of(first)->title);
    fc_put_count(map, "tasks", count);
    fc_put_waiting_for(map, core, first);
    return map;
}

/* Before the pool has opened, jobs have no shapes yet. Neighbours that are alike count together. */
static void add_held(farcall_value *list, const struct fc_core *core) {
    const struct fc_job *first = NULL;
    size_t count = 0;
    FC_LIST_EACH (at, &core->held) {
        const struct fc_job *job = &fc_submission_at(at)->job;
        if (!job->plan.needs.ranks)
            continue;
        if (first && (job->submitter != first->submitter ||
                      !fc_needs_are_same(&job->plan.needs, &first->plan.needs))) {
            farcall_value_append(list, describe_waiting(core, first, count));
            count = 0;
        }
        if (!count++)
            first = job;
    }
    if (first)
        farcall_value_append(list, describe_waiting(core, first, count));
}

farcall_value *fc_describe_waiting_shapes(const struct fc_core *core) {
    farcall_value *list = farcall_value_list();
    FC_LIST_EACH (link, &core->scheduler.shapes) {
        const struct fc_list *jobs = &fc_shape_at(link)->jobs;
        size_t count = fc_shape_count_waiting(fc_shape_at(link), SIZE_MAX);
        if (count)
            farcall_value_append(list, describe_waiting(core, fc_first_job(jobs), count));
    }
    add_held(list, core);
    return list;
}

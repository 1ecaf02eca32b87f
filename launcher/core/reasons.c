/* Telling the user why a shaped task waits, or why it can never run. */
#include "launcher/core/packing.h"

#include <math.h>
#include <sys/param.h>

/* The most of each thing that any one node has. */
struct most {
    uint32_t gpu_parts, cores;
    uint64_t memory;
    double seconds;
    bool is_any_confined;
};

static struct most find_most(const struct fc_core *core, const struct fc_job *job) {
    struct most most = {0};
    FC_LIST_EACH (at, &core->packing.inventories) {
        const struct fc_inventory *inventory = fc_inventory_at(at);
        const struct fc_allocation *allocation = inventory->first_worker->allocation;
        struct fc_resources usable = inventory->capacity;
        fc_fitting_narrow(inventory, job, &usable);
        if (!usable.core_count)
            continue;
        bool has_limit = allocation && allocation->deadline;
        most.gpu_parts = MAX(most.gpu_parts, usable.gpu_parts);
        most.cores = MAX(most.cores, usable.core_count);
        most.memory = MAX(most.memory, usable.memory);
        most.seconds = fmax(most.seconds, has_limit ? allocation->deadline - core->now : INFINITY);
        most.is_any_confined |= inventory->is_confined;
    }
    return most;
}

static void describe_most(const struct fc_job *job, struct most most, struct fc_buffer *text) {
    fc_buffer_add_text(text, "the most that a node of the pool has is ");
    fc_describe_gpus(most.gpu_parts, text);
    fc_buffer_add_text(text, ", ");
    fc_describe_cores(most.cores, text);
    fc_buffer_add_text(text, " and ");
    fc_describe_memory(most.memory, text);
    if (job->plan.needs.seconds > 0 && isfinite(most.seconds)) {
        fc_buffer_add_text(text, ", with ");
        fc_describe_seconds(most.seconds, text);
        fc_buffer_add_text(text, " left");
    }
    if (job->submitter && job->submitter->chosen)
        fc_buffer_add_text(text, ", of the workers that --device and --workers choose");
    if (most.is_any_confined && job->plan.needs.gpu_parts > most.gpu_parts)
        fc_buffer_add_text(text, ". Each worker there is confined to its own GPUs, so start the "
                                 "pool with --gpus-per-node or a larger --gpus-per-task");
}

void fc_shape_refuse(struct fc_core *core, struct fc_shape *shape, farcall_status status,
                     const char *because) {
    struct fc_buffer needs = {0};
    farcall_error *error = NULL;
    fc_needs_describe(&shape->needs, &needs);
    fc_error_set(&error, status, "the task needs %s, but %s", fc_buffer_text(&needs), because);
    for (struct fc_job *job; (job = fc_first_job(&shape->jobs));)
        fc_scheduler_end_job(&core->scheduler, job, error);
    farcall_error_free(error);
    fc_buffer_release(&needs);
}

void fc_shape_refuse_as_too_large(struct fc_core *core, struct fc_shape *shape) {
    const struct fc_job *job = fc_first_job(&shape->jobs);
    unsigned long long room = fc_fitting_count_room(core, job, FC_ALL_THERE_IS);
    struct fc_buffer because = {0};
    if (room)
        fc_buffer_printf(&because, "there is room for only %llu: ", room);
    describe_most(job, find_most(core, job), &because);
    fc_shape_refuse(core, shape, FARCALL_BAD_INPUT, fc_buffer_text(&because));
    fc_buffer_release(&because);
}

static bool is_any_deadline_awaited(const struct fc_core *core) {
    FC_LIST_EACH (at, &core->allocations) {
        const struct fc_allocation *allocation = fc_allocation_at(at);
        if (allocation->stage == FC_ALLOCATION_SUBMITTED && allocation->ready_at &&
            fc_allocation_awaits_deadline(allocation))
            return true;
    }
    return false;
}

void fc_core_explain_wait(const struct fc_core *core, const struct fc_job *job,
                          struct fc_buffer *text) {
    const struct fc_placement *placement = job->placement;
    if (!job->plan.needs.ranks || (placement && placement->has_started))
        return;
    if (placement) {
        fc_buffer_add_text(text, "its processes to start");
        return;
    }
    if (!job->is_scheduled || job->shape->is_too_large)
        fc_buffer_add_text(text, "workers with ");
    fc_needs_describe(&job->plan.needs, text);
    if (job->plan.needs.seconds > 0 && is_any_deadline_awaited(core))
        fc_buffer_add_text(text, " (the time limit is not known yet)");
    else if (core->scheduler.reserved_for == job)
        fc_buffer_add_text(text, " (reserved, and still in use)");
}

/* A placement's life. It is in the list `starting` until its slots are ready, then in `running`,
 * and in the scheduler's `ended_placements` from its last rank's end until the next dispatch. */
#include "launcher/core/cut.h"
#include "launcher/core/packing.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MOST_FAILED_STARTS = 3
};

static struct fc_placement *placement_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_placement, link);
}

static void grant_rank(struct fc_rank *rank) {
    struct fc_inventory *inventory = rank->inventory;
    uint32_t cores_before = inventory->granted.core_count;
    uint32_t parts_before = inventory->granted.gpu_parts;
    fc_resources_add(&inventory->granted, &rank->resources);
    assert(inventory->granted.core_count == cores_before + rank->resources.core_count);
    assert(inventory->granted.gpu_parts == parts_before + rank->resources.gpu_parts);
    fc_resources_subtract(&inventory->free, &rank->resources);
    if (inventory->is_reserved)
        fc_resources_subtract(&inventory->unreserved, &rank->resources);
    fc_list_push_back(&inventory->ranks, &rank->link);
}

void fc_placing_begin(struct fc_core *core, struct fc_placement *placement) {
    struct fc_job *job = placement->job;
    bool has_slots = true;
    assert(!job->placement && !job->tasks_out);
    job->placement = placement;
    placement->number = ++core->packing.last_placement;
    placement->began = core->now;
    fc_list_remove(&job->in_queue);
    fc_list_push_back(&core->packing.starting, &placement->link);
    for (unsigned i = 0; i < placement->rank_count; i++) {
        struct fc_rank *rank = &placement->ranks[i];
        grant_rank(rank);
        if (!(rank->slot = fc_slots_choose(core, rank))) {
            has_slots = false;
            continue;
        }
        rank->slot->rank = rank;
        rank->slot->parent->slots_in_use++;
        fc_worker_set_holder(rank->slot, job->submitter);
    }
    if (!has_slots)
        fc_scheduler_fail_job(&core->scheduler, job, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
}

static void free_placement(struct fc_core *core, struct fc_placement *placement) {
    assert(!placement->running);
    for (unsigned i = 0; i < placement->rank_count; i++) {
        struct fc_rank *rank = &placement->ranks[i];
        fc_resources_subtract(&rank->inventory->granted, &rank->resources);
        fc_list_remove(&rank->link);
        if (!rank->slot)
            continue;
        rank->slot->rank = NULL;
        rank->slot->parent->slots_in_use--;
        fc_worker_set_holder(rank->slot, NULL);
    }
    if (placement->job) {
        placement->job->placement = NULL;
        fc_job_queue_first(&core->scheduler, placement->job);
    }
    fc_list_remove(&placement->link);
    free(placement->ended_task);
    farcall_error_free(placement->cause);
    free(placement);
}

/* One of its slots that will never take its rank, or NULL. */
static const struct fc_worker *find_lost_slot(const struct fc_placement *placement) {
    for (unsigned i = 0; i < placement->rank_count; i++) {
        const struct fc_worker *slot = placement->ranks[i].slot;
        if (slot->state == FC_GONE || slot->is_ending || !fc_worker_may_have_slots(slot->parent))
            return slot;
    }
    return NULL;
}

static bool can_start_later(struct fc_core *core, struct fc_placement *placement) {
    if (!placement->job)
        return false;
    const struct fc_worker *lost = find_lost_slot(placement);
    bool has_failed = lost && farcall_error_status(lost->cause) == FARCALL_LAUNCH_FAILED;
    if (has_failed && ++placement->job->failed_starts == MOST_FAILED_STARTS)
        fc_scheduler_fail_job(&core->scheduler, placement->job, FARCALL_TASK_FAILED,
                              farcall_error_message(lost->cause));
    return !lost;
}

void fc_placing_release(struct fc_core *core) {
    struct fc_list *ended = &core->scheduler.ended_placements, *starting = &core->packing.starting;
    for (struct fc_list *link; (link = fc_list_pop_front(ended));)
        free_placement(core, placement_at(link));
    for (struct fc_list *at = starting->next, *next; at != starting; at = next) {
        next = at->next;
        if (!can_start_later(core, placement_at(at)))
            free_placement(core, placement_at(at));
    }
}

static bool are_slots_ready(const struct fc_placement *placement) {
    for (unsigned i = 0; i < placement->rank_count; i++) {
        const struct fc_worker *slot = placement->ranks[i].slot;
        if (!slot->ready || slot->state != FC_WORKING || slot->taking_back)
            return false;
    }
    return true;
}

/* Each rank's task is a copy of the job's one, and so knows of all earlier attempts. */
static bool make_tasks(struct fc_job *job, struct fc_list *tasks) {
    struct fc_task_cut cut = {.count = 1, .returned = fc_job_tried_task(job)};
    struct fc_task *first = fc_job_make_task(job, cut);
    if (!first)
        return false;
    first->estimate = -1;
    first->rank = 0;
    first->is_unwanted = false;
    fc_list_push_back(tasks, &first->link);
    for (unsigned rank = 1; rank < job->plan.needs.ranks; rank++) {
        struct fc_task *task = malloc(sizeof *task);
        if (!task)
            return false;
        *task = *first;
        task->link = (struct fc_list){0};
        task->rank = rank;
        fc_list_push_back(tasks, &task->link);
    }
    return true;
}

static void start_ranks(struct fc_core *core, struct fc_placement *placement) {
    struct fc_job *job = placement->job;
    struct fc_list tasks;
    fc_list_init(&tasks);
    if (!make_tasks(job, &tasks)) {
        for (struct fc_list *link; (link = fc_list_pop_front(&tasks));)
            free(fc_task_at(link));
        fc_scheduler_fail_job(&core->scheduler, job, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
        return;
    }
    placement->has_started = true;
    placement->running = placement->rank_count;
    fc_list_push_back(&core->packing.running, &placement->link);
    for (struct fc_list *link; (link = fc_list_pop_front(&tasks));) {
        struct fc_task *task = fc_task_at(link);
        struct fc_worker *slot = placement->ranks[task->rank].slot;
        assert(!slot->task_count);
        fc_slots_note_use(slot, &job->plan);
        slot->parent->ranks_sent++;
        fc_worker_send_task(&core->scheduler, slot, task, core->now);
    }
}

void fc_placing_start_ready(struct fc_core *core) {
    struct fc_list *starting = &core->packing.starting;
    for (struct fc_list *at = starting->next, *next; at != starting; at = next) {
        next = at->next;
        if (placement_at(at)->job && are_slots_ready(placement_at(at)))
            start_ranks(core, placement_at(at));
    }
}

void fc_placing_free_all(struct fc_core *core) {
    assert(fc_list_is_empty(&core->scheduler.all_jobs));
    fc_placing_release(core);
    assert(fc_list_is_empty(&core->packing.starting) && fc_list_is_empty(&core->packing.running));
}

/* Slots are started as ranks need them, and kept for later ones.
 *
 * A call runs within its slot's executor, which may then keep memory on the call's GPUs and can
 * never use others. Such a slot serves only ranks that are granted the same again. It gets a new
 * executor when its GPUs go to another use. */
#include "launcher/core/packing.h"

#include "proto/support/array.h"

static uint64_t gpu_bits(const struct fc_resources *resources) {
    uint64_t bits = 0;
    for (unsigned gpu = 0; gpu < resources->gpu_end; gpu++)
        bits |= (uint64_t)(resources->gpus[gpu] > 0) << gpu;
    return bits;
}

static struct fc_worker *add_slot(struct fc_core *core, struct fc_worker *parent) {
    struct fc_worker **slots =
        fc_grow(core->slots, &core->slot_capacity, core->slot_count + 1, sizeof(void *));
    if (!slots)
        return NULL;
    core->slots = slots;
    struct fc_worker *slot = core->actions->new_worker(core);
    if (!slot)
        return NULL;
    fc_scheduler_add_worker(&core->scheduler, slot, parent->id);
    slot->parent = parent;
    slot->slot_number = core->slot_count;
    slot->first_on_host = parent->first_on_host;
    slot->allocation = parent->allocation;
    slot->facts.host = parent->facts.host;
    slot->facts.node = parent->facts.node;
    fc_list_push_back(&parent->slots, &slot->in_slots);
    slots[core->slot_count++] = slot;
    core->actions->start_slot(slot);
    return slot;
}

static void clear_slot(struct fc_core *core, struct fc_worker *slot) {
    if (slot->state == FC_WORKING) {
        fc_scheduler_pause_worker(&core->scheduler, slot);
        core->actions->tasks.abort(slot, 0, 0);
    }
    slot->kept_gpus = slot->kept_for = slot->kept_parts = 0;
}

/* An interpreter stays warm only while its variables stay the same. */
static uint64_t key_of_call(const struct fc_rank *rank) {
    const struct fc_placement *placement = rank->placement;
    if (placement->job->plan.command_key)
        return 0;
    uint64_t place = (uint64_t)placement->rank_count * FC_MOST_RANKS + fc_rank_number(rank);
    return place * (FC_MOST_NODE_CORES + 1) + rank->resources.core_count;
}

enum rating {
    UNUSABLE,
    STARTING,
    KEPT_FOR_ANOTHER,
    CLEAN,
    KEPT_FOR_THESE_GPUS,
    KEPT_FOR_THIS
};

static enum rating rate_slot(const struct fc_worker *slot, const struct fc_rank *rank,
                             uint64_t gpus) {
    if (slot->rank || slot->is_ending || !fc_worker_may_have_slots(slot->parent))
        return UNUSABLE;
    bool has_same_gpus = slot->kept_gpus == gpus && slot->kept_parts == rank->resources.gpu_parts;
    bool is_command = rank->placement->job->plan.command_key != 0;
    if (slot->kept_gpus && (!has_same_gpus || is_command))
        return UNUSABLE;
    if (!slot->ready)
        return STARTING;
    if (has_same_gpus && slot->kept_for == key_of_call(rank))
        return KEPT_FOR_THIS;
    if (slot->kept_gpus)
        return KEPT_FOR_THESE_GPUS;
    return slot->kept_for ? KEPT_FOR_ANOTHER : CLEAN;
}

struct fc_worker *fc_slots_choose(struct fc_core *core, const struct fc_rank *rank) {
    uint64_t gpus = gpu_bits(&rank->resources);
    struct fc_worker *best = NULL;
    enum rating best_rating = UNUSABLE;
    FC_LIST_EACH (link, &rank->inventory->workers) {
        FC_LIST_EACH (at, &fc_inventory_worker_at(link)->slots) {
            struct fc_worker *slot = fc_slot_at(at);
            if (!slot->rank && slot->kept_gpus & gpus && rate_slot(slot, rank, gpus) == UNUSABLE)
                clear_slot(core, slot);
            enum rating rating = rate_slot(slot, rank, gpus);
            if (rating > best_rating) {
                best = slot;
                best_rating = rating;
            }
        }
    }
    return best ? best : add_slot(core, rank->inventory->parent);
}

void fc_slots_note_use(struct fc_worker *slot, const struct fc_plan *plan) {
    if (plan->command_key)
        return;
    slot->kept_gpus = gpu_bits(&slot->rank->resources);
    slot->kept_parts = slot->rank->resources.gpu_parts;
    slot->kept_for = key_of_call(slot->rank);
}

static bool is_in_plain_use(const struct fc_inventory *inventory, uint64_t gpus) {
    FC_LIST_EACH (at, &inventory->workers) {
        const struct fc_worker *worker = fc_inventory_worker_at(at);
        if (worker->task_count && gpu_bits(&worker->share) & gpus)
            return true;
    }
    return false;
}

void fc_slots_tick(struct fc_core *core) {
    for (size_t i = 0; i < core->slot_count; i++) {
        struct fc_worker *slot = core->slots[i];
        if (slot->kept_gpus && !slot->rank &&
            is_in_plain_use(slot->parent->inventory, slot->kept_gpus))
            clear_slot(core, slot);
    }
}

/* Some of one node's GPUs, cores and memory, as a value that can be added and subtracted. GPUs and
 * cores are known by their places in the node's inventory. All zero is nothing. */
#ifndef FC_CORE_RESOURCES_H
#define FC_CORE_RESOURCES_H

#include "launcher/core/needs.h"

enum {
    FC_MOST_NODE_GPUS = 64,
    FC_MOST_NODE_CORES = 1024
};

struct fc_resources {
    /* These follow from the arrays, and let most nodes be passed over at a glance. */
    uint32_t core_count, whole_gpus, gpu_parts;
    uint32_t gpu_end; /* no GPU from this place on has any parts */

    uint64_t memory;
    uint64_t cores[FC_MOST_NODE_CORES / 64]; /* a bit for each */
    uint16_t gpus[FC_MOST_NODE_GPUS];        /* the parts of each */
};

/* What one rank takes, before it is said which GPUs and cores those are. It has a core at least. */
struct fc_amount {
    uint32_t gpu_parts, cores;
    uint64_t memory;
};

static inline bool fc_resources_have_core(const struct fc_resources *resources, unsigned core) {
    return resources->cores[core / 64] >> core % 64 & 1;
}

void fc_resources_add_core(struct fc_resources *resources, unsigned core);
void fc_resources_add_gpu(struct fc_resources *resources, unsigned gpu, unsigned parts);
void fc_resources_drop_gpus(struct fc_resources *resources);

/* No GPU comes to more than a whole one, and nothing to less than none. */
void fc_resources_add(struct fc_resources *resources, const struct fc_resources *more);
void fc_resources_subtract(struct fc_resources *resources, const struct fc_resources *less);

/* Whether they have a core in common, or parts of the same GPU. */
bool fc_resources_overlap(const struct fc_resources *one, const struct fc_resources *other);

/* How many ranks of this amount they hold. */
uint32_t fc_resources_count_room(const struct fc_resources *resources, struct fc_amount amount);

/* These move an amount's GPUs, or up to `count` cores that are also in `among`, to `taken`. A
 * fraction comes from the fullest GPU that has room, which leaves whole ones whole. */
void fc_resources_take_gpus(struct fc_resources *from, uint32_t parts, struct fc_resources *taken);
void fc_resources_take_cores(struct fc_resources *from, const struct fc_resources *among,
                             uint32_t count, struct fc_resources *taken);

#endif

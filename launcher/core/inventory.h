/* What one allocation has of one node, put together from what its workers say.
 *
 * Each worker has a share, which is what its plain tasks use. What belongs to no share is spare.
 * Ranks are granted GPUs and cores from both, and a worker takes no task while any of its share is
 * lent so. The share of a worker that has gone is used no more.
 *
 * Where each worker is confined to its own GPUs, no process could use those of two. Each then has
 * an inventory of its own. An inventory lives as long as the core. */
#ifndef FC_CORE_INVENTORY_H
#define FC_CORE_INVENTORY_H

#include "launcher/core/worker.h"

#define FC_GPU_NAME_BYTES 96

struct fc_inventory {
    /* Each dispatch that has shaped tasks to place brings these up to date. */
    struct fc_worker *parent; /* which starts its slots; NULL if it takes no new ranks */
    uint32_t room;            /* for ranks of the task that is being placed */
    double wait;              /* expected, for the task that is making a reservation */
    bool is_reserved;
    struct fc_resources free;
    struct fc_resources unreserved; /* of the free, while it is reserved */

    struct fc_list link;
    struct fc_list workers; /* that have not gone */
    struct fc_list ranks;   /* that have been granted something here */
    const struct fc_worker *first_worker;
    struct fc_amount worker_amount; /* the first worker's share */
    bool is_confined;
    struct fc_resources capacity, spare, granted, reserved;
    struct fc_resources when_new; /* the capacity when the last worker had come */
    struct fc_resources owned;    /* all that has ever been in a share */

    unsigned gpu_count, core_count, core_id_count;
    struct fc_inventory_gpu {
        char name[FC_GPU_NAME_BYTES]; /* as CUDA_VISIBLE_DEVICES has it there */
        char uuid[FC_GPU_NAME_BYTES]; /* or empty */
    } * gpus;
    uint16_t *core_ids; /* the system's numbers, for those of the first cores that have one */
};

static inline struct fc_inventory *fc_inventory_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_inventory, link);
}

static inline struct fc_worker *fc_inventory_worker_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_worker, in_inventory);
}

/* For a worker whose executor has become ready. Without memory, it just has no inventory. */
void fc_inventories_take_worker(struct fc_list *inventories, struct fc_worker *worker);
void fc_inventory_remove_worker(struct fc_worker *worker);
void fc_inventories_release(struct fc_list *inventories);

/* Brings the first fields up to date, but for the reservation. */
void fc_inventory_count_free(struct fc_inventory *inventory);

/* What a rank with these needs takes on this node. */
struct fc_amount fc_inventory_amount(const struct fc_inventory *inventory,
                                     const struct fc_needs *needs);

/* Moves one rank's amount from `from`, which has room for it, to `taken`. */
void fc_inventory_take(const struct fc_inventory *inventory, struct fc_amount amount,
                       struct fc_resources *from, struct fc_resources *taken);

/* These add names and numbers between commas. The second adds nothing if it is not known which of
 * the node's cores are the allocation's. */
void fc_inventory_name_gpus(const struct fc_inventory *inventory,
                            const struct fc_resources *resources, struct fc_buffer *text);
void fc_inventory_name_cores(const struct fc_inventory *inventory,
                             const struct fc_resources *resources, struct fc_buffer *text);

#endif

#include "launcher/core/inventory.h"

#include "launcher/core/load.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* Copies the first name of a list, and moves past it. False at the list's end. */
static bool read_name(const char **list, char name[FC_GPU_NAME_BYTES]) {
    if (!*list || !**list)
        return false;
    size_t length = strcspn(*list, ",");
    snprintf(name, FC_GPU_NAME_BYTES, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    return true;
}

/* The count of GPUs if there is none of that name. */
static unsigned find_gpu(const struct fc_inventory *inventory, const char *name) {
    unsigned gpu = 0;
    while (gpu < inventory->gpu_count && strcmp(inventory->gpus[gpu].name, name) != 0)
        gpu++;
    return gpu;
}

static struct fc_inventory_gpu *find_workers_gpu(const struct fc_inventory *inventory,
                                                 const struct fc_worker *worker) {
    const char *own = worker->facts.own_gpus;
    char name[FC_GPU_NAME_BYTES];
    if (!worker->facts.gpu_uuid || !read_name(&own, name))
        return NULL;
    unsigned gpu = find_gpu(inventory, name);
    return gpu < inventory->gpu_count ? &inventory->gpus[gpu] : NULL;
}

/* Workers that are confined to their GPUs each count them from 0. */
static bool names_other_gpu(const struct fc_inventory *inventory, const struct fc_worker *worker) {
    const struct fc_inventory_gpu *gpu = find_workers_gpu(inventory, worker);
    return gpu && *gpu->uuid &&
           strncmp(gpu->uuid, worker->facts.gpu_uuid, sizeof gpu->uuid - 1) != 0;
}

static bool is_on_node(const struct fc_inventory *inventory, const struct fc_worker *worker) {
    return inventory->first_worker->allocation == worker->allocation &&
           inventory->first_worker->first_on_host == worker->first_on_host;
}

static void count_capacity(struct fc_inventory *inventory) {
    const struct fc_worker_facts *facts = &inventory->first_worker->facts;
    struct fc_resources *capacity = &inventory->capacity;
    *capacity = (struct fc_resources){0};
    if (fc_list_is_empty(&inventory->workers))
        return;
    FC_LIST_EACH (at, &inventory->workers)
        fc_resources_add(capacity, &fc_inventory_worker_at(at)->share);
    capacity->memory = facts->node_memory;
    if (!inventory->is_confined) {
        fc_resources_add(capacity, &inventory->spare);
        return;
    }
    /* The node's other inventories have the rest. */
    if (facts->node_cores > capacity->core_count)
        capacity->memory = facts->node_memory / facts->node_cores * capacity->core_count;
    for (unsigned gpu = 0; gpu < inventory->gpu_count; gpu++)
        fc_resources_add_gpu(capacity, gpu, inventory->spare.gpus[gpu]);
}

static struct fc_inventory *find_or_add_inventory(struct fc_list *inventories,
                                                  const struct fc_worker *worker) {
    bool is_confined = false;
    FC_LIST_EACH (at, inventories) {
        struct fc_inventory *inventory = fc_inventory_at(at);
        if (!is_on_node(inventory, worker))
            continue;
        if (!names_other_gpu(inventory, worker))
            return inventory;
        inventory->is_confined = is_confined = true;
        count_capacity(inventory);
        inventory->when_new = inventory->capacity;
    }
    struct fc_inventory *inventory = calloc(1, sizeof *inventory);
    if (!inventory)
        return NULL;
    inventory->first_worker = worker;
    inventory->is_confined = is_confined;
    fc_list_init(&inventory->workers);
    fc_list_init(&inventory->ranks);
    fc_list_push_back(inventories, &inventory->link);
    return inventory;
}

/* Adds the GPUs of this list to `resources`, and to the inventory if they are new. */
static void add_gpus(struct fc_inventory *inventory, const char *list,
                     struct fc_resources *resources) {
    for (struct fc_inventory_gpu named = {0}; read_name(&list, named.name);) {
        unsigned gpu = find_gpu(inventory, named.name);
        if (gpu == inventory->gpu_count) {
            struct fc_inventory_gpu *gpus =
                gpu < FC_MOST_NODE_GPUS ? reallocarray(inventory->gpus, gpu + 1, sizeof *gpus)
                                        : NULL;
            if (!gpus)
                return;
            inventory->gpus = gpus;
            gpus[inventory->gpu_count++] = named;
        }
        fc_resources_add_gpu(resources, gpu, FC_WHOLE_GPU);
    }
}

/* Gives the worker's cores their places, and adds those to `resources`. A worker that may run on
 * more cores than were granted does not say which those are. */
static void add_core_ids(struct fc_inventory *inventory, const struct fc_worker_facts *facts,
                         struct fc_resources *resources) {
    if (!facts->core_id_count || facts->core_id_count > inventory->core_count)
        return;
    uint16_t *ids = reallocarray(inventory->core_ids, inventory->core_count, sizeof *ids);
    if (!ids)
        return;
    inventory->core_ids = ids;
    for (size_t i = 0; i < facts->core_id_count; i++) {
        unsigned core = 0;
        while (core < inventory->core_id_count && ids[core] != facts->core_ids[i])
            core++;
        if (core == inventory->core_count)
            return;
        if (core == inventory->core_id_count)
            ids[inventory->core_id_count++] = facts->core_ids[i];
        fc_resources_add_core(resources, core);
    }
}

/* Workers that have more threads than the node has cores were asked for so, and make it larger. */
static void share_out_cores(struct fc_inventory *inventory, struct fc_worker *worker) {
    struct fc_resources unowned = {0}, its_own = {0}, *share = &worker->share;
    uint32_t threads = MAX(worker->facts.threads, 1), wanted = threads;
    FC_LIST_EACH (at, &inventory->workers)
        wanted += fc_inventory_worker_at(at)->share.core_count;
    wanted = MAX(wanted, worker->facts.node_cores);
    while (inventory->core_count < MIN(wanted, FC_MOST_NODE_CORES))
        fc_resources_add_core(&inventory->spare, inventory->core_count++);
    for (unsigned core = 0; core < inventory->core_count; core++)
        fc_resources_add_core(&unowned, core);
    FC_LIST_EACH (at, &inventory->workers)
        fc_resources_subtract(&unowned, &fc_inventory_worker_at(at)->share);
    add_core_ids(inventory, &worker->facts, &its_own);
    fc_resources_take_cores(&unowned, &its_own, threads, share);
    fc_resources_take_cores(&unowned, &unowned, threads - share->core_count, share);
}

static void add_worker(struct fc_inventory *inventory, struct fc_worker *worker) {
    share_out_cores(inventory, worker);
    if (worker->facts.gpu_uuid) {
        add_gpus(inventory, worker->facts.visible_gpus, &inventory->spare);
        add_gpus(inventory, worker->facts.own_gpus, &worker->share);
    }
    struct fc_inventory_gpu *gpu = find_workers_gpu(inventory, worker);
    if (gpu)
        snprintf(gpu->uuid, sizeof gpu->uuid, "%s", worker->facts.gpu_uuid);
    fc_resources_add(&inventory->owned, &worker->share);
    fc_resources_subtract(&inventory->spare, &inventory->owned);
    worker->inventory = inventory;
    fc_list_push_back(&inventory->workers, &worker->in_inventory);
    if (worker == inventory->first_worker)
        inventory->worker_amount =
            (struct fc_amount){worker->share.gpu_parts, worker->share.core_count, 0};
    count_capacity(inventory);
    inventory->when_new = inventory->capacity;
}

void fc_inventories_take_worker(struct fc_list *inventories, struct fc_worker *worker) {
    assert(!worker->parent);
    if (!worker->inventory) {
        struct fc_inventory *inventory = find_or_add_inventory(inventories, worker);
        if (!inventory)
            return;
        add_worker(inventory, worker);
    }
    if (!worker->facts.gpu_uuid) /* it may have had one that failed */
        fc_resources_drop_gpus(&worker->share);
    count_capacity(worker->inventory);
}

void fc_inventory_remove_worker(struct fc_worker *worker) {
    if (!fc_list_is_linked(&worker->in_inventory))
        return;
    fc_list_remove(&worker->in_inventory);
    count_capacity(worker->inventory);
}

void fc_inventories_release(struct fc_list *inventories) {
    for (struct fc_list *link; (link = fc_list_pop_front(inventories));) {
        struct fc_inventory *inventory = fc_inventory_at(link);
        free(inventory->gpus);
        free(inventory->core_ids);
        free(inventory);
    }
}

/* A job that only this worker may run goes before new ranks, but not before an older reservation.
 */
static bool keeps_share(const struct fc_inventory *inventory, const struct fc_worker *worker) {
    if (!worker->ready || worker->task_count)
        return true;
    if (!fc_worker_next_own_job(worker))
        return false;
    return !inventory->is_reserved || !fc_resources_overlap(&worker->share, &inventory->reserved);
}

void fc_inventory_count_free(struct fc_inventory *inventory) {
    inventory->parent = NULL;
    inventory->free = inventory->capacity;
    fc_resources_subtract(&inventory->free, &inventory->granted);
    FC_LIST_EACH (at, &inventory->workers) {
        struct fc_worker *worker = fc_inventory_worker_at(at);
        if (!inventory->parent && fc_worker_may_have_slots(worker))
            inventory->parent = worker;
        if (keeps_share(inventory, worker))
            fc_resources_subtract(&inventory->free, &worker->share);
    }
}

struct fc_amount fc_inventory_amount(const struct fc_inventory *inventory,
                                     const struct fc_needs *needs) {
    if (needs->cores)
        return (struct fc_amount){needs->gpu_parts, needs->cores, needs->memory};
    struct fc_amount amount = inventory->worker_amount;
    amount.memory = needs->memory;
    if (needs->ranks == 1)
        return amount;

    /* A worker may have several GPUs, and one that has none often has all of its node. */
    uint32_t gpus = amount.gpu_parts / FC_WHOLE_GPU;
    amount.cores = gpus ? MAX(amount.cores / gpus, 1) : 1;
    amount.gpu_parts = gpus ? FC_WHOLE_GPU : 0;
    return amount;
}

/* Cores come first from workers that the rank's GPUs keep idle anyway, and then from the spare. */
void fc_inventory_take(const struct fc_inventory *inventory, struct fc_amount amount,
                       struct fc_resources *from, struct fc_resources *taken) {
    assert(fc_resources_count_room(from, amount) > 0);
    *taken = (struct fc_resources){.memory = amount.memory};
    from->memory -= amount.memory;
    fc_resources_take_gpus(from, amount.gpu_parts, taken);
    const struct fc_list *workers = &inventory->workers;
    for (struct fc_list *at = workers->next; amount.gpu_parts && at != workers; at = at->next) {
        const struct fc_resources *share = &fc_inventory_worker_at(at)->share;
        if (taken->core_count < amount.cores && fc_resources_overlap(share, taken))
            fc_resources_take_cores(from, share, amount.cores - taken->core_count, taken);
    }
    fc_resources_take_cores(from, &inventory->spare, amount.cores - taken->core_count, taken);
    fc_resources_take_cores(from, from, amount.cores - taken->core_count, taken);
    assert(taken->core_count == amount.cores && taken->gpu_parts == amount.gpu_parts);
}

static void add_separator(struct fc_buffer *text, size_t list_start) {
    if (text->size > list_start)
        fc_buffer_add_text(text, ",");
}

void fc_inventory_name_gpus(const struct fc_inventory *inventory,
                            const struct fc_resources *resources, struct fc_buffer *text) {
    size_t start = text->size;
    for (unsigned gpu = 0; gpu < inventory->gpu_count; gpu++) {
        if (!resources->gpus[gpu])
            continue;
        add_separator(text, start);
        fc_buffer_add_text(text, inventory->gpus[gpu].name);
    }
}

/* A node may count more cores than the system shows, and those then double up. */
void fc_inventory_name_cores(const struct fc_inventory *inventory,
                             const struct fc_resources *resources, struct fc_buffer *text) {
    size_t start = text->size;
    if (!inventory->core_id_count || inventory->is_confined)
        return;
    for (unsigned core = 0; core < inventory->core_count; core++) {
        if (!fc_resources_have_core(resources, core))
            continue;
        add_separator(text, start);
        fc_buffer_printf(text, "%u", inventory->core_ids[core % inventory->core_id_count]);
    }
}

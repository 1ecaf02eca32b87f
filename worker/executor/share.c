#include "worker/executor/share.h"

#include "worker/providers/memory.h"

#include <sched.h>

static void add_name(struct fc_buffer *names, const char *list, unsigned place) {
    if (names->size)
        fc_buffer_add_text(names, ",");
    if (!list) {
        fc_buffer_printf(names, "%u", place);
        return;
    }
    for (; place; place--)
        list = strchr(list, ',') + 1;
    list += strspn(list, " ");
    fc_buffer_add(names, list, strcspn(list, ", "));
}

/* Among how many the visible GPUs are dealt out; 0 if the worker has only one of them. Workers that
 * share a GPU count as one. */
static unsigned count_owners(const farcall_value *settings, const struct fc_place *place,
                             unsigned visible) {
    uint64_t sharing = fc_get_count(settings, "workers_per_gpu");
    if (fc_get_count(settings, "own_gpu"))
        return visible == fc_get_count(settings, "gpus_per_worker") ? 1 : 0;
    if (!fc_get_count(settings, "deals_gpus") || !sharing)
        return 0;
    return (unsigned)((place->local_size + sharing - 1) / sharing);
}

void fc_gpu_share_find(struct fc_gpu_share *share, const farcall_value *settings,
                       const struct fc_place *place, const char *list, unsigned count,
                       unsigned own_place) {
    if (!list && place->has_granted_gpus) /* so the others may be another job's */
        count = 0;
    for (unsigned i = 0; i < count; i++)
        add_name(&share->visible, list, i);
    unsigned owners = count_owners(settings, place, count);
    share->own_count = owners && count > owners ? count / owners : 1;
    add_name(&share->own, list, own_place);
    for (unsigned i = 1; owners && i < share->own_count; i++)
        add_name(&share->own, list, (own_place + i * owners) % (share->own_count * owners));
}

static farcall_value *list_allowed_cores(void) {
    uint16_t ids[CPU_SETSIZE];
    uint64_t count = 0;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        CPU_ZERO(&allowed);
    for (unsigned id = 0; id < CPU_SETSIZE; id++)
        if (CPU_ISSET(id, &allowed))
            ids[count++] = (uint16_t)id;
    return fc_vector_new(FARCALL_U16, count, ids);
}

/* A job that srun has asked for does not tell its tasks, but the coordinator knows what it asked.
 */
static uint64_t count_memory(const farcall_value *settings, const struct fc_place *place) {
    uint64_t asked = fc_get_count(settings, "node_memory");
    if (place->granted_memory)
        return place->granted_memory;
    if (!asked)
        asked = fc_get_count(settings, "cpu_memory") * place->granted_cpus;
    return asked ? asked : fc_guess_memory(place->granted_cpus);
}

farcall_value *fc_share_describe(const struct fc_gpu_share *gpus, const farcall_value *settings,
                                 const struct fc_place *place) {
    bool is_everybodys = fc_get_count(settings, "thread_cap") > 0; /* a login node */
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "own_gpus", fc_buffer_text(&gpus->own));
    fc_put_text(map, "visible_gpus", fc_buffer_text(&gpus->visible));
    if (!is_everybodys)
        farcall_value_put(map, "core_ids", list_allowed_cores());
    fc_put_count(map, "node_cores", is_everybodys ? 0 : place->node_cpus);
    fc_put_count(map, "node_memory", count_memory(settings, place));
    return map;
}

#include "launcher/core/resources.h"

#include <assert.h>
#include <sys/param.h>

enum {
    CORE_WORDS = FC_MOST_NODE_CORES / 64
};

static void set_gpu(struct fc_resources *resources, unsigned gpu, unsigned parts) {
    assert(gpu < FC_MOST_NODE_GPUS && parts <= FC_WHOLE_GPU);
    resources->whole_gpus -= resources->gpus[gpu] == FC_WHOLE_GPU;
    resources->gpu_parts -= resources->gpus[gpu];
    resources->gpus[gpu] = (uint16_t)parts;
    resources->whole_gpus += parts == FC_WHOLE_GPU;
    resources->gpu_parts += parts;
    resources->gpu_end = MAX(resources->gpu_end, gpu + 1);
}

static void add_cores(struct fc_resources *resources, unsigned word, uint64_t bits) {
    bits &= ~resources->cores[word];
    if (!bits)
        return;
    resources->cores[word] |= bits;
    resources->core_count += (uint32_t)__builtin_popcountll(bits);
}

static void remove_cores(struct fc_resources *resources, unsigned word, uint64_t bits) {
    bits &= resources->cores[word];
    if (!bits)
        return;
    resources->cores[word] &= ~bits;
    resources->core_count -= (uint32_t)__builtin_popcountll(bits);
}

void fc_resources_add_core(struct fc_resources *resources, unsigned core) {
    assert(core < FC_MOST_NODE_CORES);
    add_cores(resources, core / 64, UINT64_C(1) << core % 64);
}

void fc_resources_add_gpu(struct fc_resources *resources, unsigned gpu, unsigned parts) {
    set_gpu(resources, gpu, MIN(resources->gpus[gpu] + parts, FC_WHOLE_GPU));
}

void fc_resources_drop_gpus(struct fc_resources *resources) {
    for (unsigned gpu = 0; gpu < resources->gpu_end; gpu++)
        set_gpu(resources, gpu, 0);
}

void fc_resources_add(struct fc_resources *resources, const struct fc_resources *more) {
    resources->memory += more->memory;
    for (unsigned word = 0; more->core_count && word < CORE_WORDS; word++)
        add_cores(resources, word, more->cores[word]);
    for (unsigned gpu = 0; gpu < more->gpu_end; gpu++)
        fc_resources_add_gpu(resources, gpu, more->gpus[gpu]);
}

void fc_resources_subtract(struct fc_resources *resources, const struct fc_resources *less) {
    resources->memory -= MIN(resources->memory, less->memory);
    for (unsigned word = 0; less->core_count && word < CORE_WORDS; word++)
        remove_cores(resources, word, less->cores[word]);
    for (unsigned gpu = 0; gpu < less->gpu_end; gpu++)
        set_gpu(resources, gpu, resources->gpus[gpu] - MIN(resources->gpus[gpu], less->gpus[gpu]));
}

bool fc_resources_overlap(const struct fc_resources *one, const struct fc_resources *other) {
    for (unsigned gpu = 0; gpu < one->gpu_end; gpu++)
        if (one->gpus[gpu] && other->gpus[gpu])
            return true;
    for (unsigned word = 0; other->core_count && word < CORE_WORDS; word++)
        if (one->cores[word] & other->cores[word])
            return true;
    return false;
}

static uint32_t count_gpu_room(const struct fc_resources *resources, uint32_t parts) {
    if (parts >= FC_WHOLE_GPU)
        return resources->whole_gpus / (parts / FC_WHOLE_GPU);
    uint32_t room = 0;
    for (unsigned gpu = 0; gpu < resources->gpu_end; gpu++)
        room += resources->gpus[gpu] / parts;
    return room;
}

uint32_t fc_resources_count_room(const struct fc_resources *resources, struct fc_amount amount) {
    assert(amount.cores > 0);
    if (resources->core_count < amount.cores || resources->gpu_parts < amount.gpu_parts)
        return 0;
    uint32_t room = resources->core_count / amount.cores;
    if (amount.memory)
        room = (uint32_t)MIN(room, resources->memory / amount.memory);
    if (amount.gpu_parts) {
        uint32_t by_gpus = count_gpu_room(resources, amount.gpu_parts);
        room = MIN(room, by_gpus);
    }
    return room;
}

static unsigned find_fullest_gpu(const struct fc_resources *resources, uint32_t parts) {
    unsigned best = FC_MOST_NODE_GPUS;
    for (unsigned gpu = 0; gpu < resources->gpu_end; gpu++) {
        bool is_better = best == FC_MOST_NODE_GPUS || resources->gpus[gpu] < resources->gpus[best];
        if (resources->gpus[gpu] >= parts && is_better)
            best = gpu;
    }
    assert(best < FC_MOST_NODE_GPUS);
    return best;
}

void fc_resources_take_gpus(struct fc_resources *from, uint32_t parts, struct fc_resources *taken) {
    while (parts) {
        uint32_t piece = MIN(parts, FC_WHOLE_GPU);
        unsigned gpu = find_fullest_gpu(from, piece);
        set_gpu(from, gpu, from->gpus[gpu] - piece);
        fc_resources_add_gpu(taken, gpu, piece);
        parts -= piece;
    }
}

void fc_resources_take_cores(struct fc_resources *from, const struct fc_resources *among,
                             uint32_t count, struct fc_resources *taken) {
    for (unsigned word = 0; count && word < CORE_WORDS; word++) {
        for (uint64_t left = from->cores[word] & among->cores[word]; count && left; count--) {
            uint64_t lowest = left & -left;
            remove_cores(from, word, lowest);
            add_cores(taken, word, lowest);
            left &= ~lowest;
        }
    }
}

/* A kernel of a loaded module: how many of its blocks fill the GPU, and launching it. */
#ifndef FC_WORKER_ENTRY_H
#define FC_WORKER_ENTRY_H

#include "worker/cuda/device.h"

/* More than any GPU holds at once, at FC_GPU_BLOCK_THREADS each. */
#define FC_MAX_BLOCKS 8192

struct fc_entry {
    fc_cu_function function;
    unsigned threads;     /* of a full block */
    unsigned local_bytes; /* of each thread */

    /* As fc_entry_fit left them. */
    unsigned shared_bytes; /* dynamic, of each block */
    unsigned wave_blocks;  /* the full blocks that the GPU holds at once */
};

struct fc_grid {
    unsigned blocks, points, threads; /* `blocks` for each point */
};

bool fc_entry_find(struct fc_entry *entry, const struct fc_device *device, fc_cu_module module,
                   const char *name, farcall_error **error);

/* Sets the shared memory of the launches that follow. It asks the driver only after a change. */
bool fc_entry_fit(struct fc_entry *entry, const struct fc_device *device, size_t shared_bytes,
                  farcall_error **error);

/* Queues a launch, and does not wait for it. */
bool fc_entry_launch(const struct fc_entry *entry, const struct fc_device *device,
                     struct fc_grid grid, void **arguments, farcall_error **error);

/* Full blocks, each of which has at least `thread_samples` for every thread, up to one wave. */
struct fc_grid fc_entry_grid(const struct fc_entry *entry, uint64_t samples,
                             unsigned thread_samples);

static inline uint64_t fc_divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

#endif

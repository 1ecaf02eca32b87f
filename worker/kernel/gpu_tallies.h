/* A job's tallies in a GPU's memory. They stay there from task to task, and are added to the host's
 * cells when they are fetched, or before the context is given up. */
#ifndef FC_WORKER_KERNEL_GPU_TALLIES_H
#define FC_WORKER_KERNEL_GPU_TALLIES_H

#include "worker/kernel/gpu_memory.h"

/* The address of the partial's notes and cells, as kernels/gpu/measuring_layout.h has them. They
 * are made if they are not there. */
bool fc_gpu_tallies_find(struct fc_partial *partial, struct fc_gpu_memory *memory,
                         fc_cu_pointer *address, farcall_error **error);

/* Adds them to the partial's own cells, and frees their memory on the GPU. */
bool fc_gpu_tallies_fetch(struct fc_gpu_tallies *tallies, farcall_error **error);

void fc_gpu_tallies_free(struct fc_gpu_tallies *tallies);

#endif

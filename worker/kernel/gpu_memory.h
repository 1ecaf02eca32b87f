/* The memory that users' kernels take on a GPU: their data, which stays between jobs while all of
 * it is within half of the GPU, and scratch space, which stays for a moment. */
#ifndef FC_WORKER_KERNEL_GPU_MEMORY_H
#define FC_WORKER_KERNEL_GPU_MEMORY_H

#include "worker/cuda/backend.h"
#include "worker/kernel/job.h"

/* It must not move. All of its functions need the context to have been entered. */
struct fc_gpu_memory {
    struct fc_gpu *gpu;
    struct fc_gpu_resource data_resource, scratch_resource;

    struct fc_list arrays; /* the one that was used longest ago is first */
    size_t array_bytes;
    uint64_t run; /* counts calls of fc_gpu_memory_place */

    fc_cu_pointer scratch;
    size_t scratch_bytes;
};

void fc_gpu_memory_init(struct fc_gpu_memory *memory, struct fc_gpu *gpu);
void fc_gpu_memory_release(struct fc_gpu_memory *memory);

/* Begins a run. It copies the arrays that are not there yet, and gives their views on the GPU. */
bool fc_gpu_memory_place(struct fc_gpu_memory *memory, const struct fc_kernel_data *data,
                         unsigned count, struct fc_data_views *views, farcall_error **error);

/* If the GPU is full, this first frees the scratch space and the data of other runs. Too little
 * room even then is FARCALL_TASK_FAILED, and the message names `purpose`. */
bool fc_gpu_memory_allocate(struct fc_gpu_memory *memory, size_t bytes, const char *purpose,
                            fc_cu_pointer *address, farcall_error **error);

/* Makes the scratch space at least this large. It has to be a run's last allocation. */
bool fc_gpu_memory_reserve_scratch(struct fc_gpu_memory *memory, size_t bytes,
                                   farcall_error **error);

/* The scratch space, and data that is over the budget, stay only in case the job has more tasks. */
void fc_gpu_memory_end_run(struct fc_gpu_memory *memory);

#endif

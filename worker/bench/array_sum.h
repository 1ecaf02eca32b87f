/* The host's side of kernels/gpu/array_sum.cu. */
#ifndef FC_WORKER_ARRAY_SUM_H
#define FC_WORKER_ARRAY_SUM_H

#include "worker/cuda/backend.h"

struct fc_array_sum {
    const struct fc_device *device;
    struct fc_module module;
    fc_cu_function functions[2]; /* by enum fc_dtype */
    unsigned blocks;
    fc_cu_pointer totals; /* a double for each block */
};

extern const struct fc_cuda_program fc_array_sum_program;

/* Release it whether or not this succeeds. */
bool fc_array_sum_init(struct fc_array_sum *sum, struct fc_gpu *gpu, farcall_error **error);
void fc_array_sum_release(struct fc_array_sum *sum);

/* Queues the addition of an array whose size is a multiple of 16 bytes, up to 16 GiB. */
bool fc_array_sum_add(const struct fc_array_sum *sum, enum fc_dtype dtype, fc_cu_pointer values,
                      size_t bytes, farcall_error **error);

/* Waits for the total, and starts again from zero. */
bool fc_array_sum_take(const struct fc_array_sum *sum, double *total, farcall_error **error);

#endif

/* Measures a back end beside what users would otherwise run, in one process and one run. */
#ifndef FC_WORKER_BENCH_H
#define FC_WORKER_BENCH_H

#include "worker/cuda/backend.h"

/* Rates are samples a second: the median of runs that alternate between the two sides. */
struct fc_bench_row {
    const char *work; /* "uniform f32 sum" */
    const char *path; /* "avx512", or the GPU's name */
    double rate;
    const char *baseline; /* what it is compared with, or why nothing is */
    double baseline_rate; /* 0 where there is no baseline */
};

/* The row and its texts live until the call returns. */
typedef void fc_bench_report(void *context, const struct fc_bench_row *row);

/* One core, on `simd` or, for NULL, on every path that this processor has. */
bool fc_bench_cpu(const char *simd, const char *cuda_home, fc_bench_report *report, void *context,
                  farcall_error **error);

/* The example kernels on one core. With no C compiler, one row says so. */
bool fc_bench_cpu_kernels(const char *simd, fc_bench_report *report, void *context,
                          farcall_error **error);

/* The streams and the example kernels, beside CUDA that was written by hand. */
bool fc_bench_gpu(struct fc_gpu *gpu, const char *simd, fc_bench_report *report, void *context,
                  farcall_error **error);

extern const struct fc_cuda_program fc_by_hand_program;

/* --engine curand, beside cuRAND's device generator and a plain sum. */
bool fc_bench_gpu_curand(struct fc_gpu *gpu, const char *cuda_home, fc_bench_report *report,
                         void *context, farcall_error **error);

/* array_sum.c: the host's side of kernels/gpu/array_sum.cu, which is half of that baseline. */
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

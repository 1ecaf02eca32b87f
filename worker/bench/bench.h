/* Measures a back end beside what users would otherwise run, in one process and one run. */
#ifndef FC_WORKER_BENCH_H
#define FC_WORKER_BENCH_H

#include "worker/cuda/compile.h"
#include "worker/cuda/gpu.h"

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

#endif

/* What the benchmark measures. */
#ifndef FC_WORKER_BENCH_WORKS_H
#define FC_WORKER_BENCH_WORKS_H

#include "kernels/reduction.h"
#include "worker/bench/plain.h"

#define FC_BENCH_SEED 42
#define FC_BENCH_PARAMS 6

struct fc_bench_work {
    const char *name;
    struct fc_reduction reduction; /* of a kernel, only the wants count */

    /* Its kernel in kernels/gpu/by_hand.cu, and the samples in one of that kernel's rounds. */
    const char *by_hand;
    unsigned round_samples;

    /* For an example kernel. One with no plain loop is measured only on a GPU. */
    const char *file;
    fc_plain_loop *plain;
    double params[FC_BENCH_PARAMS];
};

#define FC_BENCH_STREAMS 4
extern const struct fc_bench_work fc_bench_streams[FC_BENCH_STREAMS];

#define FC_BENCH_KERNELS 5
extern const struct fc_bench_work fc_bench_kernels[FC_BENCH_KERNELS];

/* The first stream, with --engine curand. */
#define FC_BENCH_CURAND_WORK "uniform f32 sum, --engine curand"

#endif

/* Farcall's own side of the races that CPUs and GPUs share. Each function is a racer's `run`. */
#ifndef FC_WORKER_BENCH_PRODUCT_H
#define FC_WORKER_BENCH_PRODUCT_H

#include "worker/bench/race.h"
#include "worker/kernel/runner.h"
#include "worker/stored/stored.h"

struct fc_kernel_side {
    struct fc_runner *runner;

    /* Of the last run. */
    double total;               /* of all outputs */
    struct fc_statistics first; /* of the first output */
};

/* The state is a struct fc_kernel_side. */
bool fc_race_kernel(void *state, const struct fc_bench_work *work, uint64_t count,
                    farcall_error **error);

struct fc_curand_side {
    struct fc_stored *stored;
    uint64_t next; /* each turn goes on where the last ended, as a job's tasks do */
};

/* The state is a struct fc_curand_side. */
bool fc_race_curand_engine(void *state, const struct fc_bench_work *work, uint64_t count,
                           farcall_error **error);

#endif

/* The work that the benchmark measures, and its timing. A race is several ways of doing one work,
 * which take turns so that noise falls on all alike. */
#ifndef FC_WORKER_RACE_H
#define FC_WORKER_RACE_H

#include "kernels/reduction.h"
#include "proto/error.h"
#include "worker/kernel/runner.h"
#include "worker/stored/stored.h"

#include <stddef.h>
#include <stdint.h>

#define FC_BENCH_SEED 42
#define FC_BENCH_PARAMS 6

/* An example kernel as a user would write it without Farcall: one scalar loop over Philox and the C
 * library's math, compiled with -O3. It returns the sum of all outputs of samples 0 to count - 1.
 */
typedef double fc_plain_loop(uint64_t seed, const double *params, uint64_t count);

fc_plain_loop fc_plain_pi, fc_plain_european, fc_plain_asian, fc_plain_slab;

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

#define FC_RACE_ROUNDS 9

struct fc_racer {
    /* Generates and sums `count` samples, a multiple of `step`. */
    bool (*run)(void *state, const struct fc_bench_work *work, uint64_t count,
                farcall_error **error);
    void *state;
    uint64_t step;
    double rate; /* the result: the median, in samples a second */

    uint64_t count;
    double rates[FC_RACE_ROUNDS];
};

/* One clock times all of a race. The process's own clock leaves out other programs, but stands
 * still while it waits for a GPU. */
enum fc_race_clock {
    FC_PROCESS_CLOCK,
    FC_WALL_CLOCK
};

/* Warms each racer up while finding the count that makes a turn long enough, then times them. */
bool fc_race(struct fc_racer *racers, size_t count, const struct fc_bench_work *work,
             enum fc_race_clock clock, farcall_error **error);

/* Farcall's own side of the races that CPUs and GPUs share. Each function is a racer's `run`. */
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

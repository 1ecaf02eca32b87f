/* Timing several ways to do the same work, in turns, so that noise falls on all alike. */
#ifndef FC_WORKER_RACE_H
#define FC_WORKER_RACE_H

#include "proto/error.h"
#include "worker/bench/works.h"

#include <stddef.h>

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

#endif

/* The host's side of kernels/gpu/by_hand.cu. */
#ifndef FC_WORKER_BENCH_BY_HAND_H
#define FC_WORKER_BENCH_BY_HAND_H

#include "worker/bench/race.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/entry.h"

struct fc_by_hand {
    const struct fc_device *device;
    struct fc_module module;
    fc_cu_pointer totals;

    struct fc_entry entry; /* as fc_by_hand_choose left it */
    double mean;           /* of the last run */
};

extern const struct fc_cuda_program fc_by_hand_program;

/* Release it whether or not this succeeds. */
bool fc_by_hand_init(struct fc_by_hand *by_hand, struct fc_gpu *gpu, farcall_error **error);
void fc_by_hand_release(struct fc_by_hand *by_hand);

/* Makes the racer for this work. */
bool fc_by_hand_choose(struct fc_by_hand *by_hand, const struct fc_bench_work *work,
                       struct fc_racer *racer, farcall_error **error);

#endif

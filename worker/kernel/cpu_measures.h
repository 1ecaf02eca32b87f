/* Takes a job's measures of a batch of samples on a CPU. */
#ifndef FC_WORKER_KERNEL_CPU_MEASURES_H
#define FC_WORKER_KERNEL_CPU_MEASURES_H

#include "proto/measured.h"
#include "worker/cpu/path.h"

/* Column k of sample first + n is columns[k * stride + n]. */
struct fc_batch {
    const double *columns;
    size_t stride;
    uint64_t first;
    size_t count; /* at most FC_BATCH */
    bool may_skip;
};

/* It leaves the count of `measured` alone. */
void fc_measure_batch(const struct fc_path *path, const struct fc_measures *measures,
                      const struct fc_batch *batch, struct fc_measured *measured);

#endif

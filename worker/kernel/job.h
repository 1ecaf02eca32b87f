/* A run of a user's kernel, and where its outputs go. */
#ifndef FC_WORKER_KERNEL_JOB_H
#define FC_WORKER_KERNEL_JOB_H

#include "kernels/summary.h"
#include "kernels/user/limits.h"

struct fc_kernel_job {
    const char *source; /* as proto/signature.h describes it */
    uint64_t seed;
    double params[FC_MAX_PARAMS]; /* in the order of FARCALL_PARAMS, and then zeros */
};

/* What to do with samples first .. first + count - 1. Several jobs that differ only in their
 * parameters, the points of a sweep, can run over one range together on a GPU. */
struct fc_kernel_range {
    uint64_t first, count;

    /* The first `stored` samples of each job go here, job after job, and each with its outputs in a
     * row. On a CPU that is all of them, or none if they are added up. */
    double *samples;
    uint64_t stored;

    struct fc_summary *summaries; /* for each output of each job, made with bins.count; or NULL */
    unsigned wants;
    struct fc_bins bins;
    bool may_stop; /* early, if the samples prove slow. The summaries' count says how far it came */
};

#endif

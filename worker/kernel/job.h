/* A run of a user's kernel, and where its outputs go. */
#ifndef FC_WORKER_KERNEL_JOB_H
#define FC_WORKER_KERNEL_JOB_H

#include "kernels/summary.h"
#include "kernels/user/data.h"
#include "proto/support/hash_table.h"
#include "worker/kernel/partial.h"

/* In place of a summary's wants, for a run that takes measures. */
#define FC_WANT_MEASURES (FC_WANT_ALL + 1)

/* An array in the host's memory. */
struct fc_kernel_data {
    struct fc_hash_key key; /* of its bytes */
    size_t bytes;
    struct fc_data_view view;
};

struct fc_kernel_job {
    const char *source; /* as proto/signature.h describes it */
    uint64_t seed;
    double params[FC_MAX_PARAMS];      /* in the order of FARCALL_PARAMS, and then zeros */
    const struct fc_kernel_data *data; /* one for each FARCALL_DATA */
};

/* What to do with samples first .. first + count - 1. Several jobs that differ only in their
 * parameters, the points of a sweep, can run over one range together on a GPU. */
struct fc_kernel_range {
    uint64_t first, count;

    /* The first `stored` samples of each job go here, job after job, and each with its columns in a
     * row. On a CPU that is all of them, or none if they are added up. */
    double *samples;
    uint64_t stored;

    struct fc_summary *summaries; /* for each output of each job, made with bins.count; or NULL */
    unsigned wants;
    struct fc_bins bins;

    /* In place of summaries, with FC_WANT_MEASURES and one job. The samples add to `partial`. */
    const struct fc_measures *measures;
    struct fc_partial *partial;

    /* Early, if the samples prove slow. The summaries' count, or the partial's, says how far it
     * came. */
    bool may_stop;
};

#endif

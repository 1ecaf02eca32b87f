/* What any reduction is asked. One of two kinds of job answers it: sums.c where a summary of each
 * of a few outputs will do, and study/ for all else. The detail of both begins with this. */
#ifndef FC_JOBS_REDUCTION_H
#define FC_JOBS_REDUCTION_H

#include "launcher/jobs/operations.h"
#include "launcher/jobs/until.h"

struct fc_reduce {
    struct fc_samples samples;
    struct fc_operations operations;
    struct fc_until until;
};

/* Both take over the source, as fc_samples_job does. */
farcall_job *fc_sums_job(const struct fc_reduce *reduce, struct fc_sample_source *source,
                         const farcall_options *options, farcall_error **error);
farcall_job *fc_study_job(struct fc_reduce *reduce, struct fc_sample_source *source,
                          const farcall_options *options, farcall_error **error);

#endif

/* What any reduction is asked. One of two kinds of job answers it: sums.c where a summary of each
 * of a few outputs will do, and study/ for all else. The detail of both begins with this. */
#ifndef FC_JOBS_REDUCE_H
#define FC_JOBS_REDUCE_H

#include "launcher/jobs/operations.h"
#include "launcher/jobs/until.h"

struct fc_reduce {
    struct fc_samples samples;
    struct fc_operations operations;
    struct fc_until until;
};

/* Takes a job that farcall_job_reduce made. */
static inline const struct fc_reduce *fc_reduce_of(const farcall_job *job) {
    return (const struct fc_reduce *)job->detail;
}

/* Both take over the source, as fc_samples_job does. */
farcall_job *fc_sums_job(const struct fc_reduce *reduce, struct fc_sample_source *source,
                         const farcall_options *options, farcall_error **error);
farcall_job *fc_study_job(const struct fc_reduce *reduce, struct fc_sample_source *source,
                          const farcall_options *options, farcall_error **error);

/* In sweep.c: a sweep whose points are the jobs that `make` gives, one after another. */
typedef farcall_job *fc_job_maker(void *context, farcall_error **error);
farcall_sweep *fc_sweep_of_jobs(size_t count, fc_job_maker *make, void *context,
                                farcall_error **error);

/* The operations that a line of a task file asks for, with commas. */
bool fc_task_operations(struct fc_buffer *operations, const farcall_value *task,
                        farcall_error **error);

#endif

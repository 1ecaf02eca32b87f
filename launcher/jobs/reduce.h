#ifndef FC_JOBS_REDUCE_H
#define FC_JOBS_REDUCE_H

#include "launcher/jobs/job.h"
#include "launcher/kernel/kernel.h"

/* Takes a job that farcall_job_reduce made. */
const struct fc_outputs *fc_reduce_outputs(const farcall_job *job);

/* In sweep.c: a sweep whose points are the jobs that `make` gives, one after another. */
typedef farcall_job *fc_job_maker(void *context, farcall_error **error);
farcall_sweep *fc_sweep_of_jobs(size_t count, fc_job_maker *make, void *context,
                                farcall_error **error);

/* The operations that a line of a task file asks for, with commas. */
bool fc_task_operations(struct fc_buffer *operations, const farcall_value *task,
                        farcall_error **error);

#endif

/* Jobs for an interpreter: a program that stays on each worker, and answers requests. */
#ifndef FC_JOBS_INTERPRET_H
#define FC_JOBS_INTERPRET_H

#include "launcher/jobs/job.h"

/* As farcall_job_interpret, for a kind of the caller's. The job's `kept` is the identity. */
farcall_job *fc_interpret_job(const struct fc_job_kind *kind,
                              const farcall_interpreter *interpreter,
                              const farcall_request *request, const farcall_options *options,
                              farcall_error **error);

/* The `identify` of such kinds. */
void fc_interpret_identify(const farcall_job *job, farcall_value *identity);

#endif

/* The command that runs again, under --check, just the samples that a failure names. */
#ifndef FC_JOBS_REPLAY_H
#define FC_JOBS_REPLAY_H

#include "launcher/jobs/job.h"

/* The part of that command that all samples and all points of a sweep have in common, as a string
 * for a kernel's job to keep. */
farcall_value *fc_replay_command(const farcall_options *options);

/* Sets the error to the cause and the command, if the job has one and the cause names samples. */
void fc_replay_explain(const farcall_job *job, const farcall_error *cause, farcall_error **error);

#endif

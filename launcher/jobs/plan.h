/* What the options of any job put into its plan: priority, time-out and retries; a command's
 * --kill-after, --signal and --continue; and --needs, --ranks and --mpi. */
#ifndef FC_JOBS_PLAN_H
#define FC_JOBS_PLAN_H

#include "launcher/jobs/job.h"

/* The plan is of one unit. A kind whose jobs are split fills in the rest. */
bool fc_plan_read(struct fc_plan *plan, const struct fc_job_kind *kind, const farcall_value *spec,
                  const farcall_options *options, farcall_error **error);

#endif

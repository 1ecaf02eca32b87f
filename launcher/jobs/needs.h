/* What --needs, --ranks and --mpi add to a job's plan, whatever its kind. */
#ifndef FC_JOBS_NEEDS_H
#define FC_JOBS_NEEDS_H

#include "launcher/core/scheduler.h"
#include "launcher/options/options.h"

/* For a job that has effects. A command's plan has its key already. */
bool fc_plan_needs(struct fc_plan *plan, const farcall_options *options, farcall_error **error);

#endif

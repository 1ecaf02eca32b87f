/* What the core must know to signal a command: --kill-after, --signal and --continue. */
#ifndef FC_JOBS_SIGNALS_H
#define FC_JOBS_SIGNALS_H

#include "launcher/core/scheduler.h"

#include <farcall.h>

/* Adds them to the plan of the command with this spec. Fails if --signal is malformed. */
bool fc_plan_signals(struct fc_plan *plan, const farcall_value *spec,
                     const farcall_options *options, farcall_error **error);

#endif

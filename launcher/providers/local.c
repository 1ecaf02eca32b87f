/* Workers on this machine: the janitor starts a copy of the worker for each. */
#include "launcher/providers/slurm/slurm.h"

#include <stdio.h>

static void plan_local(const struct fc_request *request, struct fc_launch_plan *plan) {
    char size[16];
    (void)request;
    snprintf(size, sizeof size, "%u", plan->first_worker + plan->workers);
    fc_words_set_variable(&plan->environment, "FARCALL_LOCAL_SIZE", size);
    plan->first_rank = plan->first_worker;
    plan->copies = plan->workers;
}

const struct fc_provider fc_local_provider = {
    .name = "local", .growth = FC_BY_WORKER, .calls = &fc_step_calls, .plan = plan_local};

#include "launcher/jobs/needs.h"

#include "launcher/options/needs.h"

#include <assert.h>
#include <math.h>

static bool choose_grouping(struct fc_plan *plan, const farcall_options *options,
                            farcall_error **error) {
    bool has_ranks = fc_option_has(options, FC_OPT_RANKS);
    plan->needs.ranks = has_ranks ? (uint32_t)fc_option_whole(options, FC_OPT_RANKS) : 1;
    plan->needs.grouping = has_ranks ? FC_AS_RANKS : FC_ALONE;
    if (!fc_option_has(options, FC_OPT_MPI))
        return true;
    if (!has_ranks)
        return fc_fail(error, FARCALL_BAD_INPUT, "--mpi needs --ranks, as in --ranks 4 --mpi");
    if (!plan->command_key)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--mpi is for commands. The ranks of a call have MASTER_ADDR and "
                       "MASTER_PORT to find each other by");
    plan->needs.grouping = FC_AS_MPI;
    return true;
}

bool fc_plan_needs(struct fc_plan *plan, const farcall_options *options, farcall_error **error) {
    if (!fc_option_has(options, FC_OPT_NEEDS) && !fc_option_has(options, FC_OPT_RANKS) &&
        !fc_option_has(options, FC_OPT_MPI))
        return true;
    if (fc_option_has(options, FC_OPT_ON))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a task that has --needs or --ranks runs where there is room; drop --on");
    struct fc_named_needs named = fc_options_needs(options);
    struct fc_needs *needs = &plan->needs;

    /* Rounded down, so that three thirds fit on one GPU. */
    needs->gpu_parts = (uint32_t)floor(fmax(named.gpus, 0) * FC_WHOLE_GPU + 1e-6);
    needs->cores = (uint32_t)named.cpus;
    if (!named.cpus && named.gpus >= 0)
        needs->cores = 1;
    needs->memory = named.memory;
    needs->seconds = named.seconds;
    if (!choose_grouping(plan, options, error))
        return false;
    assert(fc_needs_are_proper(needs));
    return true;
}

/* The command grow. */
#include "launcher/cli/pools/pools.h"

static int run_grow(const struct cli_call *call) {
    const char *name = cli_pool_named(call, false);
    farcall_error *error = NULL;
    if (!name)
        return 2;
    int signals = cli_watch_signals();
    farcall_pool *pool = farcall_pool_attach(name, NULL, &error);
    farcall_future *future = farcall_pool_grow(pool, call->options, &error);
    return cli_finish_resizing(call, pool, future, signals, error);
}

const struct cli_command cli_grow = {
    .name = "grow",
    .operands = "",
    .summary = "add workers of another shape or partition to a pool",
    .description = "Adds workers to a pool that has --launcher sbatch, without waiting for the\n"
                   "queue. Of the pool's Slurm options they keep only --account.\n",
    .examples = "  farcall grow -p gpu --device gpu -j 4\n"
                "  farcall grow -p bigmem --mem 500G --pool big\n",
    .run = run_grow,
};

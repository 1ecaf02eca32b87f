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
    int code = cli_await_success(call, pool, future, signals, error);
    if (!code && call->json)
        cli_print_json(farcall_future_output(future));
    if (!code)
        cli_note(FARCALL_NOTE, "the pool has %s",
                 cli_count_workers((char[128]){0}, farcall_future_output(future)));
    cli_stop_watching_signals(signals);
    farcall_pool_close(pool);
    farcall_future_free(future);
    return code;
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

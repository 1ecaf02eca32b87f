/* The commands scale and grow. */
#include "launcher/cli/pools/pools.h"

/* Waits for the answer, and says what the pool has. Takes over the last four arguments. */
static int finish_resizing(const struct cli_call *call, farcall_pool *pool, farcall_future *future,
                           int signals, farcall_error *error) {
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

static int run_scale(const struct cli_call *call) {
    const char *text = cli_operand(call, 0);
    unsigned long long workers = text ? strtoull(text, NULL, 10) : 0;
    farcall_error *error = NULL;
    if (farcall_value_length(call->operands) > 1)
        return cli_refuse(
            call, "give one number, and the pool with --pool, as in `farcall scale 8 --pool big`");
    if (!workers || !cli_has_only_digits(text))
        return cli_refuse(call, "give the number of workers, from 1 up, as in `farcall scale 8`; "
                                "`farcall down` ends a pool");
    if (!cli_pool_named(call, false))
        return CLI_BAD_USAGE;
    int signals = cli_watch_signals();
    farcall_pool *pool = cli_open_pool(call, &error);
    farcall_future *future = farcall_pool_scale(pool, workers, &error);
    return finish_resizing(call, pool, future, signals, error);
}

const struct cli_command cli_scale = {
    .name = "scale",
    .operands = "N",
    .summary = "change the number of a pool's workers",
    .description = "Grows or shrinks a pool to N workers, without waiting for the queue. A worker\n"
                   "that is to leave finishes its task first.\n",
    .examples = "  farcall scale 16\n"
                "  farcall scale 2 --pool big\n",
    .run = run_scale,
};

static int run_grow(const struct cli_call *call) {
    const char *name = cli_pool_named(call, false);
    farcall_error *error = NULL;
    if (!name)
        return CLI_BAD_USAGE;
    int signals = cli_watch_signals();
    farcall_pool *pool = farcall_pool_attach(name, NULL, &error);
    farcall_future *future = farcall_pool_grow(pool, call->options, &error);
    return finish_resizing(call, pool, future, signals, error);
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

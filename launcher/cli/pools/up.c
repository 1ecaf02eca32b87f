/* The command up. It forks the pool's coordinator into the background, and that process speaks for
 * the command until the pool is up. */
#include "launcher/cli/pools/pools.h"

#include <poll.h>

static void announce_idle_limit(const struct cli_call *call, const farcall_value *summary) {
    const char *asked = cli_option(call->options, FC_OPT_IDLE_TIMEOUT);
    double limit = cli_number(summary, "idle_timeout");
    bool is_batch = cli_says(summary, "launcher", FC_BATCH_LAUNCHER);
    if (!limit)
        cli_note(FARCALL_NOTE, "it keeps its workers until `farcall down`");
    else if (is_batch && (asked || cli_option(call->options, FC_OPT_MAX_WORKERS)))
        cli_note(FARCALL_NOTE,
                 "it gives a Slurm job back after %s idle, and ends after %g minutes idle",
                 asked ? asked : "1m", limit / 60);
    else
        cli_note(FARCALL_NOTE,
                 "it gives its workers back after %s idle (--idle-timeout), or at `farcall down`",
                 asked ? asked : "30 minutes");
}

static void announce(const struct cli_call *call, const farcall_value *summary) {
    const char *name = cli_text(summary, "pool");
    char workers[128];
    if (call->json)
        cli_print_json(summary);
    if (cli_count(summary, "workers"))
        cli_note(FARCALL_NOTE, "pool '%s' is up with %s", name,
                 cli_count_workers(workers, summary));
    else
        cli_note(FARCALL_NOTE, "pool '%s' is starting; commands wait for its workers", name);
    announce_idle_limit(call, summary);
    const char *given = cli_option(call->options, FC_OPT_POOL);
    if (strcmp(given, "default") != 0)
        cli_note(FARCALL_NOTE, "use it with --pool %s, or `export FARCALL_POOL=%s`", given, given);
    if (strcmp(given, name) != 0)
        cli_note(FARCALL_NOTE, "it belongs to this Slurm job, within which its name is '%s'",
                 given);
    cli_warn_if_logout_kills("the pool");
}

static void sleep_until_end(farcall_pool *pool, int signals) {
    farcall_future *end = farcall_pool_when(pool, FARCALL_POOL_ENDED, NULL);
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = farcall_pool_descriptor(pool), .events = POLLIN}};
    while (end && !farcall_future_wait(end, 0) && !watched[0].revents)
        poll(watched, 2, watched[1].fd < 0 ? 1000 : -1);
    farcall_future_free(end);
}

static int serve(const struct cli_call *call, const char *name) {
    bool waits = !cli_option(call->options, FC_OPT_NO_WAIT);
    farcall_error *error = NULL;
    int signals = cli_watch_signals();
    farcall_pool *pool = farcall_pool_serve(name, call->options, &error);
    farcall_future *start =
        farcall_pool_when(pool, waits ? FARCALL_POOL_READY : FARCALL_POOL_LISTENING, &error);
    int code = cli_await_success(call, pool, start, signals, error);
    if (!code)
        announce(call, farcall_future_output(start));
    farcall_future_free(start);
    if (!code) {
        cli_take_streams(-1, -1, -1);
        cli_let_go(0);
        sleep_until_end(pool, signals);
    }
    farcall_pool_close(pool);
    return code;
}

static int run(const struct cli_call *call) {
    const char *name = cli_pool_named(call, true);
    if (!name)
        return CLI_BAD_USAGE;
    if (cli_option(call->options, FC_OPT_DRY_RUN))
        return cli_print_launch_command(call);
    int code = cli_fork_background(call);
    return code < 0 ? serve(call, name) : code;
}

const struct cli_command cli_up = {
    .name = "up",
    .operands = "[NAME]",
    .summary = "start a pool that stays, so that you queue once",
    .description =
        "Starts a pool that outlives this command and your login, and returns when its\n"
        "first workers are ready. Later commands use the pool named default by\n"
        "themselves, and any other with --pool. It ends after 30 minutes without work.\n",
    .examples = "  farcall up --device gpu -p a100 -j 8 -t 2:00:00\n"
                "  farcall up big --launcher sbatch --device gpu -j 32 --no-wait\n"
                "  farcall up --idle-timeout never\n",
    .run = run,
};

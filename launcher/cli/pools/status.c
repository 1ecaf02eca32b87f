/* The command status, and how it and top find their pool. */
#include "launcher/cli/pools/pools.h"

enum {
    MOST_ROWS = 100,
    SCREENFUL = 40 /* of workers, which push the overview out of sight unless it comes last */
};

farcall_pool *cli_attach_to_watch(const struct cli_call *call, int *code) {
    bool is_named = cli_operand(call, 0) || cli_names_pool(call->options);
    farcall_value *pools = is_named ? NULL : farcall_pool_list(NULL, NULL);
    if (farcall_value_length(pools) == 1)
        cli_set_option(call->options, FC_OPT_POOL, cli_text(farcall_value_at(pools, 0), "pool"),
                       NULL);
    farcall_value_free(pools);
    farcall_error *error = NULL;
    const char *name = cli_pool_named(call, true);
    farcall_pool *pool = name ? farcall_pool_attach(name, call->options, &error) : NULL;
    *code = error ? cli_fail(call, error) : CLI_BAD_USAGE;
    return pool;
}

farcall_future *cli_ask_status(farcall_pool *pool, farcall_error **error) {
    farcall_job *job = farcall_job_status(error);
    farcall_future *future = farcall_submit(pool, job, error);
    farcall_job_free(job);
    return future;
}

static void print(const farcall_value *status) {
    bool is_long = cli_length(status, "workers") > SCREENFUL;
    char *text;
    size_t size;
    FILE *page = cli_allocated(open_memstream(&text, &size));
    if (!is_long) {
        cli_write_overview(page, status, MOST_ROWS);
        fputc('\n', page);
    }
    cli_write_workers(page, status);
    if (is_long) {
        fputc('\n', page);
        cli_write_overview(page, status, MOST_ROWS);
    }
    fclose(page);
    int columns = cli_columns(stdout);
    for (const char *line = text; *line; putchar('\n'))
        line = cli_print_cut(line, columns);
    free(text);
}

int cli_show_pool_status(const struct cli_call *call, farcall_pool *pool) {
    farcall_error *error = NULL;
    farcall_future *future = cli_ask_status(pool, &error);
    const farcall_value *status = farcall_future_result(future, &error);
    if (status)
        (call->json ? cli_print_json : print)(status);
    int code = status ? 0 : cli_fail(call, error);
    farcall_future_free(future);
    return code;
}

static int run(const struct cli_call *call) {
    int code;
    farcall_pool *pool = cli_attach_to_watch(call, &code);
    code = pool ? cli_show_pool_status(call, pool) : code;
    farcall_pool_close(pool);
    return code;
}

const struct cli_command cli_status = {
    .name = "status",
    .operands = "[NAME]",
    .summary = "show a pool's workers, allocations and jobs",
    .description = "Shows a running pool: each worker's host, device, memory, rate and task, the\n"
                   "Slurm jobs with their time left or their reason for waiting, the progress of\n"
                   "its jobs, and the GPU-hours that it has used and left idle.\n",
    .examples = "  farcall status\n"
                "  farcall status big --json\n",
    .run = run,
};

/* The commands down and pools, and how any command names its pool. */
#include "launcher/cli/pools/pools.h"

bool cli_names_pool(const farcall_options *options) {
    return cli_option(options, FC_OPT_POOL) || fc_variable("FARCALL_POOL");
}

const char *cli_pool_named(const struct cli_call *call, bool takes_operand) {
    const char *name = takes_operand ? cli_operand(call, 0) : NULL;
    const char *given = cli_option(call->options, FC_OPT_POOL);
    farcall_error *error = NULL;
    if (name && (cli_operand(call, 1) || (given && strcmp(name, given) != 0))) {
        cli_refuse(call, "too many arguments: this is `farcall %s %s`", call->command->name,
                   call->command->operands);
        return NULL;
    }
    if (given)
        return given;
    if (!name)
        name = fc_variable("FARCALL_POOL");
    if (!cli_set_option(call->options, FC_OPT_POOL, name ? name : "default", &error))
        cli_fail(call, error);
    return cli_option(call->options, FC_OPT_POOL);
}

const char *cli_count_workers(char text[128], const farcall_value *summary) {
    unsigned long long ready = cli_count(summary, "workers"), gpus = cli_count(summary, "gpus");
    const char *kind = "";
    if (ready && (gpus == ready || !gpus))
        kind = gpus ? "GPU " : "CPU ";
    int size = snprintf(text, 128, "%llu %sworker%s", ready, kind, ready == 1 ? "" : "s");
    if (gpus && gpus < ready)
        size += snprintf(text + size, 40, ", %llu with a GPU", gpus);
    if (cli_count(summary, "coming"))
        size += snprintf(text + size, 32, "; %llu more to come", cli_count(summary, "coming"));
    if (cli_count(summary, "leaving"))
        snprintf(text + size, 32, "; %llu about to leave", cli_count(summary, "leaving"));
    return text;
}

static int run_down(const struct cli_call *call) {
    const char *name = cli_pool_named(call, true);
    farcall_error *error = NULL;
    if (!name)
        return CLI_BAD_USAGE;
    if (!farcall_pool_down(name, &error))
        return cli_fail(call, error);
    if (call->json)
        printf("{\"pool\":\"%s\",\"state\":\"down\"}\n", name);
    cli_note(FARCALL_NOTE, "pool '%s' is down", name);
    return 0;
}

const struct cli_command cli_down = {
    .name = "down",
    .operands = "[NAME]",
    .summary = "end a pool and give its workers back",
    .description =
        "Ends a pool that `farcall up` started, and returns when its allocation is given\n"
        "back. Jobs that still run on it fail; a detached one can be resumed.\n",
    .examples = "  farcall down\n"
                "  farcall down big\n",
    .run = run_down,
};

static void add_pool(struct cli_table *table, const farcall_value *pool) {
    char text[32];
    cli_table_add(table, "%s", cli_text(pool, "pool"));
    cli_table_add(table, "%s", cli_text(pool, "state"));
    cli_table_add(table, "%s", cli_text(pool, "host"));
    if (farcall_value_get(pool, "message")) {
        cli_notice(NULL, FARCALL_WARNING, cli_text(pool, "message"));
        while (table->cells.count % table->columns)
            cli_table_add(table, "-");
        return;
    }
    cli_table_add(table, "%s", cli_text(pool, "launcher"));
    cli_table_add(table, cli_count(pool, "coming") ? "%llu+%llu" : "%llu",
                  cli_count(pool, "workers"), cli_count(pool, "coming"));
    cli_table_add(table, "%llu", cli_count(pool, "gpus"));
    cli_table_add(table, "%s", cli_duration(text, cli_number(pool, "seconds")));
    cli_table_add(table, "%s", cli_duration(text, cli_number(pool, "idle_seconds")));
}

static int run_pools(const struct cli_call *call) {
    static const char *const titles[] = {"POOL", "STATE", "HOST", "LAUNCHER", "WORKERS",
                                         "GPUS", "AGE",   "IDLE", NULL};
    farcall_error *error = NULL;
    farcall_value *pools = farcall_pool_list(NULL, &error);
    if (!pools)
        return cli_fail(call, error);
    struct cli_table table = cli_table_titled(titles);
    if (!call->json)
        FC_EACH (pool, pools)
            add_pool(&table, pool);
    return cli_print_list(call, pools, &table, "no pool is running; `farcall up` starts one");
}

const struct cli_command cli_pools = {
    .name = "pools",
    .operands = "",
    .summary = "list your pools",
    .description = "Lists the pools that `farcall up` started, on this and other login nodes, and\n"
                   "clears what dead ones have left. Workers still to come follow a +.\n",
    .examples = "  farcall pools\n",
    .run = run_pools,
};

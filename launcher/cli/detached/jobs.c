/* --detach, and the commands jobs and cancel. A detached job's id is a number. Any other process
 * that has work on a pool goes by POOL:N, where N is its number there. */
#include "launcher/cli/pools/pools.h"

#include <math.h>
#include <sys/param.h>

#define NARROWEST_COMMAND 20

int cli_detach(const struct cli_call *call) {
    farcall_options *options = cli_allocated(farcall_options_new());
    farcall_error *error = NULL;
    farcall_options_on_notice(options, cli_notice, NULL);
    cli_begin_wait(options);
    farcall_value *job =
        farcall_detach((size_t)call->argc, (const char *const *)call->argv, options, &error);
    int code = cli_end_wait(call, error);
    farcall_options_free(options);
    if (!job)
        return code;
    unsigned long long id = cli_count(job, "id");
    char place[128] = "workers of its own";
    if (*cli_text(job, "pool"))
        snprintf(place, sizeof place, "pool '%s'", cli_text(job, "pool"));
    if (call->json)
        cli_print_json(job);
    else
        printf("%llu\n", id);
    cli_flush();
    cli_note(FARCALL_NOTE, "job %llu runs on %s; `farcall wait %llu` prints its results", id, place,
             id);
    cli_warn_if_logout_kills("the job");
    farcall_value_free(job);
    return code;
}

uint64_t cli_read_job_id(const struct cli_call *call, const char *text) {
    uint64_t id = strlen(text) <= 18 && cli_has_only_digits(text) ? strtoull(text, NULL, 10) : 0;
    if (!id)
        cli_refuse(call, "'%.100s' is not the id of a detached job; `farcall jobs` lists them",
                   text);
    return id;
}

static void add_command(struct cli_table *table, const char *command, int room) {
    char line[1024];
    size_t size =
        (size_t)snprintf(line, sizeof line, "%s", cli_without_prefix("farcall ", command));
    size_t most = MIN((size_t)MAX(room, NARROWEST_COMMAND), sizeof line - 1);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    size_t end = size > most ? most - 3 : size;
    while (end && (line[end] & 0xc0) == 0x80)
        end--;
    cli_table_add(table, "%.*s%s", (int)end, line, end < size ? "..." : "");
}

static void add_row(struct cli_table *table, const farcall_value *job, int room) {
    char text[32];
    if (*cli_text(job, "id"))
        cli_table_add(table, "%s", cli_text(job, "id"));
    else
        cli_table_add(table, "%llu", cli_count(job, "id"));
    cli_table_add(table, "%s", cli_text(job, "state"));
    cli_table_add(table, "%s", *cli_text(job, "pool") ? cli_text(job, "pool") : "-");
    if (farcall_value_type(farcall_value_get(job, "progress")) == FARCALL_NIL)
        cli_table_add(table, "-");
    else
        cli_table_add(table, "%.0f%%", floor(100 * cli_number(job, "progress")));
    cli_table_add(table, "%s", cli_duration(text, cli_number(job, "seconds")));
    add_command(table, cli_text(job, "command"), room);
}

static int room_for_commands(const farcall_value *jobs) {
    size_t id = 4, pool = 4, others = sizeof "cancelled  100%  59m59s      " - 1 + 2;
    FC_EACH (job, jobs) {
        id = MAX(id, strlen(cli_text(job, "id")));
        pool = MAX(pool, strlen(cli_text(job, "pool")));
    }
    return isatty(STDOUT_FILENO) ? cli_columns(stdout) - (int)(id + pool + others) : INT_MAX;
}

static int run_jobs(const struct cli_call *call) {
    static const char *const titles[] = {"ID", "STATE", "POOL", "DONE", "TIME", "COMMAND", NULL};
    farcall_error *error = NULL;
    farcall_value *jobs = farcall_detached_list(call->options, &error);
    if (!jobs)
        return cli_fail(call, error);
    struct cli_table table = cli_table_titled(titles);
    int room = room_for_commands(jobs);
    FC_EACH (job, jobs)
        add_row(&table, job, room);
    return cli_print_list(call, jobs, &table,
                          "no job runs or waits to be fetched; --detach starts one");
}

const struct cli_command cli_jobs_command = {
    .name = "jobs",
    .operands = "",
    .summary = "list jobs that run or wait to be fetched",
    .description =
        "Lists the jobs that were started with --detach, until `farcall wait` has printed\n"
        "their results, and each other command or program that has work on a pool.\n",
    .examples = "  farcall jobs\n"
                "  farcall jobs --all --pool big\n",
    .run = run_jobs,
};

static bool has_client(const farcall_value *pool, unsigned long long number) {
    FC_EACH (client, farcall_value_get(pool, "clients"))
        if (cli_count(client, "id") == number)
            return true;
    return false;
}

static int cancel_attached(const struct cli_call *call, const char *id) {
    char *name = cli_allocated(strndup(id, strcspn(id, ":"))), *end;
    unsigned long long number = strtoull(id + strlen(name) + 1, &end, 10);
    farcall_error *error = NULL;
    farcall_value *pools = farcall_pool_list(name, &error);
    const farcall_value *pool = farcall_value_at(pools, 0);
    int code = 0;
    if (*cli_text(pool, "message"))
        code = cli_fail_as(call, FARCALL_UNREACHABLE, cli_text(pool, "message"));
    else if (pools && (*end || !has_client(pool, number)))
        code = cli_refuse(call, "there is no job %.100s; `farcall jobs` lists them", id);
    else if (!pools || !farcall_pool_dismiss(name, number, &error))
        code = cli_fail(call, error);
    else if (call->json)
        printf("{\"id\":\"%s:%llu\",\"state\":\"cancelled\"}\n", name, number);
    if (!code)
        cli_note(FARCALL_NOTE, "job %s is cancelled", id);
    farcall_value_free(pools);
    free(name);
    return code;
}

static int cancel_detached(const struct cli_call *call, const char *text) {
    unsigned long long id = cli_read_job_id(call, text);
    farcall_error *error = NULL;
    if (!id)
        return CLI_BAD_USAGE;
    farcall_value *job = farcall_detached_cancel(id, call->options, &error);
    if (!job)
        return cli_fail(call, error);
    if (call->json)
        printf("{\"id\":%llu,\"state\":\"%s\"}\n", id, cli_text(job, "state"));
    if (cli_says(job, "state", "cancelled"))
        cli_note(FARCALL_NOTE, "job %llu is cancelled", id);
    else
        cli_note(FARCALL_NOTE, "job %llu had ended; `farcall wait %llu` prints its results", id,
                 id);
    farcall_value_free(job);
    return 0;
}

/* A pool may have a name such as 3.big, and a task's id may have a colon. */
static bool is_on_pool(const char *id) {
    if (!strchr(id, ':') || !cli_names_task(id))
        return strchr(id, ':') != NULL;
    char *name = cli_allocated(strndup(id, strcspn(id, ":")));
    farcall_value *pools = farcall_pool_list(name, NULL);
    bool exists = farcall_value_length(pools) > 0;
    farcall_value_free(pools);
    free(name);
    return exists;
}

static int cancel_named(const struct cli_call *call, const char *id) {
    if (is_on_pool(id))
        return cancel_attached(call, id);
    return cli_names_task(id) ? cli_cancel_task(call, id) : cancel_detached(call, id);
}

static int run_cancel(const struct cli_call *call) {
    size_t count = farcall_value_length(call->operands);
    int worst = 0;
    if (!count)
        return cli_refuse(call, "name a job, as in `farcall cancel 3`; `farcall jobs` lists them");
    cli_warn_if_unused(call, FC_OPT_POOL, "an id says which job is meant");
    for (size_t i = 0; i < count && worst < 128; i++) {
        int code = cancel_named(call, cli_operand(call, i));
        worst = MAX(worst, code);
    }
    return worst;
}

const struct cli_command cli_cancel_command = {
    .name = "cancel",
    .operands = "ID...",
    .summary = "end a job or one of its tasks, and keep its pool",
    .description =
        "Ends jobs that `farcall jobs` lists, and returns when they have ended. What a\n"
        "detached job had finished can still be printed by `farcall wait`. ID.TASK ends\n"
        "one task of a detached job, and the others go on.\n",
    .examples = "  farcall cancel 3\n"
                "  farcall cancel 3.7\n"
                "  farcall cancel default:12\n",
    .run = run_cancel,
};

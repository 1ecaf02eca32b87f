/* The commands jobs and cancel. A detached job's id is a number. Any other process that has work on
 * a pool goes by POOL:N, where N is its number there. */
#include "launcher/cli/detached/spool.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CANCEL_PATIENCE_SECONDS = 60,
    SILENT_SECONDS = 3,
    NARROWEST_COMMAND = 20
};

struct listing {
    const char *pool; /* NULL for all */
    bool has_fetched;
    farcall_value *jobs, *pools;
};

static void put_copy(farcall_value *to, const farcall_value *from, const char *key) {
    const farcall_value *item = farcall_value_get(from, key);
    farcall_value_put(to, key, item ? farcall_value_copy(item) : farcall_value_nil());
}

static farcall_value *fraction_of(double done, double total) {
    return total > 0 ? farcall_value_float(done / total) : farcall_value_nil();
}

static farcall_value *join_arguments(const farcall_value *arguments) {
    char *text = NULL;
    size_t size = 0;
    FILE *line = cli_allocated(open_memstream(&text, &size));
    fputs("farcall", line);
    bool is_flag = true;
    for (size_t i = 0; i < farcall_value_length(arguments); i++) {
        const char *word = cli_spool_text(farcall_value_at(arguments, i));
        is_flag &= strcmp(word, "--") != 0;
        if (!is_flag || strcmp(word, "--detach") != 0)
            fprintf(line, " %s", word);
    }
    fclose(line);
    farcall_value *joined = farcall_value_string(text);
    free(text);
    return joined;
}

static bool lacks_workers(const farcall_value *pool) {
    return !*cli_text(pool, "message") && !cli_count(pool, "workers") &&
           !cli_count(pool, "leaving");
}

static bool is_waiting(const struct listing *listing, const farcall_value *state) {
    for (size_t i = 0; i < farcall_value_length(listing->pools); i++) {
        const farcall_value *pool = farcall_value_at(listing->pools, i);
        if (strcmp(cli_text(pool, "pool"), cli_text(state, "pool")) == 0)
            return lacks_workers(pool);
    }
    return farcall_value_as_bool(farcall_value_get(state, "waiting"));
}

static void add_detached(void *context, struct cli_spool *spool) {
    const struct listing *listing = context;
    char path[PATH_MAX];
    enum cli_job_state state = cli_spool_state(spool);
    const farcall_value *latest = spool->state ? spool->state : spool->job;
    const farcall_value *progress = farcall_value_get(spool->state, "progress");
    bool is_fetched = access(cli_spool_path(path, spool, "fetched"), F_OK) == 0;
    if ((is_fetched && !listing->has_fetched) ||
        (listing->pool && strcmp(listing->pool, cli_text(latest, "pool")) != 0))
        return;
    double end = state == CLI_JOB_RUNNING ? (double)time(NULL) : cli_number(spool->state, "seen");
    farcall_value *job = farcall_value_map();
    farcall_value_put(job, "id", farcall_value_uint(spool->id));
    bool waits = state == CLI_JOB_RUNNING && is_waiting(listing, spool->state);
    farcall_value_put(job, "state",
                      farcall_value_string(waits ? "waiting" : cli_job_state_name(state)));
    put_copy(job, latest, "pool");
    farcall_value_put(job, "progress",
                      state == CLI_JOB_OK ? farcall_value_float(1)
                                          : fraction_of(cli_number(progress, "done"),
                                                        cli_number(progress, "total")));
    farcall_value_put(
        job, "seconds",
        farcall_value_float(spool->state ? fmax(end - cli_number(spool->state, "began"), 0) : 0));
    farcall_value_put(job, "command", join_arguments(farcall_value_get(spool->job, "arguments")));
    put_copy(job, spool->job, "directory");
    put_copy(job, spool->state, "host");
    put_copy(job, spool->state, "pid");
    put_copy(job, spool->state, "exit");
    farcall_value_put(job, "fetched", farcall_value_bool(is_fetched));
    farcall_value_append(listing->jobs, job);
}

static void add_attached(farcall_value *jobs, const farcall_value *pool,
                         const farcall_value *client) {
    static const char *const keys[] = {"seconds", "command", "directory", "host", "pid"};
    double done = cli_number(client, "done"), submitted = cli_number(client, "submitted");
    if (cli_count(client, "job") || done >= submitted)
        return;
    char id[128];
    farcall_value *job = farcall_value_map();
    snprintf(id, sizeof id, "%s:%llu", cli_text(pool, "pool"), cli_count(client, "id"));
    farcall_value_put(job, "id", farcall_value_string(id));
    farcall_value_put(job, "state",
                      farcall_value_string(lacks_workers(pool) ? "waiting" : "running"));
    put_copy(job, pool, "pool");
    farcall_value_put(job, "progress", fraction_of(done, submitted));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        put_copy(job, client, keys[i]);
    farcall_value_append(jobs, job);
}

static void add_command(struct cli_table *table, const char *command, int room) {
    char line[1024];
    command += strncmp(command, "farcall ", 8) == 0 ? 8 : 0;
    size_t size = (size_t)snprintf(line, sizeof line, "%s", command);
    size_t most = room < NARROWEST_COMMAND ? NARROWEST_COMMAND : (size_t)room;
    most = most < sizeof line - 1 ? most : sizeof line - 1;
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
    add_command(table, cli_spool_text(farcall_value_get(job, "command")), room);
}

static int room_for_commands(const farcall_value *jobs) {
    size_t id = 4, pool = 4, others = sizeof "cancelled  100%  59m59s      " - 1 + 2;
    for (size_t i = 0; i < farcall_value_length(jobs); i++) {
        const farcall_value *job = farcall_value_at(jobs, i);
        id = strlen(cli_text(job, "id")) > id ? strlen(cli_text(job, "id")) : id;
        pool = strlen(cli_text(job, "pool")) > pool ? strlen(cli_text(job, "pool")) : pool;
    }
    return isatty(STDOUT_FILENO) ? cli_columns(stdout) - (int)(id + pool + others) : INT_MAX;
}

static void print_jobs(const struct cli_call *call, const farcall_value *jobs) {
    static const char *const titles[] = {"ID", "STATE", "POOL", "DONE", "TIME", "COMMAND", NULL};
    size_t count = farcall_value_length(jobs);
    int room = room_for_commands(jobs);
    struct cli_table table =
        count && !call->json ? cli_table_titled(titles) : (struct cli_table){0};
    for (size_t i = 0; i < count; i++) {
        if (call->json)
            cli_print_json(farcall_value_at(jobs, i));
        else
            add_row(&table, farcall_value_at(jobs, i), room);
    }
    cli_table_print(&table);
    if (!count)
        cli_note(FARCALL_NOTE, "no job runs or waits to be fetched; --detach starts one");
}

static int run_jobs(const struct cli_call *call) {
    struct listing listing = {cli_option(call->options, FC_OPT_POOL),
                              cli_option(call->options, FC_OPT_ALL) != NULL, farcall_value_list(),
                              NULL};
    farcall_error *error = NULL;
    farcall_value *pools = listing.pools = farcall_pool_list(listing.pool, &error);
    int code = pools ? cli_spool_each(call, add_detached, &listing) : cli_fail(call, error);
    for (size_t i = 0; i < farcall_value_length(pools); i++) {
        const farcall_value *pool = farcall_value_at(pools, i);
        const farcall_value *clients = farcall_value_get(pool, "clients");
        if (*cli_text(pool, "message"))
            cli_notice(NULL, FARCALL_WARNING, cli_text(pool, "message"));
        for (size_t k = 0; k < farcall_value_length(clients); k++)
            add_attached(listing.jobs, pool, farcall_value_at(clients, k));
    }
    if (!code)
        print_jobs(call, listing.jobs);
    farcall_value_free(listing.jobs);
    farcall_value_free(pools);
    return code;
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
    const farcall_value *clients = farcall_value_get(pool, "clients");
    for (size_t i = 0; i < farcall_value_length(clients); i++)
        if (cli_count(farcall_value_at(clients, i), "id") == number)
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

static int await_end(const struct cli_call *call, struct cli_spool *spool) {
    char text[256];
    time_t began = time(NULL);
    bool has_told = false;
    for (int pause = 0; cli_spool_state(spool) == CLI_JOB_RUNNING; cli_spool_reread(spool)) {
        snprintf(text, sizeof text,
                 "job %llu was told to end, and its process on %.64s has not yet", spool->id,
                 cli_text(spool->state, "host"));
        if (time(NULL) - began > CANCEL_PATIENCE_SECONDS)
            return cli_fail_as(call, FARCALL_UNREACHABLE, text);
        if (!has_told && (has_told = time(NULL) - began > SILENT_SECONDS))
            cli_notice(NULL, FARCALL_NOTE, text);
        cli_pause(-1, &pause);
    }
    return 0;
}

/* A job that has stopped is given up, so that it need not be listed for ever. */
static int cancel_detached(const struct cli_call *call, const char *id) {
    char path[PATH_MAX];
    struct cli_spool spool;
    int code = cli_spool_open(call, &spool, id);
    if (code)
        return code;
    enum cli_job_state state = cli_spool_state(&spool);
    if (state == CLI_JOB_RUNNING || state == CLI_JOB_STOPPED)
        code = cli_spool_ask_to_end(&spool)
                   ? await_end(call, &spool)
                   : cli_refuse(call, "cannot write in %s: %s", spool.folder, strerror(errno));
    if (state == CLI_JOB_STOPPED)
        farcall_journal_cancel_workers(cli_spool_path(path, &spool, "journal"), NULL);
    state = cli_spool_state(&spool);
    if (!code && call->json)
        printf("{\"id\":%llu,\"state\":\"%s\"}\n", spool.id, cli_job_state_name(state));
    if (!code && state == CLI_JOB_CANCELLED) {
        cli_spool_mark(cli_spool_path(path, &spool, "fetched"));
        cli_note(FARCALL_NOTE, "job %llu is cancelled", spool.id);
    } else if (!code) {
        cli_note(FARCALL_NOTE, "job %llu had ended; `farcall wait %llu` prints its results",
                 spool.id, spool.id);
    }
    cli_spool_close(&spool);
    return code;
}

static int run_cancel(const struct cli_call *call) {
    size_t count = farcall_value_length(call->operands);
    int worst = 0;
    if (!count)
        return cli_refuse(call, "name a job, as in `farcall cancel 3`; `farcall jobs` lists them");
    for (size_t i = 0; i < count && worst < 128; i++) {
        const char *id = cli_operand(call, i);
        int code = strchr(id, ':') ? cancel_attached(call, id) : cancel_detached(call, id);
        worst = code > worst ? code : worst;
    }
    return worst;
}

const struct cli_command cli_cancel_command = {
    .name = "cancel",
    .operands = "ID...",
    .summary = "end a job and keep its pool",
    .description = "Ends jobs that `farcall jobs` lists, and returns when they have ended. What a\n"
                   "detached job had finished can still be printed by `farcall wait`.\n",
    .examples = "  farcall cancel 3\n"
                "  farcall cancel default:12\n",
    .run = run_cancel,
};

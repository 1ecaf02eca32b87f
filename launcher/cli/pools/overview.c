/* A pool's status as text, for status and top. */
#include "launcher/cli/pools/pools.h"

#include <math.h>
#include <sys/param.h>

enum {
    BAR_CELLS = 10,
    WIDEST_HOST = 14,
    WIDEST_DEVICE = 20,
    WIDEST_TEXT = 250
};

static bool has_number(const farcall_value *map, const char *key) {
    return farcall_value_type(farcall_value_get(map, key)) == FARCALL_FLOAT;
}

/* Text from elsewhere can then neither steer the terminal nor be wider than it counts. */
static char *to_ascii(char plain[WIDEST_TEXT + 1], const char *text) {
    char *at = plain;
    for (; *text && at < plain + WIDEST_TEXT; text++) {
        if (*text >= ' ' && *text <= '~')
            *at++ = *text;
        else if ((*text & 0xc0) != 0x80) /* one sign for each character of UTF-8 */
            *at++ = *text == '\n' ? ' ' : '?';
    }
    *at = '\0';
    return plain;
}

/* Which pool it is goes without saying. */
static const char *as_typed(char *command) {
    char *flag = strstr(command, " --pool ");
    if (flag) {
        const char *name = flag + strlen(" --pool "), *rest = name + strcspn(name, " ");
        memmove(flag, rest, strlen(rest) + 1);
    }
    return cli_without_prefix("farcall ", command);
}

/* Names are told apart by their ends, so the middle goes. */
static void add_name(struct cli_table *table, const char *name, int length, int widest) {
    if (length <= widest)
        cli_table_add(table, "%.*s", length ? length : 1, length ? name : "-");
    else
        cli_table_add(table, "%.*s~%.*s", widest - widest / 2 - 1, name, widest / 2,
                      name + length - widest / 2);
}

static void add_rate(struct cli_table *table, double rate) {
    char number[16];
    if (rate > 0)
        cli_table_add(table, "%6s/s", cli_with_prefix(number, fmax(rate, 0.001)));
    else
        cli_table_add(table, "%8s", "-");
}

static void write_heading(FILE *stream, const farcall_value *status) {
    static const char *const states[] = {"busy",         "idle",     "aside",
                                         "waiting",      "starting", "restarting",
                                         "reconnecting", "leaving",  "lost"};
    const farcall_value *workers = farcall_value_get(status, "workers");
    size_t total = farcall_value_length(workers);
    char text[WIDEST_TEXT + 1], age[32];
    const char *separator = ":";
    fprintf(stream, "pool '%s', up %s, %zu worker%s", to_ascii(text, cli_text(status, "pool")),
            cli_duration(age, cli_number(status, "seconds")), total, total == 1 ? "" : "s");
    for (size_t state = 0; state < sizeof states / sizeof *states; state++) {
        size_t count = 0;
        FC_EACH (worker, workers)
            count += cli_says(worker, "state", states[state]);
        if (!count)
            continue;
        fprintf(stream, "%s %zu %s", separator, count, states[state]);
        separator = ",";
    }
    fputc('\n', stream);
}

static void write_hours(FILE *stream, const char *name, const farcall_value *hours) {
    double used = cli_number(hours, "used"), idle = cli_number(hours, "idle");
    int decimals = used + idle < 1 ? 3 : used + idle < 100 ? 2 : 0;
    if (used + idle > 0)
        fprintf(stream, "%s: %.*f used, %.*f idle (%.0f%% busy)\n", name, decimals, used, decimals,
                idle, 100 * used / (used + idle));
}

static void add_allocation(struct cli_table *table, const farcall_value *allocation) {
    char text[WIDEST_TEXT + 1], time[32];
    cli_table_add(table, "%s", *to_ascii(text, cli_text(allocation, "id")) ? text : "-");
    cli_table_add(table, "%s", to_ascii(text, cli_text(allocation, "state")));
    cli_table_add(table, "%7llu", cli_count(allocation, "workers"));
    if (has_number(allocation, "seconds_left"))
        cli_table_add(table, "%s left", cli_duration(time, cli_number(allocation, "seconds_left")));
    else if (has_number(allocation, "seconds_to_start"))
        cli_table_add(table, "starts in %s",
                      cli_duration(time, cli_number(allocation, "seconds_to_start")));
    else
        cli_table_add(table, "-");
    cli_table_add(table, "%s", *to_ascii(text, cli_text(allocation, "reason")) ? text : "-");
}

static void add_job(struct cli_table *table, const farcall_value *job) {
    double done = cli_number(job, "done"), total = fmax(cli_number(job, "total"), 1);
    double seconds = cli_number(job, "seconds");
    char text[WIDEST_TEXT + 1], bar[3 * BAR_CELLS + 1], time[32];
    cli_draw_bar(bar, BAR_CELLS, done / total);
    cli_table_add(table, "%llu", cli_count(job, "pid"));
    if (done <= 0 && (!cli_says(job, "state", "running") || total == 1))
        cli_table_add(table, "%s", to_ascii(text, cli_text(job, "state")));
    else if (cli_says(job, "unit", "tasks"))
        cli_table_add(table, "%s %.0f/%.0f", bar, done, total);
    else
        cli_table_add(table, "%s %3.0f%%", bar, floor(100 * done / total));
    cli_table_add(table, "%6s", seconds > 0 ? cli_duration(time, seconds) : "-");
    cli_table_add(table, "%6s",
                  done > 0 ? cli_duration(time, (total - done) * seconds / done) : "-");
    cli_table_add(table, "%s", as_typed(to_ascii(text, cli_text(job, "title"))));
}

static void add_waiting(struct cli_table *table, const farcall_value *shape) {
    char text[WIDEST_TEXT + 1];
    cli_table_add(table, "%llu", cli_count(shape, "pid"));
    cli_table_add(table, "%5llu", cli_count(shape, "tasks"));
    cli_table_add(table, "%s", to_ascii(text, cli_text(shape, "waiting_for")));
}

static void write_section(FILE *stream, const char *const *titles, const farcall_value *rows,
                          size_t count, size_t most,
                          void (*add)(struct cli_table *, const farcall_value *)) {
    size_t fitting = count <= most ? count : most - 1; /* one line says how many more */
    size_t shown = MIN(fitting, farcall_value_length(rows));
    if (!count)
        return;
    struct cli_table table = cli_table_titled(titles);
    for (size_t i = 0; i < shown; i++)
        add(&table, farcall_value_at(rows, i));
    fputc('\n', stream);
    cli_table_write(&table, stream);
    if (count > shown)
        fprintf(stream, "and %zu more\n", count - shown);
}

void cli_write_overview(FILE *stream, const farcall_value *status, size_t most_rows) {
    static const char *const of_allocations[] = {"SLURM JOB", "STATE",  "WORKERS",
                                                 "TIME",      "REASON", NULL};
    static const char *const of_jobs[] = {"PID", "PROGRESS", "  TIME", "  LEFT", "JOB", NULL};
    static const char *const of_waiting[] = {"PID", "TASKS", "WAITING FOR", NULL};
    const farcall_value *waiting = farcall_value_get(status, "waiting");
    const farcall_value *allocations = farcall_value_get(status, "allocations");
    write_heading(stream, status);
    write_hours(stream, "GPU-hours", farcall_value_get(status, "gpu_hours"));
    write_hours(stream, "CPU worker-hours", farcall_value_get(status, "cpu_worker_hours"));
    write_section(stream, of_allocations, allocations, farcall_value_length(allocations), most_rows,
                  add_allocation);
    write_section(stream, of_jobs, farcall_value_get(status, "jobs"),
                  cli_count(status, "job_count"), most_rows, add_job);
    write_section(stream, of_waiting, waiting, farcall_value_length(waiting), most_rows,
                  add_waiting);
}

static void add_device(struct cli_table *table, const farcall_value *worker) {
    const farcall_value *gpu = farcall_value_get(worker, "gpu");
    unsigned long long threads = cli_count(worker, "threads");
    char text[WIDEST_TEXT + 1] = "";
    if (cli_says(worker, "device", "gpu"))
        to_ascii(text, cli_without_prefix("NVIDIA ", cli_text(gpu, "name")));
    else if (cli_says(worker, "device", "cpu"))
        snprintf(text, sizeof text, "CPU, %llu thread%s", threads, threads == 1 ? "" : "s");
    add_name(table, text, (int)strlen(text), WIDEST_DEVICE);
    if (cli_says(worker, "device", "gpu"))
        cli_table_add(table, "%3.0fG", cli_number(gpu, "memory") / (1 << 30));
    else
        cli_table_add(table, "%4s", "-");
}

static void add_task(struct cli_table *table, const farcall_value *worker) {
    const farcall_value *task = farcall_value_get(worker, "task");
    const farcall_value *ranks = farcall_value_get(worker, "ranks");
    char state[WIDEST_TEXT + 1], text[WIDEST_TEXT + 1], time[32], others[32] = "";
    size_t more = farcall_value_length(ranks);
    if (more && !*cli_text(task, "title")) {
        task = farcall_value_at(ranks, 0);
        more--;
    }
    if (more)
        snprintf(others, sizeof others, "(+%zu) ", more);
    to_ascii(state, cli_text(worker, "state"));
    add_rate(table, cli_number(task, "rate"));
    if (*to_ascii(text, cli_text(worker, "message")))
        cli_table_add(table, "%s: %s", state, text);
    else if (!*to_ascii(text, cli_text(task, "title")))
        cli_table_add(table, "%s", state);
    else if (cli_number(task, "seconds") >= 1)
        cli_table_add(table, "%s[%s] %s", others, cli_duration(time, cli_number(task, "seconds")),
                      text);
    else
        cli_table_add(table, "%s%s", others, text);
}

static void add_gpu_use(struct cli_table *table, const farcall_value *worker) {
    struct fc_buffer text = {0};
    FC_EACH (gpu, farcall_value_get(worker, "gpu_use")) {
        fc_buffer_printf(&text, "%s%4.1fG", text.size ? ", " : "",
                         cli_number(gpu, "used_memory") / (1 << 30));
        if (has_number(gpu, "load"))
            fc_buffer_printf(&text, " %3.0f%%", 100 * cli_number(gpu, "load"));
    }
    cli_table_add(table, "%s", text.size ? fc_buffer_text(&text) : "    -");
    fc_buffer_release(&text);
}

static void add_worker(struct cli_table *table, const farcall_value *worker,
                       unsigned long long last, bool shows_gpu_use) {
    char host[WIDEST_TEXT + 1];
    double seconds = cli_number(worker, "seconds");
    cli_table_add(table, last == cli_count(worker, "id") ? "%llu" : "%llu-%llu",
                  cli_count(worker, "id"), last);
    add_name(table, host, (int)strcspn(to_ascii(host, cli_text(worker, "host")), "."), WIDEST_HOST);
    add_device(table, worker);
    if (shows_gpu_use)
        add_gpu_use(table, worker);
    if (seconds > 0)
        cli_table_add(table, "%3.0f%%", 100 * cli_number(worker, "busy_seconds") / seconds);
    else
        cli_table_add(table, "%4s", "-");
    add_task(table, worker);
}

/* Workers that were given back leave gaps in the ids. */
static bool wait_together(const farcall_value *worker, const farcall_value *next) {
    return cli_says(worker, "state", "waiting") && cli_says(next, "state", "waiting") &&
           cli_count(next, "id") == cli_count(worker, "id") + 1;
}

void cli_write_workers(FILE *stream, const farcall_value *status) {
    static const char *const titles[] = {"ID",   "HOST",     "DEVICE", " MEM",
                                         "BUSY", "    RATE", "TASK",   NULL};
    static const char *const with_gpu_use[] = {"ID",   "HOST",     "DEVICE", " MEM", " USED LOAD",
                                               "BUSY", "    RATE", "TASK",   NULL};
    const farcall_value *workers = farcall_value_get(status, "workers");
    bool shows_gpu_use = false;
    FC_EACH (worker, workers)
        shows_gpu_use |= cli_length(worker, "gpu_use") > 0;
    struct cli_table table = cli_table_titled(shows_gpu_use ? with_gpu_use : titles);
    for (size_t i = 0; i < farcall_value_length(workers); i++) {
        const farcall_value *worker = farcall_value_at(workers, i);
        while (wait_together(farcall_value_at(workers, i), farcall_value_at(workers, i + 1)))
            i++;
        add_worker(&table, worker, cli_count(farcall_value_at(workers, i), "id"), shows_gpu_use);
    }
    cli_table_write(&table, stream);
}

const char *cli_print_cut(const char *text, int columns) {
    const char *end = text + strcspn(text, "\n"), *at = text, *last = text;
    for (; at < end && ((*at & 0xc0) == 0x80 || columns-- > 0); at++)
        last = (*at & 0xc0) == 0x80 ? last : at;
    fwrite(text, 1, (size_t)((at < end ? last : end) - text), stdout);
    if (at < end)
        fputs(cli_has_unicode() ? "…" : ">", stdout);
    return end + (*end == '\n');
}

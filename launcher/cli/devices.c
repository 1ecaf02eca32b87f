/* The command devices. */
#include "launcher/cli/cli.h"

static void add_gpu(struct cli_table *table, const farcall_value *worker) {
    const farcall_value *gpu = farcall_value_get(worker, "gpu");
    const char *toolkit = cli_text(farcall_value_get(worker, "toolkit"), "version");
    cli_table_add(table, "%s, %s, %.0f GiB", cli_text(gpu, "name"), cli_text(gpu, "arch"),
                  cli_number(gpu, "memory") / (1 << 30));
    cli_table_add(table, "%s", cli_text(farcall_value_get(worker, "driver"), "version"));
    cli_table_add(table, "%s", *toolkit ? toolkit : "none");
}

static void add_cpu(struct cli_table *table, const farcall_value *worker) {
    cli_table_add(table, "CPU, %s, %llu thread%s", cli_text(worker, "simd"),
                  cli_count(worker, "threads"), cli_count(worker, "threads") == 1 ? "" : "s");
    cli_table_add(table, "-");
    cli_table_add(table, "-");
}

static bool has_gpu(const farcall_value *worker) {
    return cli_says(worker, "device", "gpu");
}

/* Neighbours with one reason share a line. */
static void print_reasons(const farcall_value *workers) {
    size_t count = farcall_value_length(workers);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        const farcall_value *worker = farcall_value_at(workers, first);
        const char *reason = cli_text(worker, "reason");
        while (end < count &&
               strcmp(cli_text(farcall_value_at(workers, end), "reason"), reason) == 0)
            end++;
        if (!*reason)
            continue;
        printf("\nNo %s for worker%s %llu", has_gpu(worker) ? "toolkit" : "GPU",
               end - first > 1 ? "s" : "", cli_count(worker, "id"));
        if (end - first > 1)
            printf("-%llu", cli_count(farcall_value_at(workers, end - 1), "id"));
        fputs(": ", stdout);
        cli_write_line(stdout, reason);
    }
}

static void print(const struct cli_call *call, const farcall_value *reply) {
    static const char *const titles[] = {"WORKER", "HOST", "DEVICE", "DRIVER", "TOOLKIT", NULL};
    const farcall_value *workers = farcall_value_get(reply, "workers");
    struct cli_table table = cli_table_titled(titles);
    (void)call;
    FC_EACH (worker, workers) {
        cli_table_add(&table, "%llu", cli_count(worker, "id"));
        cli_table_add(&table, "%s", cli_text(worker, "host"));
        (has_gpu(worker) ? add_gpu : add_cpu)(&table, worker);
    }
    cli_table_write(&table, stdout);
    print_reasons(workers);
}

/* The pool has already warned of each worker that is missing. */
static int judge(const farcall_value *reply) {
    bool any_failed = cli_length(reply, "failed") > 0;
    return any_failed ? farcall_status_exit_code(FARCALL_LAUNCH_FAILED) : 0;
}

static int run(const struct cli_call *call) {
    farcall_error *error = NULL;
    farcall_job *job = farcall_job_devices(&error);
    return cli_run_job(call, job, error);
}

const struct cli_command cli_devices = {
    .name = "devices",
    .operands = "",
    .summary = "start workers and show what each has",
    .description =
        "Starts workers and prints each one's host, device, driver and toolkit, and for a\n"
        "CPU worker why it has no GPU. Exits 3 if any worker could not start.\n",
    .examples = "  farcall devices\n"
                "  farcall devices --device gpu -p a100 --workers 4\n",
    .run = run,
    .print = print,
    .judge = judge,
};

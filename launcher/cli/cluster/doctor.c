#include "launcher/cli/cluster/findings.h"

#include <stdlib.h>
#include <string.h>

/* The exact sum of the first ten uniform floats of cuRAND's Philox generator with this seed. */
#define KNOWN_JOB "--count 10 --seed 42 --timeout 5m"
#define KNOWN_SUM 3.494279371574521

struct visit {
    farcall_pool *pool;
    struct cli_findings findings;
    int signals, signal;
};

/* The result, or NULL with the error or after a signal. */
static const farcall_value *await(struct visit *visit, farcall_future *future,
                                  farcall_error **error) {
    if (future && !visit->signal)
        visit->signal = cli_await(visit->pool, future, visit->signals);
    return future && !visit->signal ? farcall_future_result(future, error) : NULL;
}

static farcall_value *list_workers(struct visit *visit, farcall_error **error) {
    farcall_job *job = farcall_job_devices(error);
    farcall_future *future = farcall_submit(visit->pool, job, error);
    const farcall_value *reply = await(visit, future, error);
    farcall_value *roster = reply ? farcall_value_copy(reply) : NULL;
    farcall_future_free(future);
    farcall_job_free(job);
    return roster;
}

/* The shell's, Slurm's and mpirun's ways to say that a program on the node did not run. */
static bool blames_worker_program(const char *message) {
    static const char *const signs[] = {"execve(",           "not found",        "No such file",
                                        "Permission denied", "cannot execute",   "Exec format",
                                        "shared libraries",  "is not a program", "is not beside"};
    if (strstr(message, "--setup failed") || strstr(message, "--worker-prefix must"))
        return true;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strstr(message, signs[i]) &&
            (strstr(message, "farcall-worker") || strstr(message, "execve(")))
            return true;
    return false;
}

/* A worker that never reported got as far as one of the first three checks. */
static void explain_absence(struct visit *visit, const farcall_value *worker, const char *code,
                            const char *message) {
    struct cli_findings *findings = &visit->findings;
    bool reached_node = strcmp(code, "unreachable") == 0 || *cli_text(worker, "host");
    if (!reached_node && !blames_worker_program(message)) {
        cli_findings_add(findings, "launch", "failed", worker, "%s", message);
        return;
    }
    if (!worker && !strstr(message, "is not beside"))
        cli_findings_add(findings, "launch", "ok", NULL, "the launcher ran");
    if (strcmp(code, "unreachable") != 0) {
        cli_findings_add(findings, "worker", "failed", worker, "%s%s", message,
                         strstr(message, "Farcall must lie")
                             ? ""
                             : "\n  Farcall must lie on a path that the nodes see too, and any "
                               "--setup and --worker-prefix must work there");
        return;
    }
    if (!worker)
        cli_findings_add(findings, "worker", "ok", NULL, "farcall-worker runs on the node");
    cli_findings_add(findings, "route", "failed", worker, "%s", message);
}

static void report_arrival(struct visit *visit, const farcall_value *worker) {
    struct cli_findings *findings = &visit->findings;
    const farcall_value *gpu = farcall_value_get(worker, "gpu");
    const farcall_value *driver = farcall_value_get(worker, "driver");
    bool is_needed = strcmp(cli_text(worker, "gpu_failed"), "required") == 0;
    cli_findings_add(findings, "worker", "ok", worker, "farcall-worker runs");
    cli_findings_add(findings, "route", "ok", worker, "connected and proved the pool's key");
    if (farcall_value_type(gpu) == FARCALL_MAP)
        cli_findings_add(findings, "driver", "ok", worker, "%s, %s; driver for CUDA %s, %s",
                         cli_text(gpu, "name"), cli_text(gpu, "arch"), cli_text(driver, "version"),
                         cli_text(driver, "path"));
    else if (farcall_value_get(worker, "gpu_failed"))
        cli_findings_add(findings, "driver", is_needed ? "failed" : "warning", worker, "%s",
                         cli_text(worker, "reason"));
    else
        cli_findings_add(findings, "driver", "skipped", worker, "%s", cli_text(worker, "reason"));
}

static void report_checkup(struct visit *visit, const farcall_value *worker,
                           const farcall_value *checks, const farcall_error *error) {
    if (error)
        cli_findings_add(&visit->findings, "worker", "failed", worker, "%s",
                         farcall_error_message(error));
    for (size_t i = 0; i < farcall_value_length(checks); i++) {
        const farcall_value *check = farcall_value_at(checks, i);
        cli_findings_add(&visit->findings, cli_text(check, "check"), cli_text(check, "status"),
                         worker, "%s", cli_text(check, "message"));
    }
}

static const farcall_value *find_worker(const farcall_value *roster, unsigned long long id) {
    const farcall_value *workers = farcall_value_get(roster, "workers");
    for (size_t i = 0; i < farcall_value_length(workers); i++)
        if (cli_count(farcall_value_at(workers, i), "id") == id)
            return farcall_value_at(workers, i);
    return NULL;
}

/* A worker whose GPU cannot run the kernel moves to the CPU, and says why when asked again. */
static void report_kernel(struct visit *visit, const farcall_value *worker,
                          const farcall_value *reply, const farcall_error *error) {
    struct cli_findings *findings = &visit->findings;
    const farcall_value *share = farcall_value_at(farcall_value_get(reply, "workers"), 0);
    const char *device = cli_text(worker, "device");
    double sum = cli_number(farcall_value_get(reply, "result"), "sum");
    if (!reply) {
        cli_findings_add(findings, "kernel", "failed", worker, "%s", farcall_error_message(error));
    } else if (strcmp(cli_text(share, "device"), device) != 0) {
        farcall_value *roster = list_workers(visit, NULL);
        cli_findings_add(findings, "kernel", "failed", worker, "%s",
                         cli_text(find_worker(roster, cli_count(worker, "id")), "reason"));
        farcall_value_free(roster);
    } else if (sum != KNOWN_SUM) {
        cli_findings_add(findings, "kernel", "failed", worker,
                         "the sum is %.17g, not %.17g. Do not trust this node's results", sum,
                         KNOWN_SUM);
    } else {
        cli_findings_add(findings, "kernel", "ok", worker, "the known answer, on the %s",
                         strcmp(device, "gpu") == 0 ? "GPU" : "CPU");
    }
}

typedef void reporter(struct visit *visit, const farcall_value *worker, const farcall_value *result,
                      const farcall_error *error);

/* Unlike farcall_submit_on_all, this hears every worker out when one fails. Frees the job. */
static void ask_each(struct visit *visit, const farcall_value *workers, farcall_job *job,
                     reporter *report) {
    size_t count = farcall_value_length(workers);
    farcall_future **futures = cli_allocated(calloc(count + 1, sizeof(farcall_future *)));
    for (size_t i = 0; i < count; i++)
        futures[i] = cli_allocated(farcall_submit_on(
            visit->pool, job, cli_count(farcall_value_at(workers, i), "id"), NULL));
    for (size_t i = 0; i < count; i++) {
        farcall_error *error = NULL;
        const farcall_value *result = await(visit, futures[i], &error);
        report(visit, farcall_value_at(workers, i), result, error);
        farcall_error_free(error);
        farcall_future_free(futures[i]);
    }
    free(futures);
    farcall_job_free(job);
}

static void check_workers(struct visit *visit, const farcall_value *roster) {
    const farcall_value *workers = farcall_value_get(roster, "workers");
    const farcall_value *failed = farcall_value_get(roster, "failed");
    size_t count = farcall_value_length(workers);
    cli_findings_add(&visit->findings, "launch", "ok", NULL, "%zu worker%s started", count,
                     count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        report_arrival(visit, farcall_value_at(workers, i));
    for (size_t i = 0; i < farcall_value_length(failed); i++) {
        const farcall_value *worker = farcall_value_at(failed, i);
        explain_absence(visit, worker, cli_text(worker, "code"), cli_text(worker, "message"));
    }
    farcall_options *known = farcall_options_parse(KNOWN_JOB, NULL);
    ask_each(visit, workers, farcall_job_checkup(NULL), report_checkup);
    ask_each(visit, workers, farcall_job_reduce("sum", known, NULL), report_kernel);
    farcall_options_free(known);
}

static void check_ranks_program(struct cli_findings *findings) {
    farcall_error *error = NULL;
    char *path = farcall_ranks_program(&error);
    cli_findings_add(findings, "mpi", path ? "ok" : "warning", NULL, "%s",
                     path ? path : farcall_error_message(error));
    farcall_free(path);
    farcall_error_free(error);
}

/* What goes wrong gets its line at the end. */
static void pass_on_notes(void *context, farcall_level level, const char *text) {
    if (level != FARCALL_WARNING || strstr(text, "share one GPU"))
        cli_notice(context, level, text);
}

static int run(const struct cli_call *call) {
    if (cli_option(call->options, FC_OPT_DRY_RUN))
        return cli_print_launch_command(call);
    struct visit visit = {.signals = cli_watch_signals()};
    farcall_error *error = NULL;
    farcall_options_on_notice(call->options, pass_on_notes, NULL);
    visit.pool = farcall_pool_open_for_checkup(call->options, &error);
    farcall_value *roster = list_workers(&visit, &error);
    farcall_status status = farcall_error_status(error);
    int code;
    if (roster)
        check_workers(&visit, roster);
    else if (error)
        explain_absence(&visit, NULL, farcall_status_name(status), farcall_error_message(error));
    check_ranks_program(&visit.findings);
    if (visit.signal) {
        code = 128 + visit.signal;
    } else if (status == FARCALL_BAD_INPUT) {
        code = cli_refuse(call, "%s", farcall_error_message(error));
    } else {
        code = cli_findings_print(&visit.findings, call->json,
                                  status == FARCALL_UNREACHABLE
                                      ? "no worker connected; `srun OPTIONS farcall doctor` checks "
                                        "a node from inside"
                                      : "no worker connected");
    }
    cli_stop_watching_signals(visit.signals);
    farcall_pool_close(visit.pool);
    cli_findings_release(&visit.findings);
    farcall_value_free(roster);
    farcall_error_free(error);
    return code;
}

const struct cli_command cli_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "check the whole path, from submission to a kernel's result",
    .description =
        "Starts workers with the options given and prints a line for each check, with the\n"
        "fix for what failed. Without Slurm's options it checks this machine or allocation\n"
        "and submits nothing. Exits 3 if a check failed; a warning does not count.\n",
    .examples = "  farcall doctor\n"
                "  farcall doctor --device gpu -p a100 --setup 'module load cuda'\n",
    .run = run,
};

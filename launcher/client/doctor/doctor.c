/* The checks of `farcall doctor`, from the launch to a kernel's result. They use a pool as any
 * program would. Workers with the same finding share one, and no fault ends the checks early. */
#include "launcher/options/options.h"
#include "proto/support/array.h"
#include "proto/value.h"

#include <stdarg.h>
#include <stdio.h>

/* The exact sum of the first ten uniform floats of cuRAND's Philox generator with this seed. */
#define KNOWN_JOB "--count 10 --seed 42 --timeout 5m"
#define KNOWN_SUM 3.494279371574521

#define LOOK_SECONDS 0.1

struct visit {
    const farcall_options *options;
    farcall_value *findings; /* in the order of their making */
    farcall_pool *pool;
    bool is_cancelled;
};

static bool says(const farcall_value *map, const char *key, const char *text) {
    return strcmp(fc_get_text(map, key), text) == 0;
}

static farcall_value *make_finding(const char *check, const char *status, const char *message) {
    farcall_value *finding = farcall_value_map();
    fc_put_text(finding, "check", check);
    fc_put_text(finding, "status", status);
    fc_put_text(finding, "message", message);
    FC_ADD(finding, "workers", farcall_value_list());
    FC_ADD(finding, "hosts", farcall_value_list());
    return finding;
}

/* NULL when out of memory. */
static const farcall_value *find_or_add(farcall_value *findings, const char *check,
                                        const char *status, const char *message) {
    FC_EACH (old, findings)
        if (says(old, "check", check) && says(old, "status", status) &&
            says(old, "message", message))
            return old;
    farcall_value *finding = make_finding(check, status, message);
    return farcall_value_append(findings, finding) ? finding : NULL;
}

/* The findings are not shared until the report is made, so their lists may still grow. */
static void add_worker(const farcall_value *finding, const farcall_value *worker) {
    farcall_value *hosts = (farcall_value *)farcall_value_get(finding, "hosts");
    const char *host = fc_get_text(worker, "host");
    farcall_value_append((farcall_value *)farcall_value_get(finding, "workers"),
                         farcall_value_uint(fc_get_count(worker, "id")));
    FC_EACH (known, hosts)
        if (strcmp(fc_text_of(known), host) == 0)
            return;
    if (*host)
        farcall_value_append(hosts, farcall_value_string(host));
}

/* `worker` is an entry of what farcall_job_devices gives, or NULL. */
__attribute__((format(printf, 5, 6))) static void add_finding(struct visit *visit,
                                                              const char *check, const char *status,
                                                              const farcall_value *worker,
                                                              const char *format, ...) {
    char message[16384];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const farcall_value *finding = find_or_add(visit->findings, check, status, message);
    if (worker)
        add_worker(finding, worker);
}

/* The result, or NULL with the error or after a cancel. */
static const farcall_value *await_result(struct visit *visit, farcall_future *future,
                                         farcall_error **error) {
    while (future && !visit->is_cancelled && !farcall_future_wait(future, LOOK_SECONDS))
        visit->is_cancelled = !fc_options_keep_waiting(visit->options);
    return visit->is_cancelled ? NULL : farcall_future_result(future, error);
}

static farcall_value *list_workers(struct visit *visit, farcall_error **error) {
    farcall_job *job = farcall_job_devices(error);
    farcall_future *future = farcall_submit(visit->pool, job, error);
    const farcall_value *reply = await_result(visit, future, error);
    farcall_value *roster = fc_value_share(reply);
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
    bool reached_node = strcmp(code, "unreachable") == 0 || *fc_get_text(worker, "host");
    if (!reached_node && !blames_worker_program(message)) {
        add_finding(visit, "launch", "failed", worker, "%s", message);
        return;
    }
    if (!worker && !strstr(message, "is not beside"))
        add_finding(visit, "launch", "ok", NULL, "the launcher ran");
    if (strcmp(code, "unreachable") != 0) {
        add_finding(visit, "worker", "failed", worker, "%s%s", message,
                    strstr(message, "Farcall must lie")
                        ? ""
                        : "\n  Farcall must lie on a path that the nodes see too, and any "
                          "--setup and --worker-prefix must work there");
        return;
    }
    if (!worker)
        add_finding(visit, "worker", "ok", NULL, "farcall-worker runs on the node");
    add_finding(visit, "route", "failed", worker, "%s", message);
}

static void report_arrival(struct visit *visit, const farcall_value *worker) {
    const farcall_value *gpu = farcall_value_get(worker, "gpu");
    const farcall_value *driver = farcall_value_get(worker, "driver");
    bool is_needed = says(worker, "gpu_failed", "required");
    add_finding(visit, "worker", "ok", worker, "farcall-worker runs");
    add_finding(visit, "route", "ok", worker, "connected and proved the pool's key");
    if (farcall_value_type(gpu) == FARCALL_MAP)
        add_finding(visit, "driver", "ok", worker, "%s, %s; driver for CUDA %s, %s",
                    fc_get_text(gpu, "name"), fc_get_text(gpu, "arch"),
                    fc_get_text(driver, "version"), fc_get_text(driver, "path"));
    else if (farcall_value_get(worker, "gpu_failed"))
        add_finding(visit, "driver", is_needed ? "failed" : "warning", worker, "%s",
                    fc_get_text(worker, "reason"));
    else
        add_finding(visit, "driver", "skipped", worker, "%s", fc_get_text(worker, "reason"));
}

static void report_checkup(struct visit *visit, const farcall_value *worker,
                           const farcall_value *checks, const farcall_error *error) {
    if (error)
        add_finding(visit, "worker", "failed", worker, "%s", farcall_error_message(error));
    FC_EACH (check, checks)
        add_finding(visit, fc_get_text(check, "check"), fc_get_text(check, "status"), worker, "%s",
                    fc_get_text(check, "message"));
}

static const farcall_value *find_worker(const farcall_value *roster, unsigned long long id) {
    FC_EACH (worker, farcall_value_get(roster, "workers"))
        if (fc_get_count(worker, "id") == id)
            return worker;
    return NULL;
}

/* A worker whose GPU cannot run the kernel moves to the CPU, and says why when asked again. */
static void report_kernel(struct visit *visit, const farcall_value *worker,
                          const farcall_value *reply, const farcall_error *error) {
    const farcall_value *share = farcall_value_at(farcall_value_get(reply, "workers"), 0);
    const char *device = fc_get_text(worker, "device");
    double sum = fc_get_real(farcall_value_get(reply, "result"), "sum");
    if (!reply) {
        add_finding(visit, "kernel", "failed", worker, "%s", farcall_error_message(error));
    } else if (!says(share, "device", device)) {
        farcall_value *roster = list_workers(visit, NULL);
        add_finding(visit, "kernel", "failed", worker, "%s",
                    fc_get_text(find_worker(roster, fc_get_count(worker, "id")), "reason"));
        farcall_value_free(roster);
    } else if (sum != KNOWN_SUM) {
        add_finding(visit, "kernel", "failed", worker,
                    "the sum is %.17g, not %.17g. Do not trust this node's results", sum,
                    KNOWN_SUM);
    } else {
        add_finding(visit, "kernel", "ok", worker, "the known answer, on the %s",
                    strcmp(device, "gpu") == 0 ? "GPU" : "CPU");
    }
}

typedef void reporter(struct visit *visit, const farcall_value *worker, const farcall_value *result,
                      const farcall_error *error);

/* Unlike farcall_submit_on_all, this hears every worker out when one fails. Frees the job. */
static void ask_each(struct visit *visit, const farcall_value *workers, farcall_job *job,
                     reporter *report) {
    size_t count = farcall_value_length(workers);
    farcall_future **futures = calloc(count + 1, sizeof(farcall_future *));
    for (size_t i = 0; futures && i < count; i++)
        futures[i] = farcall_submit_on(visit->pool, job,
                                       fc_get_count(farcall_value_at(workers, i), "id"), NULL);
    for (size_t i = 0; i < count; i++) {
        farcall_error *error = NULL;
        farcall_future *future = futures ? futures[i] : NULL; /* whose lack is an error too */
        const farcall_value *result = await_result(visit, future, &error);
        report(visit, farcall_value_at(workers, i), result, error);
        farcall_error_free(error);
        farcall_future_free(future);
    }
    free(futures);
    farcall_job_free(job);
}

static void check_workers(struct visit *visit, const farcall_value *roster) {
    const farcall_value *workers = farcall_value_get(roster, "workers");
    size_t count = farcall_value_length(workers);
    add_finding(visit, "launch", "ok", NULL, "%zu worker%s started", count, count == 1 ? "" : "s");
    FC_EACH (worker, workers)
        report_arrival(visit, worker);
    FC_EACH (worker, farcall_value_get(roster, "failed"))
        explain_absence(visit, worker, fc_get_text(worker, "code"), fc_get_text(worker, "message"));
    farcall_options *known = farcall_options_parse(KNOWN_JOB, NULL);
    ask_each(visit, workers, farcall_job_checkup(NULL), report_checkup);
    ask_each(visit, workers, farcall_job_reduce("sum", known, NULL), report_kernel);
    farcall_options_free(known);
}

static void check_ranks_program(struct visit *visit) {
    farcall_error *error = NULL;
    char *path = farcall_ranks_program(&error);
    add_finding(visit, "mpi", path ? "ok" : "warning", NULL, "%s",
                path ? path : farcall_error_message(error));
    farcall_free(path);
    farcall_error_free(error);
}

/* Takes the findings in the order of the checks, and adds each check that was not reached. */
static farcall_value *make_report(struct visit *visit, const char *why_skipped) {
    static const char *const checks[] = {"launch",   "worker", "route", "driver", "nvrtc", "curand",
                                         "compiler", "limits", "cache", "kernel", "mpi"};
    farcall_value *report = farcall_value_map(), *list = farcall_value_list();
    bool good = true;
    for (size_t k = 0; k < sizeof checks / sizeof *checks; k++) {
        size_t before = farcall_value_length(list);
        FC_EACH (finding, visit->findings) {
            if (!says(finding, "check", checks[k]))
                continue;
            good &= !says(finding, "status", "failed");
            farcall_value_append(list, fc_value_share(finding));
        }
        if (farcall_value_length(list) == before)
            farcall_value_append(list, make_finding(checks[k], "skipped", why_skipped));
    }
    FC_ADD(report, "ok", farcall_value_bool(good));
    FC_ADD(report, "checks", list);
    return report;
}

farcall_value *farcall_doctor(const farcall_options *options, farcall_error **error) {
    if (error && *error)
        return NULL;
    struct visit visit = {options, farcall_value_list(),
                          .is_cancelled = !fc_options_keep_waiting(options)};
    farcall_error *cause = NULL;
    farcall_value *report = NULL;
    visit.pool = visit.is_cancelled ? NULL : farcall_pool_open_for_checkup(options, &cause);
    farcall_value *roster = list_workers(&visit, &cause);
    farcall_status status = farcall_error_status(cause);
    if (roster)
        check_workers(&visit, roster);
    else
        explain_absence(&visit, NULL, farcall_status_name(status), farcall_error_message(cause));
    check_ranks_program(&visit);
    if (visit.is_cancelled)
        fc_error_set(error, FARCALL_CANCELLED, "the checks were cancelled");
    else if (status == FARCALL_BAD_INPUT)
        fc_error_copy(error, cause);
    else if (fc_value_check(visit.findings, "the list of findings", error))
        report = make_report(&visit, status == FARCALL_UNREACHABLE
                                         ? "no worker connected; `srun OPTIONS farcall doctor` "
                                           "checks a node from inside"
                                         : "no worker connected");
    farcall_pool_close(visit.pool);
    farcall_value_free(visit.findings);
    farcall_value_free(roster);
    farcall_error_free(cause);
    return report;
}

/* What a worker can find out about its own node, for `farcall doctor`. */
#include "worker/cuda/backend.h"
#include "worker/cuda/curand.h"
#include "worker/cuda/toolkit.h"
#include "worker/executor/task.h"
#include "worker/kernel/build.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

static __attribute__((format(printf, 4, 5))) void
add_check(farcall_value *checks, const char *name, const char *status, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    farcall_value *check = farcall_value_map();
    fc_put_text(check, "check", name);
    fc_put_text(check, "status", status);
    fc_put_text(check, "message", message);
    farcall_value_append(checks, check);
}

/* Lacking a compiler is only a warning, since the coordinator's host may compile instead. */
static void check_nvrtc(farcall_value *checks, const struct fc_hardware *hardware) {
    farcall_error *error = NULL;
    struct fc_nvrtc *nvrtc =
        fc_nvrtc_open(hardware->cuda_home, fc_gpu_platform(hardware->gpu), &error);
    if (nvrtc)
        add_check(checks, "nvrtc", "ok", "%d.%d, %s", FC_VERSION_PARTS(nvrtc->version),
                  nvrtc->path);
    else
        add_check(checks, "nvrtc", "warning", "%s", farcall_error_message(error));
    fc_nvrtc_close(nvrtc);
    farcall_error_free(error);
}

static void check_curand(farcall_value *checks, const struct fc_hardware *hardware) {
    struct fc_curand curand;
    farcall_error *error = NULL;
    int driver = fc_gpu_platform(hardware->gpu).driver_version;
    if (fc_curand_load(&curand, hardware->cuda_home, driver, &error))
        add_check(checks, "curand", "ok", "%d.%d, %s", curand.version / 1000,
                  curand.version % 1000 / 100, curand.path);
    else
        add_check(checks, "curand", "warning", "%s. Only --engine curand and bench use it",
                  farcall_error_message(error));
    farcall_error_free(error);
}

static void check_compiler(farcall_value *checks, const struct fc_hardware *hardware) {
    struct fc_cc cc;
    struct fc_buffer object = {0};
    farcall_error *error = NULL;
    if (fc_cc_find(&cc, &error) && fc_cc_compile(&cc, fc_cpu_simd(hardware->cpu),
                                                 "int one(void) { return 1; }\n", &object, &error))
        add_check(checks, "compiler", "ok", "%s", cc.version);
    else
        add_check(checks, "compiler", "warning", "%s. Only --kernel and --expr need one",
                  farcall_error_message(error));
    fc_buffer_release(&object);
    farcall_error_free(error);
}

/* A login node's limits are often tight, and Slurm copies them into the job. */
static void check_limits(farcall_value *checks, const struct fc_hardware *hardware) {
    const struct {
        int resource;
        char flag;
        rlim_t unit, wanted;
        const char *what, *harm;
    } limits[] = {
        {RLIMIT_CPU, 't', 1, RLIM_INFINITY, "seconds of CPU time", "a long job is killed"},
        {RLIMIT_AS, 'v', 1024, RLIM_INFINITY, "KiB of address space", "CUDA may not start"},
        {RLIMIT_DATA, 'd', 1024, RLIM_INFINITY, "KiB of data", "large tasks may fail"},
        {RLIMIT_FSIZE, 'f', 1024, 1 << 30, "KiB in a file", "compilers and commands may fail"},
        {RLIMIT_STACK, 's', 1024, 1 << 20, "KiB of stack", "tasks may crash"},
        {RLIMIT_NOFILE, 'n', 1, 256, "open files", "tasks may fail"},
        {RLIMIT_NPROC, 'u', 1, hardware->threads + 64, "processes", "threads may not start"},
    };
    size_t before = farcall_value_length(checks);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) == 0 && limit.rlim_cur < limits[i].wanted)
            add_check(
                checks, "limits", "warning",
                "a worker is limited to %llu %s, so %s. Try --setup 'ulimit -S -%c hard' or, if "
                "Slurm copied the limit from the login node, --slurm-args=--propagate=NONE",
                (unsigned long long)(limit.rlim_cur / limits[i].unit), limits[i].what,
                limits[i].harm, limits[i].flag);
    }
    if (farcall_value_length(checks) == before)
        add_check(checks, "limits", "ok", "none is tight; a worker has %u thread%s",
                  hardware->threads, hardware->threads == 1 ? "" : "s");
}

static void check_cache(farcall_value *checks) {
    struct fc_cache_key key = {0};
    fc_cache_key_add_text(&key, "checkup");
    if (fc_cache_write(&key, "checkup", 7))
        add_check(checks, "cache", "ok", "compiled kernels are kept");
    else
        add_check(checks, "cache", "warning",
                  "the cache cannot be written, so every worker compiles its kernels anew. Point "
                  "XDG_CACHE_HOME at a folder that workers can write");
}

static farcall_value *run_checkup(struct fc_work *work, farcall_error **error) {
    farcall_value *checks = farcall_value_list();
    (void)error;
    check_nvrtc(checks, work->hardware);
    check_curand(checks, work->hardware);
    check_compiler(checks, work->hardware);
    check_limits(checks, work->hardware);
    check_cache(checks);
    return checks;
}

const struct fc_task_handler fc_checkup_handler = {.run = run_checkup};

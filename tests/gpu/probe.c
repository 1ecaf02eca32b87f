/* Usage: probe SLOT CUDA_HOME STEP...
 * Takes the back end through the steps in a fresh process, as the driver starts only once in each,
 * and prints what it saw as "key=value" lines. An empty CUDA_HOME means to search. */
#include "worker/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct fc_gpu_request request;
static struct fc_gpu *gpu;

static void print_text(const char *key, const char *text) {
    if (text)
        printf("%s=%s\n", key, text);
}

static bool step_open(farcall_error **error) {
    gpu = fc_gpu_open(&request, error);
    print_text("variable", getenv("CUDA_VISIBLE_DEVICES"));
    if (!gpu)
        return false;
    const struct fc_gpu_info *info = fc_gpu_describe(gpu);
    print_text("name", info->name);
    print_text("uuid", info->uuid);
    print_text("driver", info->driver_path);
    print_text("nvrtc", info->nvrtc_path);
    print_text("nvrtc_problem", info->nvrtc_problem);
    printf("visible=%u\narch=%d.%d\n", info->visible_gpus, info->compute_major,
           info->compute_minor);
    return true;
}

static bool step_reduce(farcall_error **error) {
    struct fc_reduction job = {.stream = {42, FC_UNIFORM, FC_F32, 0, 1}, .wants = FC_WANT_SUM};
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    if (!fc_gpu_reduce(gpu, &job, (struct fc_stream_range){.count = 10}, &summary, error))
        return false;
    return printf("sum=%.17g\n", fc_summary_statistics(&summary).sum) > 0;
}

static bool step_release(farcall_error **error) {
    (void)error;
    fc_gpu_release_context(gpu);
    return true;
}

/* Waits for a line, or the end, of standard input. */
static bool step_pause(farcall_error **error) {
    (void)error;
    puts("paused=yes");
    fflush(stdout);
    getchar();
    return true;
}

static void print_row(void *context, const struct fc_bench_row *row) {
    (void)context;
    printf("row=%s|%s|%g|%s|%g\n", row->work, row->path, row->rate, row->baseline,
           row->baseline_rate);
}

static bool step_bench_cpu(farcall_error **error) {
    return fc_bench_cpu(getenv("FARCALL_SIMD"), request.cuda_home, print_row, NULL, error);
}

static bool step_bench_curand(farcall_error **error) {
    return fc_bench_gpu_curand(gpu, request.cuda_home, print_row, NULL, error);
}

static bool take_step(const char *name, farcall_error **error) {
    static const struct {
        const char *name;
        bool (*take)(farcall_error **error);
    } steps[] = {{"open", step_open},           {"reduce", step_reduce},
                 {"release", step_release},     {"pause", step_pause},
                 {"bench-cpu", step_bench_cpu}, {"bench-curand", step_bench_curand}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (strcmp(name, steps[i].name) == 0)
            return steps[i].take(error);
    return fc_fail(error, FARCALL_BAD_INPUT, "no step is called %s", name);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    request = (struct fc_gpu_request){.slot = strtoul(argv[1], NULL, 10),
                                      .cuda_home = *argv[2] ? argv[2] : NULL};
    farcall_error *error = NULL;
    for (int i = 3; i < argc && !error; i++)
        take_step(argv[i], &error);
    farcall_status status = farcall_error_status(error);
    printf("status=%s\nmessage=%s\n", farcall_status_name(status), farcall_error_message(error));
    farcall_error_free(error);
    fc_gpu_close(gpu);
    return farcall_status_exit_code(status);
}

/* The fused kernel and the example kernels, against the same work in hand-written CUDA. */
#include "worker/bench/bench.h"

#include "worker/bench/race.h"

#include <math.h>

/* The warm-up soon multiplies this. */
#define STEP 256

/* The two sides draw other samples, so their means differ by chance, but not by this many standard
 * errors. Sums of floats add an error of their own. */
#define MOST_STANDARD_ERRORS 8
#define FLOAT_SUM_ERROR 1e-3

/* The host's side of kernels/gpu/by_hand.cu. */
struct by_hand {
    const struct fc_device *device;
    struct fc_module module;
    fc_cu_pointer totals;

    struct fc_entry entry; /* as choose_by_hand left it */
    double mean;           /* of the last run */
};

const struct fc_cuda_program fc_by_hand_program = {
    .main = {"built-in-by-hand.cu", "#include \"kernels/gpu/by_hand.cu\"\n"}, .may_contract = true};

/* Release it whether or not this succeeds. */
static bool open_by_hand(struct by_hand *by_hand, struct fc_gpu *gpu, farcall_error **error) {
    const struct fc_device *device = fc_gpu_device(gpu);
    *by_hand = (struct by_hand){.device = device};
    return fc_gpu_load(gpu, &fc_by_hand_program, &by_hand->module, error) &&
           fc_device_check(device, device->driver.allocate(&by_hand->totals, 2 * sizeof(double)),
                           "allocating memory", error);
}

static void close_by_hand(struct by_hand *by_hand) {
    if (by_hand->totals)
        by_hand->device->driver.deallocate(by_hand->totals);
    if (by_hand->module.handle)
        by_hand->device->driver.module_unload(by_hand->module.handle);
}

static uint64_t samples_of_round(const struct fc_entry *entry, const struct fc_bench_work *work) {
    return (uint64_t)entry->wave_blocks * entry->threads * work->round_samples;
}

static bool run_by_hand(void *state, const struct fc_bench_work *work, uint64_t count,
                        farcall_error **error) {
    struct by_hand *by_hand = state;
    const struct fc_device *device = by_hand->device;
    const struct fc_entry *entry = &by_hand->entry;
    uint64_t generator[] = {FC_BENCH_SEED, 0};
    uint32_t rounds = (uint32_t)(count / samples_of_round(entry, work));
    void *arguments[] = {generator, &rounds, (void *)work->params, &by_hand->totals};
    struct fc_grid grid = {entry->wave_blocks, 1, entry->threads};
    double totals[2];
    if (!fc_device_check(device, device->driver.fill(by_hand->totals, 0, sizeof totals),
                         "clearing memory", error) ||
        !fc_entry_launch(entry, device, grid, arguments, error) ||
        !fc_device_check(device,
                         device->driver.copy_to_host(totals, by_hand->totals, sizeof totals),
                         "running a kernel", error))
        return false;
    by_hand->mean = totals[0] / (double)count;
    return true;
}

static bool choose_by_hand(struct by_hand *by_hand, const struct fc_bench_work *work,
                           struct fc_racer *racer, farcall_error **error) {
    struct fc_entry *entry = &by_hand->entry;
    if (!fc_entry_find(entry, by_hand->device, by_hand->module.handle, work->by_hand, error) ||
        !fc_entry_fit(entry, by_hand->device, 0, error))
        return false;
    *racer = (struct fc_racer){
        .run = run_by_hand, .state = by_hand, .step = samples_of_round(entry, work)};
    return true;
}

static bool run_stream(void *gpu, const struct fc_bench_work *work, uint64_t count,
                       farcall_error **error) {
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    return fc_gpu_reduce(gpu, &work->reduction, (struct fc_stream_range){.count = count}, &summary,
                         error);
}

/* What the hand-written kernel should have found: from Farcall's run, or for a stream in theory. */
static bool does_same_work(const struct fc_bench_work *work, const struct fc_racer racers[2],
                           farcall_error **error) {
    const struct by_hand *by_hand = racers[1].state;
    struct fc_statistics expected = {.mean = work->reduction.stream.dist == FC_UNIFORM ? 0.5 : 0,
                                     .std = 1};
    if (work->file)
        expected = ((const struct fc_kernel_side *)racers[0].state)->first;
    double scatter = expected.std * sqrt(1 / (double)racers[0].count + 1 / (double)racers[1].count);
    double tolerance = MOST_STANDARD_ERRORS * scatter + FLOAT_SUM_ERROR * fabs(expected.mean);
    return fabs(by_hand->mean - expected.mean) <= tolerance ||
           fc_fail(error, FARCALL_TASK_FAILED,
                   "the hand-written %s has mean %g and not %g, so it does other work", work->name,
                   by_hand->mean, expected.mean);
}

struct bench {
    struct fc_gpu *gpu;
    struct fc_kernel_side kernels;
    struct by_hand by_hand;
    farcall_error *no_baseline;
    fc_bench_report *report;
    void *context;
};

static bool measure_work(struct bench *bench, const struct fc_bench_work *work,
                         farcall_error **error) {
    struct fc_racer racers[2] = {{.run = run_stream, .state = bench->gpu, .step = STEP}};
    if (work->file)
        racers[0] =
            (struct fc_racer){.run = fc_race_kernel, .state = &bench->kernels, .step = STEP};
    bool has_baseline = !bench->no_baseline;
    if (has_baseline && !choose_by_hand(&bench->by_hand, work, &racers[1], error))
        return false;
    if (!fc_race(racers, 1 + has_baseline, work, FC_WALL_CLOCK, error))
        return false;
    if (has_baseline && !does_same_work(work, racers, error))
        return false;
    struct fc_bench_row row = {.work = work->name,
                               .path = fc_gpu_describe(bench->gpu)->name,
                               .rate = racers[0].rate,
                               .baseline = has_baseline ? "hand-written CUDA, with inexact sums"
                                                        : farcall_error_message(bench->no_baseline),
                               .baseline_rate = racers[1].rate};
    bench->report(bench->context, &row);
    return true;
}

bool fc_bench_gpu(struct fc_gpu *gpu, const char *simd, fc_bench_report *report, void *context,
                  farcall_error **error) {
    struct bench bench = {.gpu = gpu, .report = report, .context = context};
    struct fc_cpu *cpu = fc_cpu_open(1, simd, error);
    bench.kernels.runner = cpu ? fc_runner_create(cpu, gpu) : NULL;
    bool ran = bench.kernels.runner || fc_fail_no_memory(error);
    open_by_hand(&bench.by_hand, gpu, &bench.no_baseline);
    for (size_t k = 0; ran && k < FC_BENCH_STREAMS; k++)
        ran = measure_work(&bench, &fc_bench_streams[k], error);
    for (size_t k = 0; ran && k < FC_BENCH_KERNELS; k++)
        ran = measure_work(&bench, &fc_bench_kernels[k], error);
    farcall_error_free(bench.no_baseline);
    close_by_hand(&bench.by_hand);
    fc_runner_destroy(bench.kernels.runner);
    fc_cpu_close(cpu);
    return ran;
}

/* The fused kernel and the example kernels, against the same work in hand-written CUDA. */
#include "worker/bench/bench.h"

#include "worker/bench/by_hand.h"
#include "worker/bench/product.h"

#include <math.h>

/* The warm-up soon multiplies this. */
#define STEP 256

/* The two sides draw other samples, so their means differ by chance, but not by this many standard
 * errors. Sums of floats add an error of their own. */
#define MOST_STANDARD_ERRORS 8
#define FLOAT_SUM_ERROR 1e-3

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
    const struct fc_by_hand *by_hand = racers[1].state;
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
    struct fc_by_hand by_hand;
    farcall_error *no_baseline;
    fc_bench_report *report;
    void *context;
};

static bool measure(struct bench *bench, const struct fc_bench_work *work, farcall_error **error) {
    struct fc_racer racers[2] = {{.run = run_stream, .state = bench->gpu, .step = STEP}};
    if (work->file)
        racers[0] =
            (struct fc_racer){.run = fc_race_kernel, .state = &bench->kernels, .step = STEP};
    bool has_baseline = !bench->no_baseline;
    if (has_baseline && !fc_by_hand_choose(&bench->by_hand, work, &racers[1], error))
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
    bool ran = bench.kernels.runner || fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    fc_by_hand_init(&bench.by_hand, gpu, &bench.no_baseline);
    for (size_t k = 0; ran && k < FC_BENCH_STREAMS; k++)
        ran = measure(&bench, &fc_bench_streams[k], error);
    for (size_t k = 0; ran && k < FC_BENCH_KERNELS; k++)
        ran = measure(&bench, &fc_bench_kernels[k], error);
    farcall_error_free(bench.no_baseline);
    fc_by_hand_release(&bench.by_hand);
    fc_runner_destroy(bench.kernels.runner);
    fc_cpu_close(cpu);
    return ran;
}

/* The CPU back end on one core: the streams against cuRAND's host generator and a sum, and the
 * example kernels against their plain loops. */
#include "worker/bench/bench.h"

#include "worker/bench/race.h"
#include "worker/cpu/cpu.h"
#include "worker/stored/reader.h"

#include <math.h>
#include <stdlib.h>

#define MAX_PATHS 3

/* The baseline's buffer stays in the second-level cache, and a call's overhead is lost in it. */
#define BATCH 32768
#define LANES 16

struct baseline {
    struct fc_curand curand;
    fc_curand_generator generator;
    void *values;
    volatile double total; /* so that the sum cannot be optimised away */
};

/* Independent partial sums, which compilers vectorise. Neither is exact, as Farcall's is. */
static double sum_floats(const float *values) {
    float lanes[LANES] = {0};
    for (size_t i = 0; i < BATCH; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane];
    double total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total;
}

static double sum_doubles(const double *values) {
    double lanes[LANES] = {0}, total = 0;
    for (size_t i = 0; i < BATCH; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane];
    for (size_t lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total;
}

static bool run_baseline(void *state, const struct fc_bench_work *work, uint64_t count,
                         farcall_error **error) {
    struct baseline *baseline = state;
    const struct fc_reduction *reduction = &work->reduction;
    for (uint64_t done = 0; done < count; done += BATCH) {
        if (!fc_curand_generate(&baseline->curand, baseline->generator, &reduction->stream,
                                baseline->values, BATCH, error))
            return false;
        baseline->total += reduction->stream.dtype == FC_F32 ? sum_floats(baseline->values)
                                                             : sum_doubles(baseline->values);
    }
    return true;
}

static bool open_baseline(struct baseline *baseline, const char *cuda_home, farcall_error **error) {
    baseline->values = malloc(BATCH * sizeof(double));
    if (!baseline->values)
        return fc_fail_no_memory(error);
    if (fc_curand_load(&baseline->curand, cuda_home, 0, error))
        baseline->generator = fc_curand_create(
            &baseline->curand, FC_CURAND_RNG_PSEUDO_PHILOX4_32_10, false, FC_BENCH_SEED, error);
    return baseline->generator != NULL;
}

static void close_baseline(struct baseline *baseline) {
    if (baseline->generator)
        baseline->curand.destroy(baseline->generator);
    free(baseline->values);
}

static bool run_path(void *cpu, const struct fc_bench_work *work, uint64_t count,
                     farcall_error **error) {
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    return fc_cpu_reduce(cpu, &work->reduction, 0, count, &summary, error);
}

static size_t open_paths(struct fc_racer *racers, const char *simd, farcall_error **error) {
    static const char *const all[MAX_PATHS] = {"avx512", "avx2", "portable"};
    size_t choices = simd ? 1 : MAX_PATHS, count = 0;
    for (size_t i = 0; i < choices; i++) {
        /* The last choice has to open. The others are those that a processor may lack. */
        struct fc_cpu *cpu = fc_cpu_open(1, simd ? simd : all[i], i + 1 == choices ? error : NULL);
        if (cpu)
            racers[count++] = (struct fc_racer){.run = run_path, .state = cpu, .step = BATCH};
    }
    return count;
}

#define BASELINE "cuRAND host Philox, then a sum"

static bool measure_engine(struct fc_cpu *cpu, const char *cuda_home, struct fc_racer baseline,
                           fc_bench_report *report, void *context, farcall_error **error) {
    struct fc_curand_side engine = {.stored = fc_stored_create(cpu, NULL, cuda_home)};
    struct fc_racer racers[] = {{.run = fc_race_curand_engine, .state = &engine, .step = FC_ROW},
                                baseline};
    bool ran = engine.stored ? fc_race(racers, 2, fc_bench_streams, FC_PROCESS_CLOCK, error)
                             : fc_fail_no_memory(error);
    if (ran)
        report(context, &(struct fc_bench_row){FC_BENCH_CURAND_WORK, fc_cpu_simd(cpu),
                                               racers[0].rate, BASELINE, racers[1].rate});
    fc_stored_destroy(engine.stored);
    return ran;
}

bool fc_bench_cpu(const char *simd, const char *cuda_home, fc_bench_report *report, void *context,
                  farcall_error **error) {
    struct fc_racer racers[MAX_PATHS + 1] = {0};
    size_t paths = open_paths(racers, simd, error);
    if (paths == 0)
        return false;
    struct baseline baseline = {0};
    farcall_error *no_baseline = NULL;
    bool compared = open_baseline(&baseline, cuda_home, &no_baseline), ran = true;
    racers[paths] = (struct fc_racer){.run = run_baseline, .state = &baseline, .step = BATCH};
    for (size_t work = 0; work < FC_BENCH_STREAMS && ran; work++) {
        ran = fc_race(racers, paths + compared, &fc_bench_streams[work], FC_PROCESS_CLOCK, error);
        for (size_t i = 0; i < paths && ran; i++)
            report(context,
                   &(struct fc_bench_row){
                       .work = fc_bench_streams[work].name,
                       .path = fc_cpu_simd(racers[i].state),
                       .rate = racers[i].rate,
                       .baseline = compared ? BASELINE : farcall_error_message(no_baseline),
                       .baseline_rate = racers[paths].rate,
                   });
    }
    if (ran && compared)
        ran = measure_engine(racers[0].state, cuda_home, racers[paths], report, context, error);
    farcall_error_free(no_baseline);
    close_baseline(&baseline);
    for (size_t i = 0; i < paths; i++)
        fc_cpu_close(racers[i].state);
    return ran;
}

#define STEP 256

static bool run_plain(void *total, const struct fc_bench_work *work, uint64_t count,
                      farcall_error **error) {
    (void)error;
    *(double *)total = work->plain(FC_BENCH_SEED, work->params, count);
    return true;
}

static bool measure_kernel(struct fc_bench_work work, struct fc_runner *runner,
                           struct fc_bench_row *row, farcall_error **error) {
    work.reduction.wants = FC_WANT_SUM; /* which is all that the plain loops keep */
    struct fc_kernel_side kernel = {.runner = runner};
    double plain_total = 0;
    if (!fc_race_kernel(&kernel, &work, STEP, error) ||
        !run_plain(&plain_total, &work, STEP, error))
        return false;
    if (!(fabs(kernel.total - plain_total) <= 1e-9 * plain_total))
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "the %s sums to %.17g and its plain loop to %.17g, so they do other work",
                       work.name, kernel.total, plain_total);
    struct fc_racer racers[] = {{.run = fc_race_kernel, .state = &kernel, .step = STEP},
                                {.run = run_plain, .state = &plain_total, .step = STEP}};
    if (!fc_race(racers, 2, &work, FC_PROCESS_CLOCK, error))
        return false;
    row->rate = racers[0].rate;
    row->baseline_rate = racers[1].rate;
    return true;
}

bool fc_bench_cpu_kernels(const char *simd, fc_bench_report *report, void *context,
                          farcall_error **error) {
    struct fc_cpu *cpu = fc_cpu_open(1, simd, error);
    struct fc_runner *runner = cpu ? fc_runner_create(cpu, NULL) : NULL;
    farcall_error *cause = NULL;
    for (size_t k = 0; runner && !cause && k < FC_BENCH_KERNELS; k++) {
        if (!fc_bench_kernels[k].plain)
            continue;
        struct fc_bench_row row = {.work = fc_bench_kernels[k].name,
                                   .path = fc_cpu_simd(cpu),
                                   .baseline = "scalar C loop on one core (Philox, libm, -O3)"};
        bool lacks_compiler = !measure_kernel(fc_bench_kernels[k], runner, &row, &cause) &&
                              farcall_error_status(cause) == FARCALL_LAUNCH_FAILED;
        if (lacks_compiler)
            row.baseline = farcall_error_message(cause);
        if (!cause || lacks_compiler)
            report(context, &row);
    }
    bool done = runner && (!cause || farcall_error_status(cause) == FARCALL_LAUNCH_FAILED);
    if (cause && !done)
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    fc_runner_destroy(runner);
    fc_cpu_close(cpu);
    return done || fc_fail_no_memory(error);
}

/* The example kernels, through the runner, against their plain loops on one core. */
#include "worker/bench/bench.h"

#include "worker/bench/race.h"

#include <math.h>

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
    return done || fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
}

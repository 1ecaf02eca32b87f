/* Users' kernels in the runner itself. */
#include "tests/gpu/support.h"

#include "worker/kernel/on_cpu.h"
#include "worker/kernel/runner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#define KERNEL(body)                                                                               \
    "FARCALL_PARAMS(n); FARCALL_OUTPUTS(x, index);\n"                                              \
    "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {\n"          \
    "out->index = farcall_index(rng);\n" body "}\n"

enum {
    SAMPLES = 3000,
    FIRST = 1000
};

/* With n = 0 it draws for as long as the values say. */
static const char walk[] =
    KERNEL("for (int k = 0; k < p->n; k++) out->x += farcall_normal(rng);\n"
           "while (p->n == 0 && out->x < 1) out->x += farcall_uniform(rng);");

static void store(struct fc_runner *runner, double n, double *samples) {
    farcall_error *error = NULL;
    struct fc_kernel_range range = {
        .first = FIRST, .count = SAMPLES, .samples = samples, .stored = SAMPLES};
    if (fc_runner_prepare(runner, walk, 0, &error))
        fc_runner_run(runner, &(struct fc_kernel_job){walk, 5, .params = {n}}, 1, &range, &error);
    assert_no_error(error);
}

static void stored_samples_agree_and_outlast_the_context(void **state) {
    static double on_cpu[SAMPLES][2], on_gpu[SAMPLES][2];
    struct fc_cpu *cpu = fc_cpu_open(3, NULL, NULL);
    struct fc_runner *plain = fc_runner_create(cpu, NULL), *checked = fc_runner_create(cpu, *state);
    for (int n = 3; n >= 0; n -= 3) {
        store(plain, n, *on_cpu);
        store(checked, n, *on_gpu);
        assert_memory_equal(on_cpu, on_gpu, sizeof on_cpu);
        for (int k = 0; k < SAMPLES; k++)
            assert_true(on_cpu[k][1] == FIRST + k && (n ? on_cpu[k][0] != 0 : on_cpu[k][0] >= 1));
        fc_gpu_release_context(*state);
    }
    fc_runner_destroy(checked);
    fc_runner_destroy(plain);
    fc_cpu_close(cpu);
}

/* The fast path gives no other numbers, so only this tells whether it is taken. */
static void fixed_draws_take_the_fast_path(void **state) {
    (void)state;
    static double samples[64][2];
    struct fc_signature signature;
    farcall_error *error = NULL;
    struct fc_cpu *cpu = fc_cpu_open(1, NULL, NULL);
    assert_true(fc_signature_read(walk, &signature, NULL));
    struct fc_cpu_kernel *kernel = fc_cpu_kernel_open(cpu, walk, &signature, &error);
    assert_no_error(error);
    static const struct {
        double n;
        bool is_planned;
    } cases[] = {{1, true}, {0, false}, {4096, true}, {4097, false}, {252, true}};
    for (size_t k = 0; k < COUNT(cases); k++) {
        struct fc_kernel_range range = {.count = 64, .samples = *samples, .stored = 64};
        assert_true(fc_cpu_kernel_run(
            kernel, &(struct fc_kernel_job){walk, 0, .params = {cases[k].n}}, &range, NULL));
        assert_int_equal(fc_cpu_kernel_is_planned(kernel), cases[k].is_planned);
    }
    fc_cpu_kernel_close(kernel);
    fc_cpu_close(cpu);
}

static void reduce(struct fc_runner *runner, const struct fc_kernel_job *jobs, unsigned points,
                   struct fc_kernel_range range) {
    farcall_error *error = NULL;
    if (fc_runner_prepare(runner, jobs->source, range.wants, &error))
        fc_runner_run(runner, jobs, points, &range, &error);
    assert_no_error(error);
}

/* The kernel has two outputs. The GPU runs all points together, and the CPU one by one. */
static void assert_points_agree(struct fc_gpu *gpu, const char *source, unsigned points,
                                uint64_t count, unsigned wants) {
    struct fc_cpu *cpu = fc_cpu_open((unsigned)get_nprocs(), NULL, NULL);
    struct fc_runner *plain = fc_runner_create(cpu, NULL), *checked = fc_runner_create(cpu, gpu);
    struct fc_kernel_job jobs[FC_MAX_POINTS];
    for (unsigned point = 0; point < points; point++)
        jobs[point] = (struct fc_kernel_job){source, 5, .params = {point % 7}};
    struct fc_kernel_range range = {.first = FIRST, .count = count, .wants = wants};
    if (wants & FC_WANT_HISTOGRAM)
        range.bins = (struct fc_bins){-2, 3, 11};
    struct fc_summary *on_gpu = range.summaries = fc_summaries_new(2 * points, range.bins.count);
    reduce(checked, jobs, points, range);
    for (unsigned point = 0; point < points; point++) {
        range.summaries = fc_summaries_new(2, range.bins.count);
        reduce(plain, &jobs[point], 1, range);
        for (unsigned k = 0; k < 2; k++)
            if (!fc_summary_equal(&on_gpu[2 * point + k], &range.summaries[k], wants))
                fail_msg("output %u of point %u of %u differs, with wants %u", k, point, points,
                         wants);
        fc_summaries_free(range.summaries, 2);
    }
    fc_summaries_free(on_gpu, 2 * points);
    fc_runner_destroy(checked);
    fc_runner_destroy(plain);
    fc_cpu_close(cpu);
}

static void a_kernel_is_right_for_each_kind_of_operation(void **state) {
    const unsigned wants[] = {FC_WANT_SUM, FC_WANT_SUM | FC_WANT_SQUARES,
                              FC_WANT_EXTREMES | FC_WANT_POSITIONS, FC_WANT_HISTOGRAM};
    for (size_t k = 0; k < COUNT(wants); k++)
        assert_points_agree(*state, walk, 2, is_standin(*state) ? 3001 : 1000001, wants[k]);
}

static void points_that_share_launches_keep_their_own_results(void **state) {
    assert_points_agree(*state, walk, FC_MAX_POINTS, 1, FC_WANT_ALL);
    assert_points_agree(*state, walk, 37, is_standin(*state) ? 1001 : 1000001, FC_WANT_ALL);
}

/* Each thread carries its sums several times. On hardware some also reach their limit of samples.
 */
static void long_runs_of_one_thread_stay_exact(void **state) {
    static const char source[] = KERNEL("out->x = 0.1 + farcall_uniform(rng) * 1e-9;");
    assert_points_agree(*state, source, 1, is_standin(*state) ? 600001 : 5000000001,
                        FC_WANT_SUM | FC_WANT_SQUARES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_samples_agree_and_outlast_the_context),
        cmocka_unit_test(fixed_draws_take_the_fast_path),
        cmocka_unit_test(a_kernel_is_right_for_each_kind_of_operation),
        cmocka_unit_test(points_that_share_launches_keep_their_own_results),
        cmocka_unit_test(long_runs_of_one_thread_stay_exact),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}

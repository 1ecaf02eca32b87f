/* The fused kernel against the definition of the streams and summaries. */
#include "kernels/streams.h"
#include "tests/gpu/support.h"
#include "worker/bench/bench.h"
#include "worker/cpu/cpu.h"

#define ROW ((uint64_t)4 * FC_SUBSEQUENCES)

static struct fc_reduction job_of(enum fc_dist dist, enum fc_dtype dtype, unsigned wants) {
    struct fc_bins bins = {-0.5, 2, 25};
    return (struct fc_reduction){{0xFEDCBA9876543210, dist, dtype, 0.5, 2},
                                 wants,
                                 wants & FC_WANT_HISTOGRAM ? bins : (struct fc_bins){0}};
}

/* Releases `expected`. */
static void assert_gpu_gives(struct fc_summary *expected, struct fc_gpu *gpu,
                             const struct fc_reduction *job, uint64_t first, uint64_t count) {
    struct fc_summary got;
    farcall_error *error = NULL;
    assert_true(fc_summary_init(&got, job->bins.count));
    fc_gpu_reduce(gpu, job, (struct fc_stream_range){.first = first, .count = count}, &got, &error);
    assert_no_error(error);
    if (!fc_summary_equal(&got, expected, job->wants))
        fail_msg("dist %u, dtype %u, wants %u, mean %g, stddev %g: %zu from %zu differ",
                 job->stream.dist, job->stream.dtype, job->wants, job->stream.mean,
                 job->stream.stddev, (size_t)count, (size_t)first);
    fc_summary_release(&got);
    fc_summary_release(expected);
}

static void assert_as_defined(struct fc_gpu *gpu, const struct fc_reduction *job, uint64_t first,
                              uint64_t count) {
    struct fc_summary expected;
    assert_true(fc_summary_init(&expected, job->bins.count));
    for (uint64_t i = 0; i < count; i++)
        fc_summary_add(&expected, &job->bins, first + i,
                       fc_stream_element(&job->stream, first + i));
    assert_gpu_gives(&expected, gpu, job, first, count);
}

static void assert_as_on_cpu(struct fc_gpu *gpu, const struct fc_reduction *job, uint64_t first,
                             uint64_t count) {
    struct fc_summary expected;
    struct fc_cpu *cpu = fc_cpu_open(2, NULL, NULL);
    assert_true(fc_summary_init(&expected, job->bins.count));
    assert_true(fc_cpu_reduce(cpu, job, first, count, &expected, NULL));
    fc_cpu_close(cpu);
    assert_gpu_gives(&expected, gpu, job, first, count);
}

static void ten_samples_give_curands_sum(void **state) {
    struct fc_reduction job = {.stream = {42, FC_UNIFORM, FC_F32, 0, 1}, .wants = FC_WANT_SUM};
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    farcall_error *error = NULL;
    fc_gpu_reduce(*state, &job, (struct fc_stream_range){.count = 10}, &summary, &error);
    assert_no_error(error);
    assert_true(fc_summary_statistics(&summary).sum == 3.494279371574521);
}

/* The stand-in takes a second to load a kernel, so by default it meets each kind of window once. */
static bool is_covering(struct fc_variant variant) {
    static const unsigned wants[3][2] = {
        [FC_UNIFORM] = {FC_WANT_ALL, FC_WANT_SUM | FC_WANT_SQUARES},
        [FC_NORMAL] = {FC_WANT_ALL, FC_WANT_SUM},
        [FC_LOGNORMAL] = {FC_WANT_EXTREMES | FC_WANT_POSITIONS, FC_WANT_ALL},
    };
    return variant.wants == wants[variant.dist][variant.dtype];
}

static void variants_equal_the_definition(void **state) {
    struct fc_variant variants[FC_VARIANT_NUMBERS];
    size_t count = list_variants(variants);
    for (size_t i = 0; i < count; i++) {
        struct fc_reduction job = job_of(variants[i].dist, variants[i].dtype, variants[i].wants);
        if (is_covering(variants[i]) || wants_full_tests() || !is_standin(*state))
            assert_as_defined(*state, &job, 3 * ROW - 20001, 50002);
    }
}

static void any_range_has_the_right_ends(void **state) {
    const uint64_t origins[] = {0, ROW - 4, (ROW << 32) - 4, UINT64_MAX - 15};
    struct fc_reduction job = job_of(FC_UNIFORM, FC_F32, FC_WANT_ALL);
    for (size_t i = 0; i < COUNT(origins); i++)
        for (uint64_t skip = 0; skip < 4; skip++)
            for (uint64_t count = 0; count < 12; count += 1 + i % 2)
                assert_as_defined(*state, &job, origins[i] + skip, count);
}

static void any_scale_is_exact(void **state) {
    const double normals[][2] = {{1e9, 1},  {0, 0},    {-7, 0},      {0, 1e-42},
                                 {0, 1e38}, {1e39, 1}, {1e39, 1e39}, {-1e-30, 1e-35}};
    const double lognormals[][2] = {{0, 30}, {-730, 10}, {705, 5}, {0, 1e300}};
    struct fc_reduction job = job_of(FC_NORMAL, FC_F32, FC_WANT_ALL);
    for (size_t i = 0; i < COUNT(normals); i++) {
        job.stream.mean = normals[i][0];
        job.stream.stddev = normals[i][1];
        assert_as_defined(*state, &job, 1, 9001);
    }
    job = job_of(FC_LOGNORMAL, FC_F64, FC_WANT_ALL);
    for (size_t i = 0; i < COUNT(lognormals); i++) {
        job.stream.mean = lognormals[i][0];
        job.stream.stddev = lognormals[i][1];
        assert_as_defined(*state, &job, 1, 9001);
    }
}

static void any_bins_count_alike(void **state) {
    const struct fc_bins bins[] = {
        {0, 1, 1},          {0, 1, 10240},        {0, 1, 10241},       {0.1, 0.9, FC_MAX_BINS},
        {-1e300, 1e300, 2}, {0.5, 0.50001, 1000}, {-1000, 1000, 4000}, {0, 1e-300, 3},
    };
    struct fc_reduction job = job_of(FC_UNIFORM, FC_F32, FC_WANT_ALL);
    for (size_t i = 0; i < COUNT(bins); i++) {
        job.bins = bins[i];
        assert_as_defined(*state, &job, 0, 100000);
    }
}

static void too_many_bins_are_refused(void **state) {
    struct fc_reduction job = job_of(FC_UNIFORM, FC_F32, FC_WANT_ALL);
    job.bins.count = FC_MAX_BINS + 1;
    farcall_error *error = NULL;
    assert_false(fc_gpu_prepare(*state, &job, &error));
    assert_int_equal(farcall_error_status(error), FARCALL_BAD_INPUT);
    farcall_error_free(error);
}

/* On hardware this passes 2^32 samples in one launch. */
static void a_long_range_takes_several_launches(void **state) {
    struct fc_reduction job = job_of(FC_UNIFORM, FC_F32, FC_WANT_SUM);
    assert_as_on_cpu(*state, &job, 77, is_standin(*state) ? 20000001 : 12000000001);
}

static void work_goes_on_after_the_context_was_released(void **state) {
    struct fc_reduction job = job_of(FC_UNIFORM, FC_F32, FC_WANT_SUM);
    for (int i = 0; i < 2; i++) {
        fc_gpu_release_context(*state);
        assert_as_defined(*state, &job, 5, 1000);
    }
}

static void the_baseline_sum_adds_every_value_once(void **state) {
    enum {
        VALUES = 100004
    };
    static float floats[VALUES];
    static double doubles[VALUES];
    double expected = 0, total = 0;
    for (int i = 0; i < VALUES; i++)
        expected += doubles[i] = floats[i] = (float)(i % 61);
    struct fc_array_sum sum;
    farcall_error *error = NULL;
    assert_true(fc_array_sum_init(&sum, *state, &error));
    const struct fc_driver *driver = &sum.device->driver;
    fc_cu_pointer values = 0;
    assert_int_equal(driver->allocate(&values, sizeof doubles), 0);
    for (enum fc_dtype dtype = FC_F32; dtype <= FC_F64; dtype++) {
        size_t bytes = dtype == FC_F32 ? sizeof floats : sizeof doubles;
        const void *source = dtype == FC_F32 ? (void *)floats : (void *)doubles;
        assert_int_equal(driver->copy_to_device(values, source, bytes), 0);
        fc_array_sum_add(&sum, dtype, values, bytes, &error);
        fc_array_sum_add(&sum, dtype, values, bytes, &error);
        fc_array_sum_take(&sum, &total, &error);
        assert_no_error(error);
        assert_true(total == 2 * expected);
    }
    driver->deallocate(values);
    fc_array_sum_release(&sum);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_samples_give_curands_sum),
        cmocka_unit_test(variants_equal_the_definition),
        cmocka_unit_test(any_range_has_the_right_ends),
        cmocka_unit_test(any_scale_is_exact),
        cmocka_unit_test(any_bins_count_alike),
        cmocka_unit_test(too_many_bins_are_refused),
        cmocka_unit_test(a_long_range_takes_several_launches),
        cmocka_unit_test(work_goes_on_after_the_context_was_released),
        cmocka_unit_test(the_baseline_sum_adds_every_value_once),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}

/* kernels/gpu/tally.cuh on values that no stream would give, with three outputs in one kernel. */
#include "kernels/gpu/user_layout.h"
#include "kernels/philox.h"
#include "tests/gpu/support.h"
#include "worker/cuda/backend.h"

#include <float.h>
#include <math.h>

#define VALUES 20000

enum output {
    DOUBLES,
    FLOATS,
    DOUBLE_WINDOW, /* doubles again, summed as in users' kernels */
    OUTPUTS
};

/* `repeats` is for overflow. The window of doubles takes only as many as it has room for. */
static const struct fc_cuda_program program = {
    .main = {
        "three-outputs.cu",
        "#include \"kernels/gpu/double_window.cuh\"\n"
        "#include \"kernels/gpu/tally.cuh\"\n"
        "extern \"C\" __global__ void tally(const double *values, uint32_t count,\n"
        "    uint32_t repeats, fc_gpu_binning binning, fc_gpu_records records) {\n"
        "  __shared__ fc_shared_tally shared[3];\n"
        "  extern __shared__ uint32_t slots[];\n"
        "  fc_tally<double, FC_WANT_ALL> wide(shared[0], records, 0, binning, slots);\n"
        "  uint32_t each = wide.histogram.shared_count(), added = 0;\n"
        "  fc_tally<float, FC_WANT_ALL> narrow(shared[1], records, 1, binning, slots + each);\n"
        "  fc_tally<double, FC_WANT_ALL, fc_double_window<true>> limbs(\n"
        "      shared[2], records, 2, binning, slots + 2 * each);\n"
        "  wide.start();\n"
        "  narrow.start();\n"
        "  limbs.start();\n"
        "  for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;\n"
        "       i += gridDim.x * blockDim.x)\n"
        "#pragma unroll 1\n"
        "    for (uint32_t k = 0; k < (i < gridDim.x * blockDim.x ? 1 : repeats); k++) {\n"
        "      wide.add(values[i], i);\n"
        "      narrow.add((float)values[i], i);\n"
        "      if (k < FC_USER_THREAD_SAMPLES - 1)\n"
        "        limbs.add(values[i], i);\n"
        "      if (++added % FC_USER_CARRY_SAMPLES == 0)\n"
        "        limbs.window.carry();\n"
        "    }\n"
        "  wide.finish();\n"
        "  narrow.finish();\n"
        "  limbs.finish();\n"
        "}\n"}};

static struct {
    const struct fc_device *device;
    fc_cu_function function;
    fc_cu_pointer on_device;
    struct fc_results *results;
} rig;

static double values[VALUES];

struct run {
    uint32_t count, repeats;
    unsigned blocks, threads;
    struct fc_bins bins;
};

static const struct run usual_run = {VALUES, 1, 3, 64, {-1, 1, 10}};

static int set_up(void **state) {
    struct fc_module module;
    farcall_error *error = NULL;
    if (open_gpu(state) != 0)
        return -1;
    rig.device = fc_gpu_device(*state);
    rig.results = fc_gpu_results(*state);
    fc_gpu_load(*state, &program, &module, &error);
    assert_no_error(error);
    return rig.device->driver.module_function(&rig.function, module.handle, "tally") ||
           rig.device->driver.allocate(&rig.on_device, sizeof values);
}

static void launch(struct run run) {
    const struct fc_driver *driver = &rig.device->driver;
    struct fc_gpu_binning binning = fc_binning_of(FC_WANT_ALL, &run.bins);
    if (OUTPUTS * fc_binning_shared_bytes(&binning) > 32 << 10)
        binning.first_shared_slot = binning.bin_count;
    struct fc_results_shape shape = {OUTPUTS, FC_WANT_ALL, run.bins.count, run.blocks, 0};
    assert_true(fc_results_begin(rig.results, rig.device, shape, NULL));
    struct fc_gpu_records records = fc_results_records(rig.results);
    assert_int_equal(driver->copy_to_device(rig.on_device, values, sizeof values), 0);
    void *parameters[] = {&rig.on_device, &run.count, &run.repeats, &binning, &records};
    assert_int_equal(driver->launch(rig.function, run.blocks, 1, 1, run.threads, 1, 1,
                                    OUTPUTS * fc_binning_shared_bytes(&binning), NULL, parameters,
                                    NULL),
                     0);
    farcall_error *error = NULL;
    fc_results_fetch(rig.results, rig.device, &error);
    assert_no_error(error);
}

static uint32_t repeats_of(struct run run, enum output output, uint32_t i) {
    if (i < run.blocks * run.threads)
        return 1;
    if (output == DOUBLE_WINDOW && run.repeats >= FC_USER_THREAD_SAMPLES)
        return FC_USER_THREAD_SAMPLES - 1;
    return run.repeats;
}

static void assert_tallies_match(struct run run) {
    launch(run);
    for (enum output output = 0; output < OUTPUTS; output++) {
        struct fc_summary got, expected;
        assert_true(fc_summary_init(&got, run.bins.count));
        assert_true(fc_summary_init(&expected, run.bins.count));
        for (uint32_t i = 0; i < run.count; i++)
            for (uint32_t k = 0; k < repeats_of(run, output, i); k++)
                fc_summary_add(&expected, &run.bins, i,
                               output == FLOATS ? (float)values[i] : values[i]);
        fc_results_add(rig.results, output, expected.count, &got);
        if (!fc_summary_equal(&got, &expected, FC_WANT_ALL))
            fail_msg("the tally of output %d differs", output);
        fc_summary_release(&got);
        fc_summary_release(&expected);
    }
}

static uint64_t random_bits(uint64_t i) {
    struct fc_block block = fc_philox(7, i, 0);
    return (uint64_t)block.w1 << 32 | block.w0;
}

static void any_bit_patterns(void **state) {
    (void)state;
    for (int i = 0; i < VALUES; i++)
        values[i] = fc_from_bits(random_bits(i));
    assert_tallies_match(usual_run);
    for (int i = 0; i < VALUES; i++)
        values[i] = fc_from_bitsf((uint32_t)random_bits(i));
    assert_tallies_match(usual_run);
}

static void special_values_and_ties(void **state) {
    (void)state;
    const double specials[] = {-0.0,     0.0,       DBL_TRUE_MIN, -FLT_TRUE_MIN, DBL_MIN,
                               -FLT_MIN, 1,         FLT_MAX,      DBL_MAX,       -DBL_MAX,
                               INFINITY, -INFINITY, NAN};
    for (size_t kinds = 1; kinds <= COUNT(specials); kinds++) {
        for (int i = 0; i < VALUES; i++)
            values[i] = specials[random_bits(i) % kinds];
        assert_tallies_match((struct run){1500, 1, 2, 256, usual_run.bins});
    }
    for (size_t only = COUNT(specials) - 3; only < COUNT(specials); only++) {
        values[0] = values[1] = specials[only];
        assert_tallies_match((struct run){2, 1, 2, 32, usual_run.bins});
    }
}

static void windows_follow_rising_and_falling_values(void **state) {
    (void)state;
    for (int direction = -1; direction <= 1; direction += 2) {
        for (int i = 0; i < VALUES; i++)
            values[i] = ldexp((double)(int64_t)random_bits(i), direction * (i / 64 - 150) - 63);
        assert_tallies_match((struct run){VALUES, 1, 1, 32, usual_run.bins});
    }
}

/* The first sample places a window, and the rest have every bit set at its very top. */
static void a_full_window_does_not_overflow(void **state) {
    (void)state;
    for (int i = 0; i < 32; i++)
        values[i] = 1;
    values[32] = nextafter(32, 0);
    values[33] = -nextafterf(32, 0);
    values[34] = -nextafter(32, 0);
    assert_tallies_match((struct run){35, FC_GPU_THREAD_SAMPLES - 1, 1, 32, usual_run.bins});
}

/* A value that recurs leaves the same rest in each limb every time, so the rests do not cancel. The
 * first sample places the window, and these lie at every depth in it. */
static void limbs_carry_before_they_overflow(void **state) {
    (void)state;
    for (int i = 0; i < 256; i++) {
        values[i] = 1;
        values[256 + i] =
            ldexp((double)(int64_t)(random_bits(i) | (uint64_t)1 << 62), -58 - i % 32);
    }
    assert_tallies_match((struct run){512, 3000, 1, 256, usual_run.bins});
}

static void floats_beside_an_edge_fall_in_the_right_bin(void **state) {
    (void)state;
    const struct fc_bins all[] = {{-1, 1, 2},         {0, 147, 3},         {0.1, 0.7, 997},
                                  {1000.1, 1001, 50}, {-3e-17, 1e-18, 31}, {-1e17, 3e17, 4001}};
    for (size_t b = 0; b < COUNT(all); b++) {
        struct fc_bins bins = all[b];
        for (int i = 0; i < VALUES; i++) {
            double step = (bins.high - bins.low) / bins.count;
            float edge = (float)(bins.low + step * (double)(random_bits(i) % (bins.count + 1)));
            values[i] = fc_from_bitsf(fc_bitsf(edge) + i % 41 - 20);
        }
        assert_tallies_match((struct run){VALUES, 1, 3, 64, bins});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bit_patterns),
        cmocka_unit_test(special_values_and_ties),
        cmocka_unit_test(windows_follow_rising_and_falling_values),
        cmocka_unit_test(a_full_window_does_not_overflow),
        cmocka_unit_test(limbs_carry_before_they_overflow),
        cmocka_unit_test(floats_beside_an_edge_fall_in_the_right_bin),
    };
    return cmocka_run_group_tests(tests, set_up, close_gpu);
}

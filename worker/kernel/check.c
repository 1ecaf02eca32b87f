/* The known-answer check that a GPU passes before it runs a user's kernel: see on_gpu.h. */
#include "worker/kernel/on_gpu.h"

#include "kernels/streams.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/fused.h"

#define SEED 0x0123456789ABCDEF

#define POINTS 4
#define SAMPLES_OF_MULTIPROCESSOR 64

/* The samples crowd together at the first point, and span the range of doubles at the last. */
const char fc_kernel_check_source[] =
    "FARCALL_PARAMS(spread);\n"
    "FARCALL_OUTPUTS(x);\n"
    "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {\n"
    "    double factor = farcall_normal(rng);\n"
    "    out->x = factor * exp(p->spread * farcall_normal(rng));\n"
    "}\n";

static double sample_at(uint64_t index, double spread) {
    struct fc_block words = fc_philox(SEED, 0, index);
    struct fc_couple normals =
        fc_box_muller(fc_uniform(words.w0, words.w1), fc_uniform(words.w2, words.w3));
    return normals.first * fc_exp(spread * normals.second);
}

static bool is_right(const struct fc_summary *found, const struct fc_kernel_range *range,
                     double spread) {
    struct fc_summary expected;
    fc_summary_init(&expected, 0);
    for (uint64_t index = range->first; index < range->first + range->count; index++)
        fc_summary_add(&expected, NULL, index, sample_at(index, spread));
    return fc_summary_equal(found, &expected, range->wants);
}

static bool run_check(struct fc_gpu *gpu, struct fc_gpu_kernel *kernel, farcall_error **error) {
    struct fc_kernel_job jobs[POINTS];
    struct fc_summary summaries[POINTS];
    for (int point = 0; point < POINTS; point++) {
        jobs[point] =
            (struct fc_kernel_job){fc_kernel_check_source, SEED, .params = {20.0 * point * point}};
        fc_summary_init(&summaries[point], 0);
    }
    /* The indices cross 32 bits. */
    struct fc_kernel_range range = {
        .first = ((uint64_t)1 << 32) - 101,
        .count = (uint64_t)fc_gpu_describe(gpu)->multiprocessors * SAMPLES_OF_MULTIPROCESSOR + 3,
        .summaries = summaries,
        .wants = FC_KERNEL_CHECK_WANTS};
    if (!fc_gpu_kernel_run(kernel, NULL, jobs, POINTS, &range, error))
        return false;
    for (int point = 0; point < POINTS; point++)
        if (!is_right(&summaries[point], &range, jobs[point].params[0]))
            return fc_fail_known_answer(fc_gpu_device(gpu), error);
    return true;
}

bool fc_kernel_check_gpu(struct fc_gpu *gpu, farcall_error **error) {
    struct fc_signature signature;
    if (!fc_signature_read(fc_kernel_check_source, &signature, error))
        return false;
    struct fc_gpu_kernel *kernel =
        fc_gpu_kernel_open(gpu, fc_kernel_check_source, &signature, FC_KERNEL_CHECK_WANTS, error);
    bool passed = kernel && run_check(gpu, kernel, error);
    fc_gpu_kernel_close(kernel);
    return passed;
}

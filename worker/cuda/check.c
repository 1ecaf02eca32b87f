#include "worker/cuda/fused.h"

#include "worker/cpu/cpu.h"
#include "worker/cuda/toolkit.h"

struct check {
    double mean, stddev;
    struct fc_bins bins;
    uint64_t count;
};

struct subject {
    struct fc_variant variant;
    struct fc_fused *fused;
    struct fc_cpu *cpu;
};

bool fc_fail_known_answer(const struct fc_device *device, farcall_error **error) {
    const struct fc_gpu_info *info = &device->info;
    return fc_fail(error, FARCALL_GPU_BROKEN,
                   "%s (%s) failed the known-answer check: its result differs from the CPU's "
                   "(driver for CUDA %d.%d, NVRTC %d.%d). If other GPUs pass, this one is faulty: "
                   "tell the node's administrator. If none does, try another toolkit with "
                   "--cuda-home, or use --device cpu",
                   info->name, info->uuid, FC_VERSION_PARTS(info->driver_version),
                   FC_VERSION_PARTS(info->nvrtc_version));
}

static bool run_check(const struct subject *subject, const struct check *check,
                      farcall_error **error) {
    struct fc_variant variant = subject->variant;
    struct fc_reduction job = {
        {0x0123456789ABCDEF, variant.dist, variant.dtype, check->mean, check->stddev},
        variant.wants,
        variant.wants & FC_WANT_HISTOGRAM ? check->bins : (struct fc_bins){0},
    };
    /* Starts inside a group, and crosses to the row where Philox's counter passes 32 bits. */
    struct fc_stream_range range = {.first = ((uint64_t)1 << 50) - 1001, .count = check->count};
    struct fc_summary on_gpu = {0}, on_cpu = {0};
    bool passed =
        ((fc_summary_init(&on_gpu, job.bins.count) && fc_summary_init(&on_cpu, job.bins.count)) ||
         fc_fail(error, FARCALL_NO_MEMORY, "out of memory")) &&
        fc_fused_run(subject->fused, &job, range, &on_gpu, error) &&
        fc_cpu_reduce(subject->cpu, &job, range.first, range.count, &on_cpu, error) &&
        (fc_summary_equal(&on_gpu, &on_cpu, job.wants) ||
         fc_fail_known_answer(subject->fused->device, error));
    fc_summary_release(&on_gpu);
    fc_summary_release(&on_cpu);
    return passed;
}

bool fc_check_variant(struct fc_variant variant, struct fc_fused *fused, farcall_error **error) {
    /* Enough for a block on every multiprocessor. */
    const struct check usual = {
        0.25, 1.5, {-1, 0.9, 37}, fused->device->info.multiprocessors * 4096 + 3};
    /* The rare paths: bins in global memory and, for lognormals, samples from zero to infinity. */
    const struct check rare = {-3, variant.dtype == FC_F32 ? 60 : 500, {0, 1, 20011}, 2051};
    struct subject subject = {variant, fused, fc_cpu_open(1, NULL, error)};
    if (!subject.cpu)
        return false;
    bool passed = run_check(&subject, &usual, error) && run_check(&subject, &rare, error);
    fc_cpu_close(subject.cpu);
    return passed;
}

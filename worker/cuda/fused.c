#include "worker/cuda/fused.h"

#include "proto/support/clock.h"
#include "worker/cpu/cpu.h"
#include "worker/cuda/toolkit.h"
#include "worker/pace.h"

#include <stdio.h>

/* A block's start and finish cost about as much as this many samples for each of its threads. */
#define THREAD_LEAST_SAMPLES 16

/* A few milliseconds for the slowest stream on a slow GPU. Small jobs need no second launch. */
#define THREAD_FIRST_SAMPLES 256

/* Leaves room for the uneven shares and the loose ends that kernels/gpu/fused.cu describes. */
#define THREAD_MOST_SAMPLES (FC_GPU_THREAD_SAMPLES - 16)

unsigned fc_variant_wants(unsigned wants) {
    wants &= FC_WANT_ALL;
    if (wants & FC_WANT_SQUARES)
        wants |= FC_WANT_SUM;
    if (wants & (FC_WANT_EXTREMES | FC_WANT_POSITIONS))
        wants |= FC_WANT_EXTREMES | FC_WANT_POSITIONS;
    return wants;
}

struct fc_variant fc_variant_of(const struct fc_reduction *reduction) {
    const struct fc_stream *stream = &reduction->stream;
    return (struct fc_variant){stream->dist, stream->dtype, fc_variant_wants(reduction->wants)};
}

unsigned fc_variant_number(struct fc_variant variant) {
    return (variant.dist * 2 + variant.dtype) * (FC_WANT_ALL + 1) + variant.wants;
}

struct fc_cuda_program fc_variant_program(struct fc_variant variant,
                                          struct fc_variant_source *source) {
    snprintf(source->text, sizeof source->text,
             "#define FC_FUSED_DIST %u\n#define FC_FUSED_DTYPE %u\n#define FC_FUSED_WANTS %u\n"
             "#include \"kernels/gpu/fused.cu\"\n",
             (unsigned)variant.dist, (unsigned)variant.dtype, variant.wants);
    return (struct fc_cuda_program){.main = {"built-in-reduction.cu", source->text}};
}

/* All of a stream's samples cost the same, so one timing is enough to go by. */
static struct fc_pace_limits choose_limits(const struct fc_entry *entry) {
    uint64_t threads = (uint64_t)entry->wave_blocks * entry->threads;
    return (struct fc_pace_limits){.wave = threads * THREAD_LEAST_SAMPLES,
                                   .first = threads * THREAD_FIRST_SAMPLES,
                                   .most = threads * THREAD_MOST_SAMPLES,
                                   .growth = THREAD_MOST_SAMPLES};
}

/* A full launch is just the blocks that the GPU holds at once, with equal shares. */
static bool launch_piece(const struct fc_fused *fused, struct fc_fused_arguments *arguments,
                         uint64_t first, uint64_t count, farcall_error **error) {
    struct fc_grid grid = fc_entry_grid(&fused->entry, count, THREAD_LEAST_SAMPLES);
    arguments->first = first;
    arguments->count = count;
    arguments->groups_per_block = fc_divide_up(count, 4 * (uint64_t)grid.blocks);
    arguments->records = fc_results_records(fused->results);
    return fc_entry_launch(&fused->entry, fused->device, grid, (void *[]){arguments}, error);
}

static bool run_round(const struct fc_fused *fused, struct fc_fused_arguments *arguments,
                      uint64_t first, struct fc_pace *pace, struct fc_summary *summary,
                      farcall_error **error) {
    struct fc_results_shape shape = {
        .records = 1,
        .wants = fused->wants,
        .bin_count = arguments->binning.bin_count,
        .blocks = fc_entry_grid(&fused->entry, pace->left, THREAD_LEAST_SAMPLES).blocks};
    if (!fc_results_begin(fused->results, fused->device, shape, error))
        return false;
    uint64_t taken_before = pace->taken;
    do {
        struct fc_piece piece = fc_pace_take(pace);
        if (!launch_piece(fused, arguments, first + piece.offset, piece.count, error))
            return false;
    } while (fc_pace_may_queue(pace));
    if (!fc_results_fetch(fused->results, fused->device, error))
        return false;
    fc_results_add(fused->results, 0, pace->taken - taken_before, summary);
    fc_pace_record(pace, fc_now());
    return true;
}

bool fc_fused_run(struct fc_fused *fused, const struct fc_reduction *reduction,
                  struct fc_stream_range range, struct fc_summary *summary, farcall_error **error) {
    const struct fc_stream *stream = &reduction->stream;
    struct fc_fused_arguments arguments = {.keys = fc_round_keys_of(stream->seed),
                                           .mean = stream->mean,
                                           .stddev = stream->stddev,
                                           .meanf = (float)stream->mean,
                                           .stddevf = (float)stream->stddev,
                                           .binning =
                                               fc_binning_of(fused->wants, &reduction->bins)};
    if (!fc_entry_fit(&fused->entry, fused->device, fc_binning_shared_bytes(&arguments.binning),
                      error))
        return false;
    struct fc_pace pace =
        fc_pace_start(choose_limits(&fused->entry), range.count, range.may_stop, fc_now());
    while (pace.left)
        if (!run_round(fused, &arguments, range.first, &pace, summary, error))
            return false;
    return true;
}

struct check {
    double mean, stddev;
    struct fc_bins bins;
    uint64_t count;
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

static bool run_check(struct fc_variant variant, struct fc_fused *fused, struct fc_cpu *cpu,
                      const struct check *check, farcall_error **error) {
    struct fc_reduction job = {
        {0x0123456789ABCDEF, variant.dist, variant.dtype, check->mean, check->stddev},
        variant.wants,
        variant.wants & FC_WANT_HISTOGRAM ? check->bins : (struct fc_bins){0},
    };
    /* Starts inside a group, and crosses to the row where Philox's counter passes 32 bits. */
    struct fc_stream_range range = {.first = ((uint64_t)1 << 50) - 1001, .count = check->count};
    struct fc_summary *on_gpu = fc_summaries_new(2, job.bins.count);
    if (!on_gpu)
        return fc_fail_no_memory(error);
    struct fc_summary *on_cpu = on_gpu + 1;
    bool passed = fc_fused_run(fused, &job, range, on_gpu, error) &&
                  fc_cpu_reduce(cpu, &job, range.first, range.count, on_cpu, error);
    if (passed && !fc_summary_equal(on_gpu, on_cpu, job.wants))
        passed = fc_fail_known_answer(fused->device, error);
    fc_summaries_free(on_gpu, 2);
    return passed;
}

bool fc_check_variant(struct fc_variant variant, struct fc_fused *fused, farcall_error **error) {
    /* Enough for a block on every multiprocessor. */
    const struct check usual = {
        0.25, 1.5, {-1, 0.9, 37}, fused->device->info.multiprocessors * 4096 + 3};
    /* The rare paths: bins in global memory and, for lognormals, samples from zero to infinity. */
    const struct check rare = {-3, variant.dtype == FC_F32 ? 60 : 500, {0, 1, 20011}, 2051};
    struct fc_cpu *cpu = fc_cpu_open(1, NULL, error);
    if (!cpu)
        return false;
    bool passed = run_check(variant, fused, cpu, &usual, error) &&
                  run_check(variant, fused, cpu, &rare, error);
    fc_cpu_close(cpu);
    return passed;
}

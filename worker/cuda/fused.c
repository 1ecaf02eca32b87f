#include "worker/cuda/fused.h"

#include "proto/support/clock.h"
#include "worker/pace.h"

/* A block's start and finish cost about as much as this many samples for each of its threads. */
#define THREAD_LEAST_SAMPLES 16

/* A few milliseconds for the slowest stream on a slow GPU. Small jobs need no second launch. */
#define THREAD_FIRST_SAMPLES 256

/* Leaves room for the uneven shares and the loose ends that kernels/gpu/fused.cu describes. */
#define THREAD_MOST_SAMPLES (FC_GPU_THREAD_SAMPLES - 16)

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

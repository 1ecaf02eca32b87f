/* Runs a kernel that adds its few outputs up as it makes them, for one point or for many. */
#include "worker/kernel/gpu_kernel.h"

#include "kernels/gpu/user_layout.h"
#include "proto/sampling.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

/* Every GPU grants a block this much. */
#define BLOCK_SHARED_BYTES (48 << 10)

/* Points share a launch of up to this many waves of blocks. Then the last wave, which their number
 * seldom fills, matters little, and nor does it if some points are slower than others. */
#define WAVES_OF_POINTS 4

/* One call of fc_gpu_run_sums. */
struct run {
    struct fc_gpu_kernel *kernel;
    unsigned points;
    const struct fc_kernel_range *range;
    struct fc_round_keys keys;
    struct fc_user_arguments arguments;
};

static struct fc_gpu_binning choose_binning(const struct fc_gpu_kernel *kernel,
                                            const struct fc_bins *bins) {
    struct fc_gpu_binning binning = fc_binning_of(kernel->wants, bins);
    size_t output_bytes = FC_GPU_TALLY_SHARED_BYTES + fc_binning_shared_bytes(&binning);
    if (output_bytes * kernel->columns > BLOCK_SHARED_BYTES)
        binning.first_shared_slot = binning.bin_count;
    return binning;
}

static unsigned most_blocks_of_point(const struct run *run) {
    unsigned wave_blocks = run->kernel->entry.wave_blocks;
    if (run->points == 1)
        return wave_blocks;
    unsigned share = WAVES_OF_POINTS * wave_blocks / run->points;
    return share ? share : 1;
}

/* In samples of each point. */
static struct fc_pace_limits choose_limits(const struct run *run) {
    const struct fc_entry *entry = &run->kernel->entry;
    uint64_t wave = fc_divide_up((uint64_t)entry->wave_blocks * entry->threads, run->points);
    uint64_t most = (uint64_t)most_blocks_of_point(run) * entry->threads * FC_USER_THREAD_SAMPLES;
    return (struct fc_pace_limits){.wave = wave,
                                   .first = wave,
                                   .most = MIN(most, FC_USER_POINT_SAMPLES),
                                   .growth = FC_GPU_KERNEL_GROWTH};
}

static bool launch_piece(void *context, struct fc_piece piece, uint64_t stored_count,
                         farcall_error **error) {
    struct run *run = context;
    const struct fc_gpu_kernel *kernel = run->kernel;
    struct fc_user_arguments *arguments = &run->arguments;
    struct fc_grid grid =
        fc_gpu_kernel_grid(kernel, run->points, most_blocks_of_point(run), piece.count);
    assert(piece.count <= (uint64_t)grid.blocks * grid.threads * FC_USER_THREAD_SAMPLES);
    arguments->first = run->range->first + piece.offset;
    arguments->count = (uint32_t)piece.count;
    arguments->stored_count = (uint32_t)stored_count;
    arguments->stored = fc_results_samples_on_device(kernel->results);
    arguments->records = fc_results_records(kernel->results);
    return fc_entry_launch(&kernel->entry, kernel->device, grid, (void *[]){&run->keys, arguments},
                           error);
}

static bool begin_round(void *context, uint64_t stored_count, farcall_error **error) {
    const struct run *run = context;
    const struct fc_gpu_kernel *kernel = run->kernel;
    unsigned records = run->points * kernel->columns;
    struct fc_results_shape shape = {.records = records,
                                     .wants = kernel->wants,
                                     .bin_count = run->arguments.binning.bin_count,
                                     .blocks = most_blocks_of_point(run),
                                     .sample_bytes = stored_count * records * sizeof(double)};
    return fc_results_begin(kernel->results, kernel->device, shape, error);
}

static void deliver_round(void *context, struct fc_piece done, uint64_t stored_count) {
    const struct run *run = context;
    const struct fc_kernel_range *range = run->range;
    const struct fc_results *results = run->kernel->results;
    size_t outputs = run->kernel->columns, stored_numbers = stored_count * outputs;
    const double *made = fc_results_samples(results);
    for (size_t point = 0; stored_count && point < run->points; point++)
        memcpy(range->samples + (point * range->stored + done.offset) * outputs,
               made + point * stored_numbers, stored_numbers * sizeof *made);
    for (unsigned record = 0; range->summaries && record < run->points * outputs; record++)
        fc_results_add(results, record, done.count, &range->summaries[record]);
}

static const struct fc_round_steps steps = {begin_round, launch_piece, deliver_round};

bool fc_gpu_run_sums(struct fc_gpu_kernel *kernel, const struct fc_kernel_job *jobs,
                     unsigned points, const struct fc_kernel_range *range, farcall_error **error) {
    assert(points >= 1 && points <= fc_most_points(kernel->params, range->bins.count));
    struct run run = {.kernel = kernel,
                      .points = points,
                      .range = range,
                      .keys = fc_round_keys_of(jobs->seed),
                      .arguments.binning = choose_binning(kernel, &range->bins)};
    for (size_t point = 0; point < points; point++)
        memcpy(run.arguments.params + point * kernel->params, jobs[point].params,
               kernel->params * sizeof(double));
    size_t shared_bytes = kernel->columns * fc_binning_shared_bytes(&run.arguments.binning);
    return fc_entry_fit(&kernel->entry, kernel->device, shared_bytes, error) &&
           fc_gpu_run_rounds(kernel, range, choose_limits(&run), &steps, &run, error);
}

#include "worker/kernel/on_gpu.h"

#include "kernels/gpu/user_layout.h"
#include "proto/sampling.h"
#include "proto/support/clock.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/entry.h"
#include "worker/kernel/build.h"
#include "worker/kernel/guard.h"
#include "worker/pace.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Every GPU grants a block this much. */
#define BLOCK_SHARED_BYTES (48 << 10)

#define USUAL_STACK_BYTES 1024
#define MOST_LOCAL_BYTES (512 << 10)

/* Points share a launch of up to this many waves of blocks. Then the last wave, which their number
 * seldom fills, matters little, and nor does it if some points are slower than others. */
#define WAVES_OF_POINTS 4

/* A wave's samples are enough to tell how long more will take. */
#define GROWTH 4096

struct fc_gpu_kernel {
    struct fc_device *device;
    struct fc_results *results;
    struct fc_module module;
    struct fc_entry entry;
    unsigned params, outputs, wants;
    size_t stack_bytes; /* of a thread, if the kernel may recurse */
};

/* One call of fc_gpu_kernel_run. */
struct run {
    struct fc_gpu_kernel *kernel;
    unsigned points;
    const struct fc_kernel_range *range;
    struct fc_round_keys keys;
    struct fc_user_arguments arguments;
    struct fc_pace pace;
};

/* The driver sets local memory aside for all the threads that the GPU can hold, however few are
 * launched. Its refusal would read as a fault of the GPU. */
static bool locals_fit(const struct fc_device *device, uint64_t bytes, farcall_error **error) {
    uint64_t most = device->info.memory_bytes / 4 * 3 / device->info.resident_threads;
    most = MIN(most, MOST_LOCAL_BYTES);
    return bytes <= most || fc_fail(error, FARCALL_TASK_FAILED,
                                    "this kernel's local variables take %" PRIu64
                                    " bytes, and %s has room for %" PRIu64
                                    " for each thread. Use smaller arrays, make tables static "
                                    "const, or use --device cpu",
                                    bytes, device->name, most);
}

struct fc_gpu_kernel *fc_gpu_kernel_open(struct fc_gpu *gpu, const char *source,
                                         const struct fc_signature *signature, unsigned wants,
                                         farcall_error **error) {
    char *text = fc_gpu_text_of(source, wants, error);
    struct fc_gpu_kernel *kernel = text ? calloc(1, sizeof *kernel) : NULL;
    struct fc_cuda_program program = fc_program_of(text);
    bool is_loaded = kernel && fc_gpu_load(gpu, &program, &kernel->module, error);
    free(text);
    if (!is_loaded) {
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
        free(kernel);
        return NULL;
    }
    kernel->device = fc_gpu_device(gpu);
    kernel->results = fc_gpu_results(gpu);
    kernel->params = signature->params.count;
    kernel->outputs = signature->outputs.count;
    kernel->wants = wants;
    if (fc_entry_find(&kernel->entry, kernel->device, kernel->module.handle, FC_USER_KERNEL,
                      error) &&
        locals_fit(kernel->device, kernel->entry.local_bytes, error))
        return kernel;
    fc_gpu_kernel_close(kernel);
    return NULL;
}

void fc_gpu_kernel_close(struct fc_gpu_kernel *kernel) {
    if (!kernel)
        return;
    fc_device_enter(kernel->device, NULL);
    kernel->device->driver.module_unload(kernel->module.handle);
    free(kernel);
}

bool fc_gpu_kernel_borrows_stack(const struct fc_gpu_kernel *kernel) {
    return kernel->module.may_recurse || kernel->entry.local_bytes > USUAL_STACK_BYTES;
}

static struct fc_gpu_binning choose_binning(const struct fc_gpu_kernel *kernel,
                                            const struct fc_bins *bins) {
    struct fc_gpu_binning binning = fc_binning_of(kernel->wants, bins);
    size_t output_bytes = FC_GPU_TALLY_SHARED_BYTES + fc_binning_shared_bytes(&binning);
    if (output_bytes * kernel->outputs > BLOCK_SHARED_BYTES)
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
    return (struct fc_pace_limits){
        .wave = wave, .first = wave, .most = MIN(most, FC_USER_POINT_SAMPLES), .growth = GROWTH};
}

/* Few samples go in small blocks, so that they reach every multiprocessor. */
static struct fc_grid choose_grid(const struct run *run, uint64_t count) {
    const struct fc_gpu_kernel *kernel = run->kernel;
    uint64_t each = count * run->points / kernel->device->info.multiprocessors;
    struct fc_grid grid = {most_blocks_of_point(run), run->points, kernel->entry.threads};
    while (grid.threads > FC_GPU_WARP_THREADS && (grid.threads > each || grid.threads / 2 >= count))
        grid.threads /= 2;
    if (grid.blocks > fc_divide_up(count, grid.threads))
        grid.blocks = (unsigned)fc_divide_up(count, grid.threads);
    return grid;
}

/* Stores the first `stored_count` samples of each point too. */
static bool launch_piece(struct run *run, struct fc_piece piece, uint64_t stored_count,
                         farcall_error **error) {
    const struct fc_gpu_kernel *kernel = run->kernel;
    struct fc_user_arguments *arguments = &run->arguments;
    struct fc_grid grid = choose_grid(run, piece.count);
    assert(piece.count <= (uint64_t)grid.blocks * grid.threads * FC_USER_THREAD_SAMPLES);
    arguments->first = run->range->first + piece.offset;
    arguments->count = (uint32_t)piece.count;
    arguments->stored_count = (uint32_t)stored_count;
    arguments->stored = fc_results_samples_on_device(kernel->results);
    arguments->records = fc_results_records(kernel->results);
    return fc_entry_launch(&kernel->entry, kernel->device, grid, (void *[]){&run->keys, arguments},
                           error);
}

static bool begin_round(const struct run *run, uint64_t stored_count, farcall_error **error) {
    const struct fc_gpu_kernel *kernel = run->kernel;
    unsigned records = run->points * kernel->outputs;
    struct fc_results_shape shape = {.records = records,
                                     .wants = kernel->wants,
                                     .bin_count = run->arguments.binning.bin_count,
                                     .blocks = most_blocks_of_point(run),
                                     .sample_bytes = stored_count * records * sizeof(double)};
    return fc_results_begin(kernel->results, kernel->device, shape, error);
}

static void deliver_samples(const struct run *run, uint64_t offset, uint64_t count) {
    size_t outputs = run->kernel->outputs;
    const double *made = fc_results_samples(run->kernel->results);
    for (size_t point = 0; count && point < run->points; point++)
        memcpy(run->range->samples + (point * run->range->stored + offset) * outputs,
               made + point * count * outputs, count * outputs * sizeof *made);
}

static void deliver_summaries(const struct run *run, uint64_t count) {
    struct fc_summary *summaries = run->range->summaries;
    for (unsigned record = 0; summaries && record < run->points * run->kernel->outputs; record++)
        fc_results_add(run->kernel->results, record, count, &summaries[record]);
}

static uint64_t count_stored(const struct fc_kernel_range *range, struct fc_piece piece) {
    if (piece.offset >= range->stored)
        return 0;
    return MIN(range->stored - piece.offset, piece.count);
}

/* Only a round's first launch can store samples. */
static bool run_round(struct run *run, farcall_error **error) {
    struct fc_piece piece = fc_pace_take(&run->pace);
    uint64_t stored = count_stored(run->range, piece);
    if (!begin_round(run, stored, error) || !launch_piece(run, piece, stored, error))
        return false;
    while (run->pace.taken >= run->range->stored && fc_pace_may_queue(&run->pace))
        if (!launch_piece(run, fc_pace_take(&run->pace), 0, error))
            return false;
    fc_position_set(fc_guard_gpu_position(), run->range->first + piece.offset,
                    run->pace.taken - piece.offset);
    if (!fc_results_fetch(run->kernel->results, run->kernel->device, error))
        return false;
    fc_guard_gpu_position()->count = 0;
    deliver_samples(run, piece.offset, stored);
    deliver_summaries(run, run->pace.taken - piece.offset);
    fc_pace_record(&run->pace, fc_now());
    return true;
}

bool fc_gpu_kernel_run(struct fc_gpu_kernel *kernel, const struct fc_kernel_job *jobs,
                       unsigned points, const struct fc_kernel_range *range,
                       farcall_error **error) {
    assert(points >= 1 && points <= fc_most_points(kernel->params, range->bins.count));
    struct run run = {.kernel = kernel,
                      .points = points,
                      .range = range,
                      .keys = fc_round_keys_of(jobs->seed),
                      .arguments.binning = choose_binning(kernel, &range->bins)};
    for (size_t point = 0; point < points; point++)
        memcpy(run.arguments.params + point * kernel->params, jobs[point].params,
               kernel->params * sizeof(double));
    size_t shared_bytes = kernel->outputs * fc_binning_shared_bytes(&run.arguments.binning);
    if (!fc_device_enter(kernel->device, error) ||
        !fc_entry_fit(&kernel->entry, kernel->device, shared_bytes, error))
        return false;
    if (fc_gpu_kernel_borrows_stack(kernel))
        kernel->stack_bytes = fc_device_borrow_stack(kernel->device, kernel->module.may_recurse);

    run.pace = fc_pace_start(choose_limits(&run), range->count, range->may_stop, fc_now());
    while (run.pace.left)
        if (!run_round(&run, error))
            return false;
    return true;
}

/* The errors that a kernel's own code brings about. They stay with the context. */
static bool is_fault_of_code(fc_cu_result result) {
    return result == FC_CUDA_ERROR_ILLEGAL_ADDRESS ||
           (result >= FC_CUDA_ERROR_HARDWARE_STACK_ERROR && result <= FC_CUDA_ERROR_LAUNCH_FAILED);
}

void fc_gpu_kernel_blame(const struct fc_gpu_kernel *kernel, farcall_error **error) {
    const struct fc_device *device = kernel->device;
    fc_cu_result result = device->driver.context_synchronize();
    if (!is_fault_of_code(result))
        return;
    char recursion[96] = "";
    if (kernel->module.may_recurse)
        snprintf(recursion, sizeof recursion,
                 "recursion that overflows the %zu KiB of stack that a thread has, ",
                 kernel->stack_bytes >> 10);
    fc_error_set(error, FARCALL_GPU_FAULT,
                 "the kernel crashed on the GPU with error %u (%s). Look in it for %san index out "
                 "of range, or a bad pointer. Only if it runs well on other GPUs, see what "
                 "nvidia-smi -q says about %s (%s)",
                 result, fc_driver_error_name(&device->driver, result), recursion, device->name,
                 device->uuid);
}

/* Runs a kernel whose columns go to the GPU's memory, and takes measures of them there.
 *
 * The scratch space has the list of measures and then the columns. A round's results have each
 * measure's count and record, and then the samples that are stored. */
#include "worker/kernel/gpu_kernel.h"

#include "kernels/gpu/measuring_layout.h"
#include "worker/kernel/gpu_tallies.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* For the columns, or an eighth of the GPU's memory if that is less. */
#define MOST_COLUMN_BYTES ((uint64_t)1 << 30)

#define MOST_GRID_HEIGHT 65535

/* As with the points of a sweep, measures that differ in cost even out over a few waves. */
#define WAVES_OF_MEASURES 4

/* A block costs as much to start and end as some rows for each of its threads. */
#define LEAST_BLOCK_ROWS ((uint64_t)16 * FC_GPU_BLOCK_THREADS)

struct run {
    struct fc_gpu_kernel *kernel;
    const struct fc_kernel_range *range;
    struct fc_measures measures;
    struct fc_round_keys keys;
    struct fc_making_arguments arguments;

    unsigned measure_blocks;     /* the most that one measure has */
    struct fc_gpu_measure *jobs; /* one for each measure */
    fc_cu_pointer jobs_on_device;
    size_t record_bytes; /* of all measures */
};

static struct fc_results_shape shape_of(const struct run *run, const struct fc_measure *measure) {
    return (struct fc_results_shape){
        .wants = measure->wants, .bin_count = measure->bin_count, .blocks = run->measure_blocks};
}

static uint32_t choose_most_samples(const struct run *run) {
    const struct fc_gpu_kernel *kernel = run->kernel;
    uint64_t bytes = MIN(MOST_COLUMN_BYTES, kernel->device->info.memory_bytes / 8);
    uint64_t most = MIN(bytes / sizeof(double) / MAX(kernel->columns, 1), FC_MEASURED_SAMPLES);
    return (uint32_t)MAX(most, 2);
}

static struct fc_pace_limits choose_limits(const struct run *run) {
    const struct fc_entry *entry = &run->kernel->entry;
    uint64_t most = choose_most_samples(run);
    uint64_t wave = MIN((uint64_t)entry->wave_blocks * entry->threads, most / 2);
    return (struct fc_pace_limits){
        .wave = wave, .first = wave, .most = most, .growth = FC_GPU_KERNEL_GROWTH};
}

static bool fit_entries(struct run *run, farcall_error **error) {
    struct fc_gpu_kernel *kernel = run->kernel;
    size_t shared_bytes = 0;
    for (size_t k = 0; k < run->measures.count; k++) {
        const struct fc_measure *measure = &run->measures.items[k];
        struct fc_bins bins = fc_measure_bins(measure);
        run->jobs[k].measure = *measure;
        run->jobs[k].binning = fc_binning_of(measure->wants, &bins);
        shared_bytes = MAX(shared_bytes, fc_binning_shared_bytes(&run->jobs[k].binning));
    }
    if (!fc_entry_fit(&kernel->entry, kernel->device, 0, error) ||
        !fc_entry_fit(&kernel->measuring, kernel->device, shared_bytes, error))
        return false;
    size_t share =
        WAVES_OF_MEASURES * (size_t)kernel->measuring.wave_blocks / MAX(run->measures.count, 1);
    run->measure_blocks = (unsigned)MAX(MIN(share, kernel->measuring.wave_blocks), 1);
    return true;
}

/* Returns the bytes that they all take. */
static size_t place_records(struct run *run, fc_cu_pointer start) {
    size_t offset = 0;
    for (struct fc_gpu_measure *job = run->jobs; job < run->jobs + run->measures.count; job++) {
        offset += sizeof(uint64_t);
        job->records = fc_records_at(start + offset, shape_of(run, &job->measure));
        bool keeps = job->measure.kind == FC_MEASURE_KEEP;
        offset += keeps ? job->measure.most_kept * sizeof(double) : job->records.record_bytes;
    }
    return offset;
}

static bool take_memory(struct run *run, struct fc_gpu_memory *memory, farcall_error **error) {
    struct fc_gpu_columns *columns = &run->arguments.columns;
    fc_cu_pointer tallies = 0;
    if (run->measures.cells && !fc_gpu_tallies_find(run->range->partial, memory, &tallies, error))
        return false;
    run->arguments.tallies = tallies;
    run->record_bytes = place_records(run, 0);

    /* Each column starts a line of the GPU's cache. */
    const size_t line_bytes = 128;
    uint64_t samples = MIN(choose_most_samples(run), run->range->count);
    columns->stride = (uint32_t)roundup(samples, line_bytes / sizeof(double));
    size_t list_bytes = roundup((run->measures.count + 1) * sizeof *run->jobs, line_bytes);
    size_t column_bytes = sizeof(double) * columns->stride * run->kernel->columns;
    if (!fc_gpu_memory_reserve_scratch(memory, list_bytes + column_bytes, error))
        return false;
    run->jobs_on_device = memory->scratch;
    columns->address = memory->scratch + list_bytes;
    return true;
}

static bool begin_round(void *context, uint64_t stored_count, farcall_error **error) {
    struct run *run = context;
    const struct fc_gpu_kernel *kernel = run->kernel;
    const struct fc_driver *driver = &kernel->device->driver;
    size_t stored_bytes = stored_count * kernel->columns * sizeof(double);

    /* Never nothing, since the copy of these is what a round waits for. */
    struct fc_results_shape shape = {.sample_bytes = MAX(run->record_bytes + stored_bytes, 1)};
    if (!fc_results_begin(kernel->results, kernel->device, shape, error))
        return false;
    fc_cu_pointer start = fc_results_samples_on_device(kernel->results);
    run->arguments.stored = start + run->record_bytes;
    if (!run->measures.count)
        return true;
    place_records(run, start);
    fc_cu_result result = driver->fill(start, 0, run->record_bytes);
    if (!result)
        result = driver->copy_to_device(run->jobs_on_device, run->jobs,
                                        run->measures.count * sizeof *run->jobs);
    return fc_device_check(kernel->device, result, "preparing a launch", error);
}

static bool launch_measures(struct run *run, farcall_error **error) {
    const struct fc_gpu_kernel *kernel = run->kernel;
    struct fc_gpu_columns *columns = &run->arguments.columns;
    uint64_t blocks = MIN(run->measure_blocks, fc_divide_up(columns->count, LEAST_BLOCK_ROWS));
    for (size_t first = 0; first < run->measures.count; first += MOST_GRID_HEIGHT) {
        struct fc_grid grid = {(unsigned)blocks,
                               (unsigned)MIN(run->measures.count - first, MOST_GRID_HEIGHT),
                               kernel->measuring.threads};
        fc_cu_pointer jobs = run->jobs_on_device + first * sizeof *run->jobs;
        if (!fc_entry_launch(&kernel->measuring, kernel->device, grid, (void *[]){&jobs, columns},
                             error))
            return false;
    }
    return true;
}

static bool launch_piece(void *context, struct fc_piece piece, uint64_t stored_count,
                         farcall_error **error) {
    struct run *run = context;
    const struct fc_gpu_kernel *kernel = run->kernel;
    unsigned height = run->measures.cells ? run->measures.replicates : 1;
    struct fc_grid grid =
        fc_gpu_kernel_grid(kernel, height, MAX(kernel->entry.wave_blocks / height, 1),
                           fc_divide_up(piece.count, height));
    run->arguments.columns.first = run->range->first + piece.offset;
    run->arguments.columns.count = (uint32_t)piece.count;
    run->arguments.stored_count = stored_count;
    return fc_entry_launch(&kernel->entry, kernel->device, grid,
                           (void *[]){&run->keys, &run->arguments}, error) &&
           launch_measures(run, error);
}

static void deliver_measures(const struct run *run, struct fc_measured *measured) {
    const struct fc_results *results = run->kernel->results;
    for (size_t k = 0; k < run->measures.count; k++) {
        const struct fc_measure *measure = &run->measures.items[k];
        size_t offset = run->jobs[k].records.address - fc_results_samples_on_device(results);
        const uint64_t *record = (const void *)((const char *)fc_results_samples(results) + offset);
        uint64_t taken = record[-1];
        if (measure->kind != FC_MEASURE_KEEP) {
            fc_record_add(record, shape_of(run, measure), taken, &measured->summaries[k]);
        } else if (taken) {
            measured->summaries[k].count += taken;
            fc_buffer_add(&measured->kept[k], record,
                          MIN(taken, measure->most_kept) * sizeof(double));
        }
    }
}

static void deliver_round(void *context, struct fc_piece done, uint64_t stored_count) {
    const struct run *run = context;
    const struct fc_kernel_range *range = run->range;
    size_t columns = run->kernel->columns;
    if (stored_count)
        memcpy(range->samples + done.offset * columns,
               (const char *)fc_results_samples(run->kernel->results) + run->record_bytes,
               stored_count * columns * sizeof(double));
    if (range->partial) {
        deliver_measures(run, range->partial->measured);
        range->partial->measured->count += done.count;
    }
}

static const struct fc_round_steps steps = {begin_round, launch_piece, deliver_round};

bool fc_gpu_run_measures(struct fc_gpu_kernel *kernel, struct fc_gpu_memory *memory,
                         const struct fc_kernel_job *job, const struct fc_kernel_range *range,
                         farcall_error **error) {
    struct run run = {.kernel = kernel, .range = range, .keys = fc_round_keys_of(job->seed)};
    if (range->measures)
        run.measures = *range->measures;
    memcpy(run.arguments.params, job->params, sizeof job->params);
    run.jobs = calloc(run.measures.count + 1, sizeof *run.jobs);
    if (!run.jobs)
        return fc_fail_no_memory(error);
    bool has_run = fit_entries(&run, error) && take_memory(&run, memory, error) &&
                   fc_gpu_run_rounds(kernel, range, choose_limits(&run), &steps, &run, error);
    free(run.jobs);
    return has_run;
}

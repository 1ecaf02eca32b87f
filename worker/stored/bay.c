#include "worker/stored/bay.h"

#include <stdio.h>
#include <string.h>

/* Enough to pay for a block's start and finish. */
#define THREAD_LEAST_SAMPLES 64

/* The buffer is filled and reduced so many times before the host waits. */
#define MOST_QUEUED 64

struct fc_cuda_program fc_bay_program(struct fc_variant variant, struct fc_variant_source *source) {
    snprintf(source->text, sizeof source->text,
             "#define FC_STORED_DTYPE %u\n#define FC_STORED_%s %u\n"
             "#include \"kernels/gpu/stored.cu\"\n",
             (unsigned)variant.dtype, variant.wants ? "WANTS" : "DIST",
             variant.wants ? variant.wants : (unsigned)variant.dist);
    return (struct fc_cuda_program){.main = {"built-in-stored.cu", source->text}};
}

static void free_buffer(struct fc_bay *bay) {
    if (bay->tap.buffer)
        bay->device->driver.deallocate(bay->tap.buffer);
    bay->tap.buffer = bay->buffer_bytes = 0;
    bay->tap.first_row = bay->tap.end_row;
}

static void move_out(void *context) {
    struct fc_bay *bay = context;
    fc_tap_close(&bay->tap);
    free_buffer(bay);
    for (size_t k = 0; k < FC_VARIANT_NUMBERS; k++) {
        if (bay->kernels[k].module)
            bay->device->driver.module_unload(bay->kernels[k].module);
        bay->kernels[k].module = NULL;
    }
}

void fc_bay_init(struct fc_bay *bay, struct fc_gpu *gpu, const struct fc_curand *curand) {
    *bay = (struct fc_bay){.gpu = gpu,
                           .device = fc_gpu_device(gpu),
                           .tenant = {.move_out = move_out, .context = bay},
                           .tap = {.curand = curand, .on_device = true}};
    fc_gpu_add_tenant(gpu, &bay->tenant);
}

void fc_bay_release(struct fc_bay *bay) {
    move_out(bay);
    fc_list_remove(&bay->tenant.link);
}

static bool load_kernel(struct fc_bay *bay, struct fc_variant variant, farcall_error **error) {
    struct fc_bay_kernel *kernel = bay->kernel = &bay->kernels[fc_variant_number(variant)];
    if (kernel->module)
        return true;
    struct fc_variant_source source;
    struct fc_cuda_program program = fc_bay_program(variant, &source);
    struct fc_module module;
    if (!fc_gpu_load(bay->gpu, &program, &module, error))
        return false;
    if (!fc_entry_find(&kernel->entry, bay->device, module.handle, "fc_stored", error)) {
        bay->device->driver.module_unload(module.handle);
        return false;
    }
    kernel->module = module.handle;
    return true;
}

static bool choose_kernel(struct fc_bay *bay, farcall_error **error) {
    const struct fc_stored_order *order = bay->order;
    struct fc_variant variant = fc_variant_of(&order->reduction);
    bay->kernel = NULL;
    if (order->summary)
        variant.dist = FC_UNIFORM; /* one kernel serves them all */
    else if (order->engine == FC_FUSED)
        variant.wants = 0;
    else
        return true;
    bay->binning = fc_binning_of(variant.wants, &order->reduction.bins);
    return load_kernel(bay, variant, error) &&
           fc_entry_fit(&bay->kernel->entry, bay->device, fc_binning_shared_bytes(&bay->binning),
                        error);
}

/* A GPU that others have nearly filled makes do with a smaller buffer. */
static bool make_room(struct fc_bay *bay, uint64_t rows, farcall_error **error) {
    size_t row_bytes = FC_ROW * fc_dtype_bytes(bay->order->reduction.stream.dtype);
    if (rows * row_bytes > bay->buffer_bytes) {
        free_buffer(bay);
        fc_cu_pointer buffer = 0;
        fc_cu_result result = bay->device->driver.allocate(&buffer, rows * row_bytes);
        while (result == FC_CUDA_ERROR_OUT_OF_MEMORY && rows / 2 >= FC_BAY_LEAST_ROWS) {
            rows /= 2;
            result = bay->device->driver.allocate(&buffer, rows * row_bytes);
        }
        if (!fc_device_check(bay->device, result, "allocating memory for samples", error))
            return false;
        bay->tap.buffer = buffer;
        bay->buffer_bytes = rows * row_bytes;
    }
    bay->tap.most_rows = bay->buffer_bytes / row_bytes;
    return true;
}

bool fc_bay_prepare(struct fc_bay *bay, const struct fc_stored_order *order, uint64_t rows,
                    farcall_error **error) {
    bay->order = order;
    return fc_device_enter(bay->device, error) && choose_kernel(bay, error) &&
           make_room(bay, rows, error);
}

static bool launch(const struct fc_bay *bay, uint64_t count, void **arguments,
                   farcall_error **error) {
    const struct fc_entry *entry = &bay->kernel->entry;
    struct fc_grid grid = fc_entry_grid(entry, count, THREAD_LEAST_SAMPLES);
    return fc_entry_launch(entry, bay->device, grid, arguments, error);
}

bool fc_bay_write(const struct fc_bay *bay, farcall_error **error) {
    const struct fc_stored_order *order = bay->order;
    struct fc_results *results = fc_gpu_results(bay->gpu);
    struct fc_stream stream = order->reduction.stream;
    size_t bytes = order->count * fc_dtype_bytes(stream.dtype);
    if (!fc_results_begin(results, bay->device, (struct fc_results_shape){.sample_bytes = bytes},
                          error))
        return false;
    fc_cu_pointer values = fc_results_samples_on_device(results);
    uint64_t first = order->first;
    uint32_t count = (uint32_t)order->count;
    if (!launch(bay, count, (void *[]){&values, &first, &count, &stream}, error) ||
        !fc_results_fetch(results, bay->device, error))
        return false;
    memcpy(order->values, fc_results_samples(results), bytes);
    return true;
}

/* Queues the making and the reducing of the first of these samples, and says how many. Both are on
 * the default stream, which orders them. */
static uint64_t queue_buffer(struct fc_bay *bay, uint64_t first, uint64_t count,
                             farcall_error **error) {
    const struct fc_entry *entry = &bay->kernel->entry;
    uint64_t most = (uint64_t)entry->wave_blocks * entry->threads * (FC_GPU_THREAD_SAMPLES / 2);
    struct fc_draught got;
    if (!fc_tap_draw(&bay->tap, first, count < most ? count : most, &got, error))
        return 0;
    fc_cu_pointer values = got.values;
    uint32_t size = (uint32_t)got.count;
    struct fc_gpu_records records = fc_results_records(fc_gpu_results(bay->gpu));
    void *arguments[] = {&values, &first, &size, &bay->binning, &records};
    return launch(bay, size, arguments, error) ? size : 0;
}

bool fc_bay_reduce(struct fc_bay *bay, uint64_t first, uint64_t count, struct fc_summary *summary,
                   farcall_error **error) {
    struct fc_results *results = fc_gpu_results(bay->gpu);
    struct fc_results_shape shape = {.records = 1,
                                     .wants = fc_variant_wants(bay->order->reduction.wants),
                                     .bin_count = bay->binning.bin_count,
                                     .blocks = bay->kernel->entry.wave_blocks};
    for (uint64_t done = 0; done < count;) {
        uint64_t done_before = done;
        if (!fc_results_begin(results, bay->device, shape, error))
            return false;
        for (int queued = 0; queued < MOST_QUEUED && done < count; queued++) {
            uint64_t size = queue_buffer(bay, first + done, count - done, error);
            if (!size)
                return false;
            done += size;
        }
        if (!fc_results_fetch(results, bay->device, error))
            return false;
        fc_results_add(results, 0, done - done_before, summary);
    }
    return true;
}

bool fc_bay_fetch(struct fc_bay *bay, uint64_t first, uint64_t count, void *into,
                  farcall_error **error) {
    const struct fc_driver *driver = &bay->device->driver;
    size_t width = fc_dtype_bytes(bay->order->reduction.stream.dtype);
    struct fc_draught got;
    for (uint64_t done = 0; done < count; done += got.count) {
        if (!fc_tap_draw(&bay->tap, first + done, count - done, &got, error))
            return false;
        fc_cu_result result = driver->stream_synchronize(NULL);
        if (!result)
            result =
                driver->copy_to_host((char *)into + done * width, got.values, got.count * width);
        if (!fc_device_check(bay->device, result, "making samples", error))
            return false;
    }
    return true;
}

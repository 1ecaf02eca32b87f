/* The host's side of kernels/gpu/stored.cu, and the buffer that cuRAND fills on a GPU. */
#include "worker/stored/devices.h"

#include <stdio.h>
#include <string.h>

/* Enough to pay for a block's start and finish. */
#define THREAD_LEAST_SAMPLES 64

/* The buffer is filled and reduced so many times before the host waits. */
#define MOST_QUEUED 64

struct fc_cuda_program fc_stored_program(struct fc_variant variant,
                                         struct fc_variant_source *source) {
    snprintf(source->text, sizeof source->text,
             "#define FC_STORED_DTYPE %u\n#define FC_STORED_%s %u\n"
             "#include \"kernels/gpu/stored.cu\"\n",
             (unsigned)variant.dtype, variant.wants ? "WANTS" : "DIST",
             variant.wants ? variant.wants : (unsigned)variant.dist);
    return (struct fc_cuda_program){.main = {"built-in-stored.cu", source->text}};
}

static void free_buffer(struct fc_stored_gpu *state) {
    if (state->reader.buffer)
        state->device->driver.deallocate(state->reader.buffer);
    state->reader.buffer = state->buffer_bytes = 0;
    state->reader.first_row = state->reader.end_row;
}

static void free_gpu_memory(void *context) {
    struct fc_stored_gpu *state = context;
    fc_reader_close(&state->reader);
    free_buffer(state);
    for (size_t k = 0; k < FC_VARIANT_NUMBERS; k++) {
        if (state->kernels[k].module)
            state->device->driver.module_unload(state->kernels[k].module);
        state->kernels[k].module = NULL;
    }
}

void fc_stored_gpu_init(struct fc_stored_gpu *state, struct fc_gpu *gpu,
                        const struct fc_curand *curand) {
    *state = (struct fc_stored_gpu){.gpu = gpu,
                                    .device = fc_gpu_device(gpu),
                                    .resource = {.release = free_gpu_memory, .context = state},
                                    .reader = {.curand = curand, .on_device = true}};
    fc_gpu_add_resource(gpu, &state->resource);
}

void fc_stored_gpu_release(struct fc_stored_gpu *state) {
    free_gpu_memory(state);
    fc_list_remove(&state->resource.link);
}

static bool choose_kernel(struct fc_stored_gpu *state, farcall_error **error) {
    const struct fc_stored_request *request = state->request;
    struct fc_variant variant = fc_variant_of(&request->reduction);
    state->kernel = NULL;
    if (request->summary)
        variant.dist = FC_UNIFORM; /* one kernel serves them all */
    else if (request->engine == FC_FUSED)
        variant.wants = 0;
    else
        return true;
    state->binning = fc_binning_of(variant.wants, &request->reduction.bins);
    struct fc_stored_kernel *kernel = state->kernel = &state->kernels[fc_variant_number(variant)];
    struct fc_variant_source source;
    if (!kernel->module)
        kernel->module = fc_gpu_load_built_in(state->gpu, fc_stored_program(variant, &source),
                                              "fc_stored", &kernel->entry, error);
    return kernel->module && fc_entry_fit(&kernel->entry, state->device,
                                          fc_binning_shared_bytes(&state->binning), error);
}

/* A GPU that others have nearly filled makes do with a smaller buffer. */
static bool make_room(struct fc_stored_gpu *state, uint64_t rows, farcall_error **error) {
    size_t row_bytes = FC_ROW * fc_dtype_bytes(state->request->reduction.stream.dtype);
    if (rows * row_bytes > state->buffer_bytes) {
        free_buffer(state);
        fc_cu_pointer buffer = 0;
        fc_cu_result result = state->device->driver.allocate(&buffer, rows * row_bytes);
        while (result == FC_CUDA_ERROR_OUT_OF_MEMORY && rows / 2 >= FC_LEAST_ROWS) {
            rows /= 2;
            result = state->device->driver.allocate(&buffer, rows * row_bytes);
        }
        if (!fc_device_check(state->device, result, "allocating memory for samples", error))
            return false;
        state->reader.buffer = buffer;
        state->buffer_bytes = rows * row_bytes;
    }
    state->reader.most_rows = state->buffer_bytes / row_bytes;
    return true;
}

bool fc_stored_gpu_prepare(struct fc_stored_gpu *state, const struct fc_stored_request *request,
                           uint64_t rows, farcall_error **error) {
    state->request = request;
    return fc_device_enter(state->device, error) && choose_kernel(state, error) &&
           make_room(state, rows, error);
}

static bool launch_kernel(const struct fc_stored_gpu *state, uint64_t count, void **arguments,
                          farcall_error **error) {
    const struct fc_entry *entry = &state->kernel->entry;
    struct fc_grid grid = fc_entry_grid(entry, count, THREAD_LEAST_SAMPLES);
    return fc_entry_launch(entry, state->device, grid, arguments, error);
}

bool fc_stored_gpu_write(const struct fc_stored_gpu *state, farcall_error **error) {
    const struct fc_stored_request *request = state->request;
    struct fc_results *results = fc_gpu_results(state->gpu);
    struct fc_stream stream = request->reduction.stream;
    size_t bytes = request->count * fc_dtype_bytes(stream.dtype);
    if (!fc_results_begin(results, state->device, (struct fc_results_shape){.sample_bytes = bytes},
                          error))
        return false;
    fc_cu_pointer values = fc_results_samples_on_device(results);
    uint64_t first = request->first;
    uint32_t count = (uint32_t)request->count;
    if (!launch_kernel(state, count, (void *[]){&values, &first, &count, &stream}, error) ||
        !fc_results_fetch(results, state->device, error))
        return false;
    memcpy(request->values, fc_results_samples(results), bytes);
    return true;
}

/* Queues the making and the reducing of the first of these samples, and says how many. Both are on
 * the default stream, which orders them. */
static uint64_t queue_buffer(struct fc_stored_gpu *state, uint64_t first, uint64_t count,
                             farcall_error **error) {
    const struct fc_entry *entry = &state->kernel->entry;
    uint64_t most = (uint64_t)entry->wave_blocks * entry->threads * (FC_GPU_THREAD_SAMPLES / 2);
    struct fc_chunk got;
    if (!fc_reader_read(&state->reader, first, count < most ? count : most, &got, error))
        return 0;
    fc_cu_pointer values = got.values;
    uint32_t size = (uint32_t)got.count;
    struct fc_gpu_records records = fc_results_records(fc_gpu_results(state->gpu));
    void *arguments[] = {&values, &first, &size, &state->binning, &records};
    return launch_kernel(state, size, arguments, error) ? size : 0;
}

bool fc_stored_gpu_reduce(struct fc_stored_gpu *state, uint64_t first, uint64_t count,
                          struct fc_summary *summary, farcall_error **error) {
    struct fc_results *results = fc_gpu_results(state->gpu);
    struct fc_results_shape shape = {.records = 1,
                                     .wants = fc_variant_wants(state->request->reduction.wants),
                                     .bin_count = state->binning.bin_count,
                                     .blocks = state->kernel->entry.wave_blocks};
    for (uint64_t done = 0; done < count;) {
        uint64_t done_before = done;
        if (!fc_results_begin(results, state->device, shape, error))
            return false;
        for (int queued = 0; queued < MOST_QUEUED && done < count; queued++) {
            uint64_t size = queue_buffer(state, first + done, count - done, error);
            if (!size)
                return false;
            done += size;
        }
        if (!fc_results_fetch(results, state->device, error))
            return false;
        fc_results_add(results, 0, done - done_before, summary);
    }
    return true;
}

bool fc_stored_gpu_fetch(struct fc_stored_gpu *state, uint64_t first, uint64_t count, void *into,
                         farcall_error **error) {
    const struct fc_driver *driver = &state->device->driver;
    size_t width = fc_dtype_bytes(state->request->reduction.stream.dtype);
    struct fc_chunk got;
    for (uint64_t done = 0; done < count; done += got.count) {
        if (!fc_reader_read(&state->reader, first + done, count - done, &got, error))
            return false;
        fc_cu_result result = driver->stream_synchronize(NULL);
        if (!result)
            result =
                driver->copy_to_host((char *)into + done * width, got.values, got.count * width);
        if (!fc_device_check(state->device, result, "making samples", error))
            return false;
    }
    return true;
}

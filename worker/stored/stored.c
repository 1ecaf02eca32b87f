#include "worker/stored/stored.h"

#include "proto/support/clock.h"
#include "worker/cpu/path.h"
#include "worker/cpu/team.h"
#include "worker/stored/devices.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The GPU's buffer is large enough that the launches for it cost little, but takes no more than one
 * part in MEMORY_SHARE of the GPU. */
#define MOST_DEVICE_BYTES ((uint64_t)512 << 20)
#define MEMORY_SHARE 32

/* How many elements of each fused request the CPU makes again. */
#define CHECKED_ELEMENTS 1024

struct fc_stored {
    struct fc_cpu *cpu;
    struct fc_gpu *gpu;
    const char *cuda_home;
    struct fc_curand curand;
    bool has_curand, passed_check[FC_CURAND_XORWOW + 1][FC_VARIANT_NUMBERS];
    struct fc_stored_gpu on_gpu;       /* with a GPU */
    struct fc_curand_reader readers[]; /* for each of the CPU's threads */
};

struct fc_stored *fc_stored_create(struct fc_cpu *cpu, struct fc_gpu *gpu, const char *cuda_home) {
    unsigned threads = fc_team_size(cpu->team);
    struct fc_stored *stored = calloc(1, sizeof *stored + threads * sizeof *stored->readers);
    if (!stored)
        return NULL;
    *stored = (struct fc_stored){.cpu = cpu, .gpu = gpu, .cuda_home = cuda_home};
    for (unsigned k = 0; k < threads; k++)
        stored->readers[k].curand = &stored->curand;
    if (gpu)
        fc_stored_gpu_init(&stored->on_gpu, gpu, &stored->curand);
    return stored;
}

void fc_stored_destroy(struct fc_stored *stored) {
    if (!stored)
        return;
    for (unsigned k = 0; k < fc_team_size(stored->cpu->team); k++) {
        fc_reader_close(&stored->readers[k]);
        free((void *)stored->readers[k].buffer);
    }
    if (stored->gpu)
        fc_stored_gpu_release(&stored->on_gpu);
    free(stored);
}

static bool matches_cpu(const struct fc_stored *stored, const struct fc_stored_request *request,
                        farcall_error **error) {
    const struct fc_stream *stream = &request->reduction.stream;
    const struct fc_gpu_info *info = fc_gpu_describe(stored->gpu);
    size_t count = MIN(request->count, CHECKED_ELEMENTS);
    double expected[CHECKED_ELEMENTS];
    stored->cpu->path->fill(stream, request->first, count, expected);
    size_t bytes = count * fc_dtype_bytes(stream->dtype);
    return memcmp((const char *)expected, request->values, bytes) == 0 ||
           fc_fail(error, FARCALL_GPU_BROKEN,
                   "%s (%s) makes other samples than the CPU. If other GPUs pass, this one is "
                   "faulty: tell the node's administrator. If none does, use --device cpu",
                   info->name, info->uuid);
}

static bool fill_on_gpu(struct fc_stored *stored, const struct fc_stored_request *request,
                        double *started, farcall_error **error) {
    if (!fc_stored_gpu_prepare(&stored->on_gpu, request, 0, error))
        return false;
    *started = fc_now();
    return fc_stored_gpu_write(&stored->on_gpu, error) && matches_cpu(stored, request, error);
}

static uint64_t choose_rows(const struct fc_stored *stored,
                            const struct fc_stored_request *request) {
    uint64_t bytes =
        MIN(fc_gpu_describe(stored->gpu)->memory_bytes / MEMORY_SHARE, MOST_DEVICE_BYTES);
    uint64_t most = bytes / FC_ROW / fc_dtype_bytes(request->reduction.stream.dtype);
    uint64_t rows = MIN(request->count / FC_ROW + FC_LEAST_ROWS, most);
    return rows < FC_LEAST_ROWS ? FC_LEAST_ROWS : rows;
}

static bool run_curand_on_gpu(struct fc_stored *stored, const struct fc_stored_request *request,
                              double *started, farcall_error **error) {
    /* Its known-answer check takes a faulty GPU out before cuRAND could be blamed for it. */
    static const struct fc_reduction plain_sum = {.stream.stddev = 1, .wants = FC_WANT_SUM};
    struct fc_stored_gpu *on_gpu = &stored->on_gpu;
    /* The CUDA runtime inside cuRAND takes a hold on the context and never lets go. */
    if (!fc_gpu_prepare(stored->gpu, &plain_sum, error) || !fc_device_hold(on_gpu->device, error) ||
        !fc_stored_gpu_prepare(on_gpu, request, choose_rows(stored, request), error))
        return false;
    unsigned variant = fc_variant_number(fc_variant_of(&request->reduction));
    bool *passed = &stored->passed_check[request->engine][variant];
    if (!*passed)
        *passed = fc_stored_gpu_check(on_gpu, stored->cpu, error);
    if (!*passed ||
        !fc_reader_open(&on_gpu->reader, request->engine, &request->reduction.stream, error))
        return false;
    *started = fc_now();
    if (request->summary)
        return fc_stored_gpu_reduce(on_gpu, request->first, request->count, request->summary,
                                    error);
    return fc_stored_gpu_fetch(on_gpu, request->first, request->count, request->values, error);
}

bool fc_stored_run(struct fc_stored *stored, const struct fc_stored_request *request,
                   double *started, farcall_error **error) {
    assert(request->engine != FC_FUSED || !request->summary);
    if (request->engine != FC_FUSED && !stored->has_curand) {
        int driver = fc_gpu_platform(stored->gpu).driver_version;
        stored->has_curand = fc_curand_load(&stored->curand, stored->cuda_home, driver, error);
        *started = fc_now();
        if (!stored->has_curand)
            return false;
    }
    if (!stored->gpu)
        return fc_stored_on_cpu(stored->cpu, stored->readers, request, error);
    bool done;
    if (request->engine == FC_FUSED)
        done = fill_on_gpu(stored, request, started, error);
    else
        done = run_curand_on_gpu(stored, request, started, error);
    fc_gpu_keep_briefly(&stored->on_gpu.resource);
    return done;
}

#include "worker/stored/stored.h"

#include "proto/support/clock.h"
#include "worker/cpu/path.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/variant.h"
#include "worker/stored/bay.h"

#include <stdlib.h>
#include <string.h>

/* The GPU's buffer is large enough that the launches for it cost little, but takes no more than one
 * part in MEMORY_SHARE of the GPU. */
#define MOST_DEVICE_BYTES ((uint64_t)512 << 20)
#define MEMORY_SHARE 32

/* How many elements of each fused order the CPU makes again. */
#define CHECKED_ELEMENTS 1024

struct fc_stored {
    struct fc_cpu *cpu;
    struct fc_gpu *gpu;
    const char *cuda_home;
    struct fc_curand curand;
    bool has_curand, passed_trial[FC_CURAND_XORWOW + 1][FC_VARIANT_NUMBERS];
    struct fc_bay bay; /* with a GPU */
    unsigned threads;
    struct fc_tap taps[];
};

struct fc_stored *fc_stored_create(struct fc_cpu *cpu, unsigned threads, struct fc_gpu *gpu,
                                   const char *cuda_home) {
    struct fc_stored *stored = calloc(1, sizeof *stored + (threads + 1) * sizeof *stored->taps);
    if (!stored)
        return NULL;
    *stored =
        (struct fc_stored){.cpu = cpu, .gpu = gpu, .cuda_home = cuda_home, .threads = threads};
    for (unsigned k = 0; k <= threads; k++)
        stored->taps[k].curand = &stored->curand;
    if (gpu)
        fc_bay_init(&stored->bay, gpu, &stored->curand);
    return stored;
}

void fc_stored_destroy(struct fc_stored *stored) {
    if (!stored)
        return;
    for (unsigned k = 0; k <= stored->threads; k++) {
        fc_tap_close(&stored->taps[k]);
        free((void *)stored->taps[k].buffer);
    }
    if (stored->gpu)
        fc_bay_release(&stored->bay);
    free(stored);
}

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static bool matches_cpu(const struct fc_stored *stored, const struct fc_stored_order *order,
                        farcall_error **error) {
    const struct fc_stream *stream = &order->reduction.stream;
    const struct fc_gpu_info *info = fc_gpu_describe(stored->gpu);
    size_t count = least(order->count, CHECKED_ELEMENTS);
    double expected[CHECKED_ELEMENTS];
    fc_cpu_path(stored->cpu)->fill(stream, order->first, count, expected);
    return memcmp((const char *)expected, order->values, count * fc_dtype_bytes(stream->dtype)) ==
               0 ||
           fc_fail(error, FARCALL_GPU_BROKEN,
                   "%s (%s) makes other samples than the CPU. If other GPUs pass, this one is "
                   "faulty: tell the node's administrator. If none does, use --device cpu",
                   info->name, info->uuid);
}

static bool fill_on_gpu(struct fc_stored *stored, const struct fc_stored_order *order,
                        double *started, farcall_error **error) {
    if (!fc_bay_prepare(&stored->bay, order, 0, error))
        return false;
    *started = fc_now();
    return fc_bay_write(&stored->bay, error) && matches_cpu(stored, order, error);
}

static uint64_t rows_for(const struct fc_stored *stored, const struct fc_stored_order *order) {
    uint64_t bytes =
        least(fc_gpu_describe(stored->gpu)->memory_bytes / MEMORY_SHARE, MOST_DEVICE_BYTES);
    uint64_t most = bytes / FC_ROW / fc_dtype_bytes(order->reduction.stream.dtype);
    uint64_t rows = least(order->count / FC_ROW + FC_BAY_LEAST_ROWS, most);
    return rows < FC_BAY_LEAST_ROWS ? FC_BAY_LEAST_ROWS : rows;
}

static bool curand_on_gpu(struct fc_stored *stored, const struct fc_stored_order *order,
                          double *started, farcall_error **error) {
    /* Its known-answer check takes a faulty GPU out before cuRAND could be blamed for it. */
    static const struct fc_reduction plain_sum = {.stream.stddev = 1, .wants = FC_WANT_SUM};
    struct fc_bay *bay = &stored->bay;
    /* The CUDA runtime inside cuRAND takes a hold on the context and never lets go. */
    if (!fc_gpu_prepare(stored->gpu, &plain_sum, error) || !fc_device_hold(bay->device, error) ||
        !fc_bay_prepare(bay, order, rows_for(stored, order), error))
        return false;
    unsigned variant = fc_variant_number(fc_variant_of(&order->reduction));
    bool *passed = &stored->passed_trial[order->engine][variant];
    if (!*passed)
        *passed = fc_trial_pass(bay, stored->cpu, error);
    if (!*passed || !fc_tap_choose(&bay->tap, order->engine, &order->reduction.stream, error))
        return false;
    *started = fc_now();
    if (order->summary)
        return fc_bay_reduce(bay, order->first, order->count, order->summary, error);
    return fc_bay_fetch(bay, order->first, order->count, order->values, error);
}

bool fc_stored_run(struct fc_stored *stored, const struct fc_stored_order *order, double *started,
                   farcall_error **error) {
    if (order->engine != FC_FUSED && !stored->has_curand) {
        int driver = fc_gpu_platform(stored->gpu).driver_version;
        stored->has_curand = fc_curand_load(&stored->curand, stored->cuda_home, driver, error);
        *started = fc_now();
        if (!stored->has_curand)
            return false;
    }
    if (!stored->gpu)
        return fc_stored_on_cpu(stored->cpu, stored->taps, stored->threads, order, error);
    bool done = order->engine == FC_FUSED ? fill_on_gpu(stored, order, started, error)
                                          : curand_on_gpu(stored, order, started, error);
    fc_gpu_keep_briefly(&stored->bay.tenant);
    return done;
}

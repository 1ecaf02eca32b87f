/* --engine curand against cuRAND's device generator followed by a plain sum. */
#include "worker/bench/bench.h"

#include "worker/bench/race.h"
#include "worker/cuda/curand.h"

#include <math.h>

/* The baseline gets the better of two batch sizes: one that fits the second-level cache of a large
 * GPU, and one in which the cost of a launch is lost. */
#define SMALL_BATCH_BYTES ((size_t)16 << 20)
#define LARGE_BATCH_BYTES ((size_t)512 << 20)

struct baseline {
    const struct fc_device *device;
    struct fc_curand curand;
    fc_curand_generator generator;
    struct fc_array_sum sum;
    fc_cu_pointer values;
    size_t capacity;
};

struct batching {
    const struct baseline *baseline;
    size_t bytes;
};

static uint64_t batch_samples(const struct batching *batching, const struct fc_stream *stream) {
    return batching->bytes / fc_dtype_bytes(stream->dtype);
}

/* Both halves are on the default stream, which orders them, and only the end waits. */
static bool run_baseline(void *state, const struct fc_bench_work *work, uint64_t count,
                         farcall_error **error) {
    const struct batching *batching = state;
    const struct baseline *baseline = batching->baseline;
    const struct fc_stream *stream = &work->reduction.stream;
    uint64_t batch = batch_samples(batching, stream);
    for (uint64_t done = 0; done < count; done += batch)
        if (!fc_curand_generate(&baseline->curand, baseline->generator, stream,
                                (void *)(uintptr_t)baseline->values, batch, error) ||
            !fc_array_sum_add(&baseline->sum, stream->dtype, baseline->values, batching->bytes,
                              error))
            return false;
    double total = 0, expected = stream->dist == FC_UNIFORM ? 0.5 : stream->mean;
    if (!fc_array_sum_take(&baseline->sum, &total, error))
        return false;
    return fabs(total / (double)count - expected) < 0.01 ||
           fc_fail(error, FARCALL_TASK_FAILED, "cuRAND's samples have mean %g and not %g",
                   total / (double)count, expected);
}

/* One small call shows whether cuRAND's own kernels run on this driver and GPU at all. */
static bool open_baseline(struct baseline *baseline, struct fc_gpu *gpu, const char *cuda_home,
                          farcall_error **error) {
    const struct fc_stream *stream = &fc_bench_streams->reduction.stream;
    const struct fc_device *device = baseline->device = fc_gpu_device(gpu);
    if (!fc_curand_load(&baseline->curand, cuda_home, device->info.driver_version, error))
        return false;
    baseline->generator = fc_curand_create(&baseline->curand, FC_CURAND_RNG_PSEUDO_PHILOX4_32_10,
                                           true, stream->seed, error);
    if (!baseline->generator)
        return false;
    baseline->capacity = LARGE_BATCH_BYTES;
    fc_cu_result result = device->driver.allocate(&baseline->values, baseline->capacity);
    while (result == FC_CUDA_ERROR_OUT_OF_MEMORY && baseline->capacity > SMALL_BATCH_BYTES)
        result = device->driver.allocate(&baseline->values, baseline->capacity /= 2);
    return fc_device_check(device, result, "allocating cuRAND's buffer", error) &&
           fc_curand_generate(&baseline->curand, baseline->generator, stream,
                              (void *)(uintptr_t)baseline->values, 1024, error) &&
           fc_array_sum_init(&baseline->sum, gpu, error);
}

static void close_baseline(struct baseline *baseline) {
    fc_array_sum_release(&baseline->sum);
    if (baseline->generator)
        baseline->curand.destroy(baseline->generator);
    if (baseline->values)
        baseline->device->driver.deallocate(baseline->values);
}

static bool measure_engine(struct fc_gpu *gpu, const char *cuda_home,
                           const struct baseline *baseline, struct fc_bench_row *row,
                           farcall_error **error) {
    const struct fc_stream *stream = &fc_bench_streams->reduction.stream;
    struct fc_cpu *cpu = fc_cpu_open(1, NULL, error);
    struct fc_curand_side engine = {.stored = cpu ? fc_stored_create(cpu, gpu, cuda_home) : NULL};
    struct batching small = {baseline, SMALL_BATCH_BYTES}, large = {baseline, baseline->capacity};
    struct fc_racer racers[] = {
        {.run = fc_race_curand_engine, .state = &engine, .step = batch_samples(&small, stream)},
        {.run = run_baseline, .state = &small, .step = batch_samples(&small, stream)},
        {.run = run_baseline, .state = &large, .step = batch_samples(&large, stream)},
    };
    bool ran = engine.stored && fc_race(racers, 3, fc_bench_streams, FC_WALL_CLOCK, error);
    row->rate = racers[0].rate;
    row->baseline_rate = fmax(racers[1].rate, racers[2].rate);
    fc_stored_destroy(engine.stored);
    fc_cpu_close(cpu);
    return ran || fc_fail_no_memory(error);
}

bool fc_bench_gpu_curand(struct fc_gpu *gpu, const char *cuda_home, fc_bench_report *report,
                         void *context, farcall_error **error) {
    /* cuRAND works in the context that it finds, and never lets go of it. */
    if (!fc_device_hold(fc_gpu_device(gpu), error))
        return false;
    struct fc_bench_row row = {.work = FC_BENCH_CURAND_WORK,
                               .path = fc_gpu_describe(gpu)->name,
                               .baseline = "cuRAND device Philox, then a sum"};
    struct baseline baseline = {0};
    farcall_error *no_curand = NULL;
    bool ran = !open_baseline(&baseline, gpu, cuda_home, &no_curand) ||
               measure_engine(gpu, cuda_home, &baseline, &row, error);
    if (no_curand)
        row.baseline = farcall_error_message(no_curand);
    if (ran)
        report(context, &row);
    farcall_error_free(no_curand);
    close_baseline(&baseline);
    return ran;
}

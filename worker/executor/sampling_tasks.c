/* The two kinds of task that make samples: a reduction adds them up, and `sample` returns them.
 * They come from a built-in stream or from cuRAND, or else from a kernel, in kernel_tasks.c. */
#include "proto/sampling.h"
#include "proto/summary_value.h"
#include "proto/support/clock.h"
#include "worker/executor/kernel_tasks.h"
#include "worker/pace.h"
#include "worker/stored/stored.h"

/* A few milliseconds of the slowest stream on one core. */
#define FIRST_CPU_PIECE (1 << 16)

/* Above what a coordinator asks for at once. */
#define MOST_RETURNED_SAMPLES ((uint64_t)1 << 24)

static bool check_range(const struct fc_work *work, const struct fc_sampling *sampling,
                        farcall_error **error) {
    uint64_t end = fc_engine_end(sampling->engine, sampling->reduction.stream.dtype);
    if (!work->count || work->first >= end || work->count > end - work->first)
        return fc_fail(error, FARCALL_PROTOCOL, "the task runs past the stream's end");
    return true;
}

/* Adds the samples to `summary` or, if that is NULL, writes them to `values`. */
static bool run_stored(struct fc_work *work, const struct fc_sampling *sampling,
                       struct fc_summary *summary, void *values, farcall_error **error) {
    struct fc_hardware *hardware = work->hardware;
    struct fc_stored_request request = {
        sampling->engine, sampling->reduction, work->first, work->count, summary, values};
    if (!hardware->stored)
        hardware->stored = fc_stored_create(hardware->cpu, hardware->gpu, hardware->cuda_home);
    return hardware->stored && fc_stored_run(hardware->stored, &request, &work->started, error);
}

static bool reduce_on_cpu(const struct fc_work *work, const struct fc_reduction *reduction,
                          struct fc_summary *summary, farcall_error **error) {
    struct fc_cpu *cpu = work->hardware->cpu;
    if (!work->may_stop || work->count <= FIRST_CPU_PIECE)
        return fc_cpu_reduce(cpu, reduction, work->first, work->count, summary, error);
    struct fc_pace_limits limits = {
        .wave = FIRST_CPU_PIECE, .first = FIRST_CPU_PIECE, .most = UINT64_MAX / 2, .growth = 64};
    struct fc_pace pace = fc_pace_start(limits, work->count, true, fc_now());
    while (pace.left) {
        struct fc_piece piece = fc_pace_take(&pace);
        if (!fc_cpu_reduce(cpu, reduction, work->first + piece.offset, piece.count, summary, error))
            return false;
        fc_pace_record(&pace, fc_now());
    }
    return true;
}

static bool reduce_on_gpu(struct fc_work *work, const struct fc_reduction *reduction,
                          struct fc_summary *summary, farcall_error **error) {
    struct fc_gpu *gpu = work->hardware->gpu;
    if (!fc_gpu_prepare(gpu, reduction, error))
        return false;
    work->started = fc_now();
    struct fc_stream_range range = {work->first, work->count, work->may_stop};
    return fc_gpu_reduce(gpu, reduction, range, summary, error);
}

static farcall_value *reduce_stream(struct fc_work *work, const struct fc_sampling *sampling,
                                    farcall_error **error) {
    struct fc_summary summary;
    bool done;
    if (!fc_summary_init(&summary, sampling->reduction.bins.count))
        return NULL;
    if (sampling->engine != FC_FUSED)
        done =
            check_range(work, sampling, error) && run_stored(work, sampling, &summary, NULL, error);
    else if (work->hardware->gpu)
        done = reduce_on_gpu(work, &sampling->reduction, &summary, error);
    else
        done = reduce_on_cpu(work, &sampling->reduction, &summary, error);
    farcall_value *result = done ? fc_summary_to_value(&summary) : NULL;
    work->count = summary.count;
    fc_summary_release(&summary);
    return result;
}

static farcall_value *run_reduce(struct fc_work *work, farcall_error **error) {
    struct fc_sampling sampling;
    if (fc_spec_source(work->spec))
        return fc_reduce_kernel(work, error);
    return fc_spec_read(work->spec, &sampling, error) ? reduce_stream(work, &sampling, error)
                                                      : NULL;
}

static farcall_value *run_sample(struct fc_work *work, farcall_error **error) {
    struct fc_sampling sampling;
    if (!fc_spec_read(work->spec, &sampling, error) || !check_range(work, &sampling, error))
        return NULL;
    if (work->count > MOST_RETURNED_SAMPLES) {
        fc_error_set(error, FARCALL_PROTOCOL, "the task asks for too many samples at once");
        return NULL;
    }
    if (fc_spec_source(work->spec))
        return fc_sample_kernel(work, sampling.reduction.stream.seed, error);
    farcall_dtype dtype = sampling.reduction.stream.dtype == FC_F32 ? FARCALL_F32 : FARCALL_F64;
    farcall_value *samples = fc_value_blank_array(dtype, 1, &work->count);
    if (samples && run_stored(work, &sampling, NULL, samples->data, error))
        return samples;
    farcall_value_free(samples);
    return NULL;
}

const struct fc_task_handler fc_reduce_handler = {.run = run_reduce,
                                                  .batch_limit = fc_count_most_points,
                                                  .can_batch = fc_specs_are_points,
                                                  .run_batch = fc_reduce_points,
                                                  .drop_held = fc_drop_partial};
const struct fc_task_handler fc_sample_handler = {.run = run_sample};

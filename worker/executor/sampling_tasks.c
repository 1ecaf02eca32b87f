/* The two kinds of task that make samples: a reduction adds them up, and `sample` returns them.
 * They come from a built-in stream, from cuRAND or from a user's kernel. */
#include "proto/sampling.h"
#include "proto/summary_value.h"
#include "proto/support/clock.h"
#include "worker/executor/task.h"
#include "worker/kernel/runner.h"
#include "worker/pace.h"
#include "worker/stored/stored.h"

#include <assert.h>
#include <math.h>

/* A few milliseconds of the slowest stream on one core. */
#define FIRST_CPU_PIECE (1 << 16)

/* Above what a coordinator asks for at once. */
#define MOST_RETURNED_SAMPLES ((uint64_t)1 << 24)

static bool read_kernel_job(struct fc_kernel_job *job, const farcall_value *spec, uint64_t seed,
                            farcall_error **error) {
    job->source = fc_spec_source(spec);
    job->seed = seed;
    return (job->source && fc_spec_params(spec, job->params)) ||
           fc_fail(error, FARCALL_PROTOCOL, "this worker does not know such a kernel");
}

/* Restarts the task's clock. Returns the number of outputs, or 0. */
static unsigned prepare_kernel(struct fc_work *work, const struct fc_kernel_job *job,
                               unsigned wants, farcall_error **error) {
    struct fc_hardware *hardware = work->hardware;
    if (!hardware->runner && !(hardware->runner = fc_runner_create(hardware->cpu, hardware->gpu)))
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    const struct fc_signature *signature =
        fc_runner_prepare(hardware->runner, job->source, wants, error);
    work->started = fc_now();
    return signature ? signature->outputs.count : 0;
}

static unsigned count_most_points(const struct fc_hardware *hardware, const farcall_value *spec) {
    struct fc_sampling sampling;
    size_t params = farcall_value_length(fc_spec_param_array(spec));
    if (!hardware->gpu || !fc_spec_read(spec, &sampling, NULL) || params > FC_MAX_PARAMS)
        return 1;
    return fc_most_points(params, sampling.reduction.bins.count);
}

static farcall_value *list_summaries(struct fc_summary *summaries, unsigned outputs) {
    farcall_value *list = farcall_value_list();
    for (unsigned k = 0; k < outputs; k++)
        farcall_value_append(list, fc_summary_to_value(&summaries[k]));
    return list;
}

static bool reduce_points(struct fc_work *work, const farcall_value *const *specs, unsigned points,
                          farcall_value **results, farcall_error **error) {
    assert(points >= 1 && points <= FC_MAX_POINTS);
    struct fc_sampling sampling;
    struct fc_kernel_job jobs[FC_MAX_POINTS];
    if (!fc_spec_read(work->spec, &sampling, error))
        return false;
    const struct fc_reduction reduction = sampling.reduction;
    for (unsigned point = 0; point < points; point++)
        if (!read_kernel_job(&jobs[point], specs[point], reduction.stream.seed, error))
            return false;
    unsigned outputs = prepare_kernel(work, jobs, reduction.wants, error);
    if (!outputs)
        return false;

    struct fc_kernel_range range = {.first = work->first,
                                    .count = work->count,
                                    .summaries =
                                        fc_summaries_new(points * outputs, reduction.bins.count),
                                    .wants = reduction.wants,
                                    .bins = reduction.bins,
                                    .may_stop = work->may_stop};
    bool done =
        range.summaries && fc_runner_run(work->hardware->runner, jobs, points, &range, error);
    if (done)
        work->count = range.summaries->count;
    for (size_t point = 0; done && point < points; point++)
        results[point] = list_summaries(range.summaries + point * outputs, outputs);
    fc_summaries_free(range.summaries, points * outputs);
    return done;
}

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
    farcall_value *result = NULL;
    if (fc_spec_source(work->spec))
        reduce_points(work, &work->spec, 1, &result, error);
    else if (fc_spec_read(work->spec, &sampling, error))
        result = reduce_stream(work, &sampling, error);
    return result;
}

/* Which NaN an operation gives depends on the processor, and on the order of its operands. */
static farcall_value *unify_nans(farcall_value *samples) {
    double *values = (void *)samples->data;
    for (size_t k = 0; k < samples->size / sizeof *values; k++)
        values[k] = isnan(values[k]) ? NAN : values[k];
    return samples;
}

static farcall_value *sample_kernel(struct fc_work *work, uint64_t seed, farcall_error **error) {
    struct fc_kernel_job job;
    if (!read_kernel_job(&job, work->spec, seed, error))
        return NULL;
    uint64_t shape[] = {work->count, prepare_kernel(work, &job, 0, error)};
    farcall_value *samples = shape[1] ? fc_value_blank_array(FARCALL_F64, 2, shape) : NULL;
    if (!samples)
        return NULL;
    struct fc_kernel_range range = {.first = work->first,
                                    .count = work->count,
                                    .samples = (void *)samples->data,
                                    .stored = work->count};
    if (fc_runner_run(work->hardware->runner, &job, 1, &range, error))
        return unify_nans(samples);
    farcall_value_free(samples);
    return NULL;
}

static farcall_value *run_sample(struct fc_work *work, farcall_error **error) {
    struct fc_sampling sampling;
    if (!fc_spec_read(work->spec, &sampling, error) || !check_range(work, &sampling, error) ||
        work->count > MOST_RETURNED_SAMPLES)
        return NULL;
    if (fc_spec_source(work->spec))
        return sample_kernel(work, sampling.reduction.stream.seed, error);
    farcall_dtype dtype = sampling.reduction.stream.dtype == FC_F32 ? FARCALL_F32 : FARCALL_F64;
    farcall_value *samples = fc_value_blank_array(dtype, 1, &work->count);
    if (samples && run_stored(work, &sampling, NULL, samples->data, error))
        return samples;
    farcall_value_free(samples);
    return NULL;
}

const struct fc_task_handler fc_reduce_handler = {.run = run_reduce,
                                                  .batch_limit = count_most_points,
                                                  .can_batch = fc_specs_are_points,
                                                  .run_batch = reduce_points};
const struct fc_task_handler fc_sample_handler = {.run = run_sample};

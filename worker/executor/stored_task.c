/* Tasks whose samples pass through memory. */
#include "proto/summary_value.h"
#include "worker/executor/kernel_task.h"
#include "worker/stored/stored.h"

#include <math.h>

/* Above what a coordinator asks for at once. */
#define MOST_RETURNED_SAMPLES ((uint64_t)1 << 24)

static bool read_order(const struct fc_work *work, struct fc_stored_order *order,
                       farcall_error **error) {
    struct fc_sampling sampling;
    if (!fc_spec_read(work->spec, &sampling, error))
        return false;
    *order = (struct fc_stored_order){.engine = sampling.engine,
                                      .reduction = sampling.reduction,
                                      .first = work->first,
                                      .count = work->count};
    uint64_t end = fc_engine_end(order->engine, order->reduction.stream.dtype);
    return (work->count && work->first < end && work->count <= end - work->first) ||
           fc_fail(error, FARCALL_PROTOCOL, "the task runs past the stream's end");
}

static bool run(struct fc_work *work, const struct fc_stored_order *order, farcall_error **error) {
    struct fc_hardware *hardware = work->hardware;
    if (!hardware->stored)
        hardware->stored =
            fc_stored_create(hardware->cpu, hardware->threads, hardware->gpu, hardware->cuda_home);
    return hardware->stored && fc_stored_run(hardware->stored, order, &work->started, error);
}

farcall_value *fc_task_reduce_curand(struct fc_work *work, farcall_error **error) {
    struct fc_stored_order order;
    struct fc_summary summary;
    if (!read_order(work, &order, error) || !fc_summary_init(&summary, order.reduction.bins.count))
        return NULL;
    order.summary = &summary;
    farcall_value *result = run(work, &order, error) ? fc_summary_to_value(&summary) : NULL;
    fc_summary_release(&summary);
    return result;
}

/* Which NaN an operation gives depends on the processor, and on the order of its operands. */
static farcall_value *with_one_nan(farcall_value *samples) {
    double *values = (void *)samples->data;
    for (size_t k = 0; k < samples->size / sizeof *values; k++)
        values[k] = isnan(values[k]) ? NAN : values[k];
    return samples;
}

static farcall_value *sample_kernel(struct fc_work *work, uint64_t seed, farcall_error **error) {
    struct fc_kernel_job job;
    if (!fc_kernel_job_read(&job, work->spec, seed, error))
        return NULL;
    uint64_t shape[] = {work->count, fc_work_prepare_kernel(work, &job, 0, error)};
    farcall_value *samples = shape[1] ? fc_value_blank_array(FARCALL_F64, 2, shape) : NULL;
    if (!samples)
        return NULL;
    struct fc_kernel_range range = {.first = work->first,
                                    .count = work->count,
                                    .samples = (void *)samples->data,
                                    .stored = work->count};
    if (fc_runner_run(work->hardware->runner, &job, 1, &range, error))
        return with_one_nan(samples);
    farcall_value_free(samples);
    return NULL;
}

farcall_value *fc_task_sample(struct fc_work *work, farcall_error **error) {
    struct fc_stored_order order;
    if (!read_order(work, &order, error) || order.count > MOST_RETURNED_SAMPLES)
        return NULL;
    if (fc_spec_source(work->spec))
        return sample_kernel(work, order.reduction.stream.seed, error);
    farcall_dtype dtype = order.reduction.stream.dtype == FC_F32 ? FARCALL_F32 : FARCALL_F64;
    farcall_value *samples = fc_value_blank_array(dtype, 1, &order.count);
    order.values = samples ? samples->data : NULL;
    if (samples && run(work, &order, error))
        return samples;
    farcall_value_free(samples);
    return NULL;
}

#include "worker/executor/kernel_tasks.h"

#include "proto/sampling.h"
#include "proto/summary_value.h"
#include "proto/support/clock.h"
#include "worker/cpu/team.h"
#include "worker/kernel/runner.h"

#include <assert.h>
#include <math.h>

static void *receive_data(const farcall_value *asset) {
    const farcall_value *array = farcall_value_at(asset, FC_ASSET_CONTENTS);
    return farcall_value_type(array) == FARCALL_ARRAY ? fc_value_share(array) : NULL;
}

static void forget_data(void *array) {
    farcall_value_free(array);
}

const struct fc_asset_handler fc_data_handler = {receive_data, forget_data};

static bool refuse_spec(farcall_error **error) {
    return fc_fail(error, FARCALL_PROTOCOL, "this worker does not know such a kernel");
}

/* An asset is known by its bytes alone, so the spec has the shape and the kernel the type. */
static bool find_data(struct fc_kernel_data *data, const farcall_value *item, farcall_dtype dtype) {
    const farcall_value *shape = farcall_value_at(item, FC_DATA_SHAPE);
    struct fc_hash_key key = fc_asset_key(FC_ASSET_DATA, farcall_value_at(item, FC_DATA_HASH));
    const farcall_value *array = fc_held_asset_find(key);
    size_t rank = farcall_value_length(shape);
    if (!array || farcall_value_type(shape) != FARCALL_ARRAY ||
        farcall_value_dtype(shape) != FARCALL_U64 || rank > FC_MAX_DATA_RANK)
        return false;
    *data = (struct fc_kernel_data){key, array->size, {array->data, 1, .rank = (int64_t)rank}};
    const int64_t *extents = farcall_value_data(shape);
    for (size_t axis = 0; axis < FC_MAX_DATA_RANK; axis++) {
        data->view.shape[axis] = axis < rank ? extents[axis] : 1;
        if (__builtin_mul_overflow(data->view.count, data->view.shape[axis], &data->view.count))
            return false;
    }
    return (uint64_t)data->view.count == array->size / farcall_dtype_size(dtype);
}

/* `data` is the room that prepare_kernel fills. */
static bool read_job(struct fc_kernel_job *job, const farcall_value *spec, uint64_t seed,
                     struct fc_kernel_data *data, farcall_error **error) {
    job->source = fc_spec_source(spec);
    job->seed = seed;
    job->data = data;
    return (job->source && fc_spec_params(spec, job->params)) || refuse_spec(error);
}

/* Finds the kernel's data too, and restarts the task's clock. */
static const struct fc_signature *prepare_kernel(struct fc_work *work, unsigned wants,
                                                 struct fc_kernel_data data[FC_MAX_DATA],
                                                 farcall_error **error) {
    struct fc_hardware *hardware = work->hardware;
    if (!hardware->runner && !(hardware->runner = fc_runner_create(hardware->cpu, hardware->gpu)))
        return NULL;
    const struct fc_signature *signature =
        fc_runner_prepare(hardware->runner, fc_spec_source(work->spec), wants, error);
    work->started = fc_now();
    for (unsigned k = 0; signature && k < signature->data.count; k++) {
        if (!find_data(&data[k], farcall_value_at(fc_spec_data(work->spec), k),
                       signature->data_types[k])) {
            fc_error_set(error, FARCALL_PROTOCOL, "this worker was not sent the data '%s'",
                         signature->data.items[k]);
            return NULL;
        }
    }
    return signature;
}

unsigned fc_count_most_points(const struct fc_hardware *hardware, const farcall_value *spec) {
    struct fc_sampling sampling;
    size_t params = farcall_value_length(fc_spec_param_array(spec));
    if (!hardware->gpu || !fc_spec_read(spec, &sampling, NULL) || params > FC_MAX_PARAMS)
        return 1;
    if (fc_spec_source(spec) && fc_source_has_setting(fc_spec_source(spec), "CHECK"))
        return 1;
    return fc_most_points(params, sampling.reduction.bins.count);
}

static farcall_value *list_summaries(struct fc_summary *summaries, unsigned outputs) {
    farcall_value *list = farcall_value_list();
    for (unsigned k = 0; k < outputs; k++)
        farcall_value_append(list, fc_summary_to_value(&summaries[k]));
    return list;
}

bool fc_reduce_points(struct fc_work *work, const farcall_value *const *specs, unsigned points,
                      farcall_value **results, farcall_error **error) {
    assert(points >= 1 && points <= FC_MAX_POINTS);
    struct fc_sampling sampling;
    struct fc_kernel_job jobs[FC_MAX_POINTS];
    struct fc_kernel_data data[FC_MAX_DATA];
    if (!fc_spec_read(work->spec, &sampling, error))
        return false;
    const struct fc_reduction reduction = sampling.reduction;
    for (unsigned point = 0; point < points; point++)
        if (!read_job(&jobs[point], specs[point], reduction.stream.seed, data, error))
            return false;
    const struct fc_signature *signature = prepare_kernel(work, reduction.wants, data, error);
    if (!signature)
        return false;
    if (!fc_signature_is_narrow(signature))
        return refuse_spec(error);

    unsigned outputs = signature->columns;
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

void fc_drop_partial(void *partial) {
    fc_partial_free(partial);
}

static bool measure_samples(struct fc_work *work, const struct fc_measures *measures,
                            struct fc_partial **partial, farcall_error **error) {
    struct fc_sampling sampling;
    struct fc_kernel_job job;
    struct fc_kernel_data data[FC_MAX_DATA];
    if (!fc_spec_read(work->spec, &sampling, error) ||
        !read_job(&job, work->spec, sampling.reduction.stream.seed, data, error))
        return false;
    const struct fc_signature *signature = prepare_kernel(work, FC_WANT_MEASURES, data, error);
    if (!signature)
        return false;
    if (!fc_measures_are_sound(measures, signature->columns, signature->cells))
        return refuse_spec(error);
    if (!*partial &&
        !(*partial = fc_partial_new(measures, fc_team_size(work->hardware->cpu->team))))
        return false;
    if (!fc_measured_is_of((*partial)->measured, measures))
        return refuse_spec(error);

    struct fc_kernel_range range = {.first = work->first,
                                    .count = work->count,
                                    .wants = FC_WANT_MEASURES,
                                    .measures = measures,
                                    .partial = *partial,
                                    .may_stop = work->may_stop};
    uint64_t before = (*partial)->measured->count;
    if (!fc_runner_run(work->hardware->runner, &job, 1, &range, error))
        return false;
    work->count = (*partial)->measured->count - before;
    return !(*partial)->lacks_memory;
}

static farcall_value *run_measures(struct fc_work *work, const struct fc_measures *measures,
                                   farcall_error **error) {
    struct fc_partial *partial = work->held ? *work->held : NULL;
    bool only_collects = partial && !work->count;
    bool has_run = only_collects || measure_samples(work, measures, &partial, error);
    if (has_run && work->may_hold) {
        assert(work->held);
        *work->held = partial;
        return farcall_value_nil();
    }
    farcall_value *result = has_run ? fc_partial_collect(partial, error) : NULL;
    fc_partial_free(partial);
    if (work->held)
        *work->held = NULL;
    return result;
}

farcall_value *fc_reduce_kernel(struct fc_work *work, farcall_error **error) {
    struct fc_measures measures;
    if (fc_spec_measures(work->spec, &measures))
        return run_measures(work, &measures, error);
    farcall_value *result = NULL;
    fc_reduce_points(work, &work->spec, 1, &result, error);
    return result;
}

/* Which NaN an operation gives depends on the processor, and on the order of its operands. */
static farcall_value *unify_nans(farcall_value *samples) {
    double *values = (void *)samples->data;
    for (size_t k = 0; k < samples->size / sizeof *values; k++)
        values[k] = isnan(values[k]) ? NAN : values[k];
    return samples;
}

farcall_value *fc_sample_kernel(struct fc_work *work, uint64_t seed, farcall_error **error) {
    struct fc_kernel_job job;
    struct fc_kernel_data data[FC_MAX_DATA];
    if (!read_job(&job, work->spec, seed, data, error))
        return NULL;
    const struct fc_signature *signature = prepare_kernel(work, 0, data, error);
    uint64_t shape[] = {work->count, signature ? signature->columns : 0};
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

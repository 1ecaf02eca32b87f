#include "worker/executor/kernel_task.h"

#include "proto/summary_value.h"
#include "proto/support/clock.h"
#include "worker/kernel/on_gpu.h"

#include <assert.h>
#include <stdlib.h>

bool fc_kernel_job_read(struct fc_kernel_job *job, const farcall_value *spec, uint64_t seed,
                        farcall_error **error) {
    job->source = fc_spec_source(spec);
    job->seed = seed;
    return (job->source && fc_spec_params(spec, job->params)) ||
           fc_fail(error, FARCALL_PROTOCOL, "this worker does not know such a kernel");
}

unsigned fc_work_prepare_kernel(struct fc_work *work, const struct fc_kernel_job *job,
                                unsigned wants, farcall_error **error) {
    struct fc_hardware *hardware = work->hardware;
    if (!hardware->runner && !(hardware->runner = fc_runner_create(hardware->cpu, hardware->gpu)))
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    const struct fc_signature *signature =
        fc_runner_prepare(hardware->runner, job->source, wants, error);
    work->started = fc_now();
    return signature ? signature->outputs.count : 0;
}

unsigned fc_task_most_points(const struct fc_hardware *hardware, const farcall_value *spec) {
    struct fc_sampling sampling;
    size_t params = farcall_value_length(fc_spec_param_array(spec));
    if (!hardware->gpu || !fc_spec_read(spec, &sampling, NULL) || params > FC_MAX_PARAMS)
        return 1;
    return fc_most_points(params, sampling.reduction.bins.count);
}

/* A list with a summary of each output. */
static farcall_value *result_of(struct fc_summary *summaries, unsigned outputs) {
    farcall_value *list = farcall_value_list();
    for (unsigned k = 0; k < outputs; k++)
        farcall_value_append(list, fc_summary_to_value(&summaries[k]));
    return list;
}

bool fc_task_reduce_points(struct fc_work *work, const farcall_value *const *specs, unsigned points,
                           farcall_value **results, farcall_error **error) {
    assert(points >= 1 && points <= FC_MAX_POINTS);
    struct fc_sampling sampling;
    struct fc_kernel_job jobs[FC_MAX_POINTS];
    if (!fc_spec_read(work->spec, &sampling, error))
        return false;
    const struct fc_reduction reduction = sampling.reduction;
    for (unsigned point = 0; point < points; point++)
        if (!fc_kernel_job_read(&jobs[point], specs[point], reduction.stream.seed, error))
            return false;
    unsigned outputs = fc_work_prepare_kernel(work, jobs, reduction.wants, error);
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
        results[point] = result_of(range.summaries + point * outputs, outputs);
    fc_summaries_free(range.summaries, points * outputs);
    return done;
}

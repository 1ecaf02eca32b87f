/* A reduction: each task returns the summary of its range, and the summaries merge exactly. */
#include "launcher/jobs/reduce.h"

#include "launcher/jobs/estimate.h"
#include "launcher/jobs/samples.h"
#include "launcher/jobs/totals.h"
#include "launcher/jobs/until.h"

#include <stdlib.h>

struct reduce {
    struct fc_samples samples;
    struct fc_operations operations;
    struct fc_until until;
};

struct totals {
    struct fc_totals *all, *part;
    struct fc_scatter scatters[FC_MAX_OUTPUTS];
    enum fc_verdict verdict;
};

static const struct reduce *detail_of(const struct fc_run *run) {
    return (const struct reduce *)run->job->detail;
}

static bool begin(struct fc_run *run, farcall_error **error) {
    const struct fc_outputs *outputs = &detail_of(run)->samples.outputs;
    uint32_t bins = detail_of(run)->operations.bins.count;
    struct totals *totals = run->state = calloc(1, sizeof *totals);
    return (totals && (totals->all = fc_totals_new(outputs, bins)) &&
            (totals->part = fc_totals_new(outputs, bins))) ||
           fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
}

static bool absorb(struct fc_run *run, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error) {
    struct totals *totals = run->state;
    if (!fc_totals_read(totals->part, result, task->count))
        return fc_fail(error, FARCALL_PROTOCOL,
                       "its answer is not a summary of the task's samples");
    fc_totals_merge(totals->all, totals->part);
    for (unsigned k = 0; k < totals->all->outputs->count; k++)
        fc_scatter_add(&totals->scatters[k], &totals->part->summaries[k]);
    return true;
}

static uint64_t extend(struct fc_run *run) {
    const struct fc_until *until = &detail_of(run)->until;
    struct totals *totals = run->state;
    const struct fc_summary *summaries = totals->all->summaries;
    if (!until->standard_error)
        return 0;
    totals->verdict = fc_until_judge(until, summaries, totals->all->outputs->count);
    return totals->verdict == FC_GO_ON ? fc_until_next_look(until, summaries->count) : 0;
}

/* In the shape of the result. */
static farcall_value *estimate(const struct totals *totals, unsigned wants) {
    const struct fc_outputs *outputs = totals->all->outputs;
    if (!outputs->are_named)
        return fc_estimate_of(totals->all->summaries, wants, totals->scatters);
    farcall_value *map = farcall_value_map();
    for (unsigned k = 0; k < outputs->count; k++)
        farcall_value_put(map, fc_output_name(outputs, k),
                          fc_estimate_of(&totals->all->summaries[k], wants, &totals->scatters[k]));
    return map;
}

static void report(const struct fc_run *run, farcall_value *progress) {
    const struct reduce *reduce = detail_of(run);
    const struct totals *totals = run->state;
    if (reduce->until.standard_error)
        fc_put_count(
            progress, "total",
            fc_until_forecast(&reduce->until, totals->all->summaries, totals->all->outputs->count));
    if (reduce->operations.wants & FC_WANT_SUM)
        farcall_value_put(progress, "estimate", estimate(totals, reduce->operations.wants));
}

static farcall_value *finish(struct fc_run *run, farcall_error **error) {
    const struct reduce *reduce = detail_of(run);
    const struct totals *totals = run->state;
    farcall_value *reply = farcall_value_map();
    (void)error;
    farcall_value_put(reply, "result", fc_totals_answer(totals->all, &reduce->operations));
    fc_kernel_describe(run->job->spec, &reduce->samples.outputs, reply);
    fc_samples_describe(&reduce->samples, totals->all->summaries->count, reply);
    if (reduce->until.standard_error)
        farcall_value_put(reply, "until", fc_until_describe(&reduce->until, totals->verdict));
    return reply;
}

static void end(struct fc_run *run) {
    struct totals *totals = run->state;
    fc_totals_free(totals->all);
    fc_totals_free(totals->part);
    free(totals);
}

static void identify(const farcall_job *job, farcall_value *identity) {
    const struct reduce *reduce = (const void *)job->detail;
    const struct fc_operations *operations = &reduce->operations;
    farcall_value_append(identity, farcall_value_string("reduce"));
    fc_samples_identify(&reduce->samples, job->spec, identity);
    farcall_value_append(identity, farcall_value_bytes(operations->order, operations->count));
    farcall_value_append(identity, farcall_value_float(operations->bins.low));
    farcall_value_append(identity, farcall_value_float(operations->bins.high));
    farcall_value_append(identity, farcall_value_uint(operations->bins.count));
    farcall_value_append(identity, farcall_value_float(reduce->until.standard_error));
}

static farcall_value *save(struct fc_run *run, int *data_file) {
    *data_file = -1;
    return fc_totals_to_value(((struct totals *)run->state)->all);
}

/* All that was done is taken as the result of one task. */
static bool resume(struct fc_run *run, struct fc_saved *saved, farcall_error **error) {
    const struct fc_until *until = &detail_of(run)->until;
    uint64_t units =
        until->standard_error ? fc_until_next_look(until, saved->units - 1) : until->cap;
    if (!begin(run, error))
        return false;
    if (saved->state &&
        (saved->units != units ||
         !absorb(run, &(struct fc_task){.count = saved->done->units}, saved->state, NULL)))
        saved->state = NULL;
    return true;
}

static const struct fc_job_kind kind = {.task = FC_TASK_REDUCE,
                                        .begin = begin,
                                        .absorb = absorb,
                                        .extend = extend,
                                        .report = report,
                                        .finish = finish,
                                        .end = end,
                                        .identify = identify,
                                        .save = save,
                                        .resume = resume};

farcall_job *farcall_job_reduce(const char *operations, const farcall_options *options,
                                farcall_error **error) {
    struct reduce reduce;
    double goal = fc_option_real(options, "until-stderr", 0);
    if (!fc_operations_read(&reduce.operations, operations, options, error) ||
        !fc_samples_read(&reduce.samples, options, goal > 0, error))
        return NULL;
    reduce.until = (struct fc_until){goal, reduce.samples.count};
    if (goal > 0)
        reduce.operations.wants |= FC_WANT_SUM | FC_WANT_SQUARES;
    farcall_job *job =
        fc_samples_job(&kind, &reduce.samples, reduce.operations.wants, reduce.operations.bins,
                       options, &reduce, sizeof reduce, error);
    if (!job)
        return NULL;
    fc_job_entitle(job, "reduce");
    fc_job_entitle(job, operations);
    if (goal > 0) {
        job->plan.units = fc_until_next_look(&reduce.until, 0);
        job->plan.may_grow = true;
    } else {
        fc_samples_plan_whole(&reduce.samples, reduce.operations.wants, job);
    }
    return job;
}

const struct fc_outputs *fc_reduce_outputs(const farcall_job *job) {
    const struct reduce *reduce = (const void *)job->detail;
    return &reduce->samples.outputs;
}

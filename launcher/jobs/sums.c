/* The plainest reduction: each task returns a summary of each output for its range, and the
 * summaries merge exactly. */
#include "launcher/jobs/reduce.h"
#include "launcher/jobs/totals.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* With those that the pool adds. */
#define REPLY_KEYS 10

/* The scatter of eight gives a standard error to about a quarter. */
#define FEWEST_TASKS 8

/* How the means of tasks scatter. That gives a standard error for a job that sums no squares, at
 * no cost to the workers. All zero is no tasks. */
struct scatter {
    double tasks, samples, mean;
    double squares; /* of the tasks' distances from the mean, each weighted by its samples */
};

/* Thousands of small jobs may wait at once, and most get one answer. So each part of this is made
 * only when an answer needs it. */
struct state {
    farcall_value *answers;     /* of a job that had one task, which needs none of the rest */
    farcall_value *only_result; /* that task's */
    struct fc_totals *all, *part;
    struct scatter *scatters; /* for each output */
    enum fc_verdict verdict;
};

static bool begin(struct fc_run *run, farcall_error **error) {
    struct state *state = run->state = malloc(sizeof *state);
    if (state)
        *state = (struct state){.verdict = FC_GO_ON};
    return state || fc_fail_no_memory(error);
}

static bool read_answer(struct fc_totals **into, const struct fc_reduce *reduce,
                        const farcall_value *result, uint64_t count, farcall_error **error) {
    if (!*into && !(*into = fc_totals_new(&reduce->samples.outputs, reduce->operations.bins.count)))
        return fc_fail_no_memory(error);
    return fc_totals_read(*into, result, count, error);
}

static bool take_only_answer(struct state *state, const struct fc_reduce *reduce,
                             const farcall_value *result, farcall_error **error) {
    state->answers = fc_totals_answer_alone(&reduce->samples.outputs, &reduce->operations, result,
                                            reduce->samples.count, error);
    state->only_result = state->answers ? fc_value_share(result) : NULL;
    return state->answers != NULL;
}

static void add_to_scatter(struct scatter *scatter, const struct fc_summary *task) {
    double count = (double)task->count, mean = fc_exact_round(&task->sum) / count;
    double distance = mean - scatter->mean;
    scatter->tasks++;
    scatter->samples += count;
    scatter->mean += distance * (count / scatter->samples);
    scatter->squares += count * distance * (mean - scatter->mean);
}

static void add_to_scatters(struct scatter *scatters, const struct fc_totals *part) {
    for (unsigned k = 0; k < part->outputs->count; k++)
        add_to_scatter(&scatters[k], &part->summaries[k]);
}

static bool absorb(struct fc_run *run, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error) {
    const struct fc_reduce *reduce = fc_reduce_of(run->job);
    struct state *state = run->state;
    if (task->count == reduce->samples.count && !reduce->until.first_look)
        return take_only_answer(state, reduce, result, error);
    if (!read_answer(&state->part, reduce, result, task->count, error))
        return false;
    if (!state->all) {
        state->all = state->part;
        state->part = NULL;
        return true;
    }
    if (!state->scatters) {
        if (!(state->scatters = calloc(reduce->samples.outputs.count, sizeof *state->scatters)))
            return fc_fail_no_memory(error);
        add_to_scatters(state->scatters, state->all);
    }
    add_to_scatters(state->scatters, state->part);
    fc_totals_merge(state->all, state->part);
    return true;
}

static struct fc_estimate estimate_output(const void *summary, size_t element) {
    assert(element == 0);
    return fc_estimate_of(summary);
}

static struct fc_look take_look(const struct fc_until *until, const struct fc_totals *totals) {
    struct fc_look look = {until, .count = totals->summaries->count};
    for (unsigned k = 0; k < totals->outputs->count; k++) {
        const farcall_value *name = farcall_value_at(totals->outputs->output_names, k);
        fc_look_at(&look, fc_until_bound(until, name), estimate_output, &totals->summaries[k], 1);
    }
    return look;
}

static uint64_t extend(struct fc_run *run) {
    const struct fc_until *until = &fc_reduce_of(run->job)->until;
    struct state *state = run->state;
    if (!until->first_look)
        return 0;
    struct fc_look look = take_look(until, state->all);
    state->verdict = fc_look_verdict(&look);
    return state->verdict == FC_GO_ON ? fc_until_next_look(until, look.count) : 0;
}

/* `wants` has FC_WANT_SUM. */
static farcall_value *estimate_mean(const struct fc_summary *summary, unsigned wants,
                                    const struct scatter *scatter) {
    struct fc_estimate estimate = fc_estimate_of(summary);
    if (wants & FC_WANT_SQUARES || scatter->tasks < FEWEST_TASKS)
        return fc_estimate_describe(estimate, wants & FC_WANT_SQUARES);
    estimate.standard_error = sqrt(scatter->squares / (scatter->tasks - 1) / scatter->samples);
    return fc_estimate_describe(estimate, true);
}

/* In the shape of the result. It is for progress reports, and no part of any result. */
static farcall_value *estimate_means(const struct state *state, unsigned wants) {
    static const struct scatter of_one_task[FC_FEW_OUTPUTS];
    const struct scatter *scatters = state->scatters ? state->scatters : of_one_task;
    const struct fc_outputs *outputs = state->all->outputs;
    if (!outputs->are_named)
        return estimate_mean(state->all->summaries, wants, scatters);
    farcall_value *map = farcall_value_map();
    for (unsigned k = 0; k < outputs->count; k++)
        fc_map_add(map, farcall_value_at(outputs->output_names, k),
                   estimate_mean(&state->all->summaries[k], wants, &scatters[k]));
    return map;
}

static void report(const struct fc_run *run, farcall_value *progress) {
    const struct fc_reduce *reduce = fc_reduce_of(run->job);
    const struct state *state = run->state;
    if (!state->all)
        return;
    if (reduce->until.first_look) {
        struct fc_look look = take_look(&reduce->until, state->all);
        fc_put_count(progress, "total", fc_look_forecast(&look));
    }
    if (reduce->operations.wants & FC_WANT_SUM)
        farcall_value_put(progress, "estimate", estimate_means(state, reduce->operations.wants));
}

static farcall_value *finish(struct fc_run *run, farcall_error **error) {
    const struct fc_reduce *reduce = fc_reduce_of(run->job);
    const struct state *state = run->state;
    farcall_value *reply = fc_map_with_room(REPLY_KEYS);
    (void)error;
    FC_ADD(reply, "result",
           state->all ? fc_totals_answer(state->all, &reduce->operations)
                      : fc_value_share(state->answers));
    fc_kernel_describe(run->job->spec, &reduce->samples.outputs, reply);
    fc_samples_describe(&reduce->samples,
                        state->all ? state->all->summaries->count : reduce->samples.count, reply);
    if (reduce->until.first_look)
        FC_ADD(reply, "until", fc_until_describe(&reduce->until, state->verdict, run->stopped));
    return reply;
}

static void end(struct fc_run *run) {
    struct state *state = run->state;
    fc_totals_free(state->all);
    fc_totals_free(state->part);
    free(state->scatters);
    farcall_value_free(state->answers);
    farcall_value_free(state->only_result);
    free(state);
}

static void identify(const farcall_job *job, farcall_value *identity) {
    const struct fc_reduce *reduce = fc_reduce_of(job);
    const struct fc_operations *operations = &reduce->operations;
    farcall_value_append(identity, farcall_value_string("reduce"));
    fc_samples_identify(&reduce->samples, job->spec, identity);
    farcall_value_append(identity, farcall_value_bytes(operations->order, operations->count));
    farcall_value_append(identity, farcall_value_float(operations->bins.low));
    farcall_value_append(identity, farcall_value_float(operations->bins.high));
    farcall_value_append(identity, farcall_value_uint(operations->bins.count));
    fc_until_identify(&reduce->until, identity);
}

static farcall_value *save(struct fc_run *run, int *data_file) {
    const struct state *state = run->state;
    *data_file = -1;
    return state->all ? fc_totals_to_value(state->all) : fc_value_share(state->only_result);
}

/* All that was done is taken as the result of one task. */
static bool resume(struct fc_run *run, struct fc_saved *saved, farcall_error **error) {
    const struct fc_until *until = &fc_reduce_of(run->job)->until;
    if (!begin(run, error))
        return false;
    saved->units = fc_until_units(until, fc_ranges_end(saved->done));
    if (saved->state &&
        !absorb(run, &(struct fc_task){.count = saved->done->units}, saved->state, NULL))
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

farcall_job *fc_sums_job(const struct fc_reduce *reduce, struct fc_sample_source *source,
                         const farcall_options *options, farcall_error **error) {
    const struct fc_operations *operations = &reduce->operations;
    farcall_job *job = fc_samples_job(&kind, source, options, reduce, sizeof *reduce, error);
    if (!job)
        return NULL;
    /* The total, a task's part and the answer each have the bins. */
    job->expected_bytes =
        3 * sizeof(uint64_t) * operations->bins.count * reduce->samples.outputs.count;
    if (!reduce->until.first_look)
        fc_samples_plan_whole(&reduce->samples, operations->wants, operations->bins.count, job);
    return job;
}

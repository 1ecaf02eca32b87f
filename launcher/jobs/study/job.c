/* A study as a kind of job: its passes, and what a journal keeps of them. */
#include "launcher/jobs/study/quantiles.h"

#include "proto/sampling.h"
#include "proto/support/array.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Lighter results travel with each task. Heavier ones stay on a worker for long enough that they
 * take about this much of the network, but a lost worker never costs more than a minute. */
#define LIGHT_BYTES (256 << 10)
#define HELD_BYTES_PER_SECOND 10e6
#define LEAST_HOLD_SECONDS 1.0
#define MOST_HOLD_SECONDS 60.0

/* However few its samples, a task carries the list of measures and goes through it. Tasks that are
 * not much longer than that would shrink until they did nothing else. */
#define TASK_SECONDS_OF_MEASURE 30e-6
#define MOST_TASK_SECONDS 1.0

/* A journal's state is a list with one of these lists for each pass that has begun. */
enum {
    SAVED_MEASURED,
    SAVED_MEASURES /* as bytes; only for later passes, which another release may plan otherwise */
};

struct state {
    struct fc_measured *first;
    enum fc_verdict verdict;
    double needed; /* as the last look found */

    /* From the end of the first pass, if there are quantiles. */
    struct fc_quantiles *quantiles;
    struct fc_buffer later_measures;
    struct fc_measured *later;   /* NULL unless a later pass has begun */
    farcall_value *saved_first;  /* once a journal has asked for it in a later pass */
    farcall_value *saved_laters; /* a list of those that are over */
};

static const struct fc_study *study_of(const struct fc_run *run) {
    return (const struct fc_study *)run->job->detail;
}

static struct fc_findings findings_of(const struct fc_run *run) {
    return (struct fc_findings){study_of(run), ((const struct state *)run->state)->first};
}

static struct fc_measures measures_in(const struct fc_buffer *buffer) {
    return (struct fc_measures){.items = (const void *)buffer->data,
                                .count = buffer->size / sizeof(struct fc_measure),
                                .replicates = 1};
}

static struct fc_measures measures_of_pass(const struct fc_run *run) {
    const struct state *state = run->state;
    struct fc_measures measures = measures_in(&state->later_measures);
    if (!state->later)
        fc_spec_measures(run->job->spec, &measures);
    return measures;
}

static bool begin(struct fc_run *run, farcall_error **error) {
    struct state *state = run->state = calloc(1, sizeof *state);
    if (state) {
        struct fc_measures measures = measures_of_pass(run);
        state->first = fc_measured_new(&measures);
        state->saved_laters = farcall_value_list();
    }
    return (state && state->first && state->saved_laters) ||
           fc_fail(error, FARCALL_NO_MEMORY, "out of memory for the job's tallies and sums");
}

static void end(struct fc_run *run) {
    struct state *state = run->state;
    fc_measured_free(state->first);
    fc_measured_free(state->later);
    free(state->quantiles);
    fc_buffer_release(&state->later_measures);
    farcall_value_free(state->saved_first);
    farcall_value_free(state->saved_laters);
    free(state);
}

static bool absorb(struct fc_run *run, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error) {
    struct state *state = run->state;
    struct fc_measured *measured = state->later ? state->later : state->first;
    struct fc_measures measures = measures_of_pass(run);
    if (!fc_measured_add_value(measured, result, task->count, error))
        return false;
    /* Kept numbers are of use only if they are all there. */
    for (size_t k = 0; k < measures.count; k++)
        if (measured->summaries[k].count > measures.items[k].most_kept)
            fc_buffer_release(&measured->kept[k]);
    return true;
}

static uint64_t extend(struct fc_run *run) {
    const struct fc_until *until = &study_of(run)->reduce.until;
    struct state *state = run->state;
    if (!until->first_look)
        return 0;
    struct fc_look look = fc_study_look(findings_of(run));
    state->verdict = fc_look_verdict(&look);
    state->needed = look.needed;
    return state->verdict == FC_GO_ON ? fc_until_next_look(until, look.count) : 0;
}

static farcall_value *save_pass(struct fc_measured *measured, const struct fc_buffer *measures) {
    farcall_value *pass = farcall_value_list();
    farcall_value_append(pass, fc_measured_to_value(measured));
    if (measures)
        farcall_value_append(pass, farcall_value_bytes(measures->data, measures->size));
    return pass;
}

static bool end_pass(struct fc_run *run, farcall_error **error) {
    struct state *state = run->state;
    if (!state->later)
        return (state->quantiles = fc_quantiles_start(study_of(run), state->first)) != NULL;
    struct fc_measures measures = measures_of_pass(run);
    farcall_value_append(state->saved_laters, save_pass(state->later, &state->later_measures));
    bool has_learnt = fc_quantiles_learn(state->quantiles, &measures, state->later, error);
    fc_measured_free(state->later);
    state->later = NULL;
    return has_learnt;
}

/* Later passes make no deposits. */
static bool next_pass(struct fc_run *run, farcall_value **spec, farcall_error **error) {
    struct state *state = run->state;
    if (state->first->bulk >= FC_MOST_BULK)
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "the weights of all deposits add up to 2^62 or more, so a tally may have "
                       "overflowed. Scale the weights down");
    if (!fc_study_has_quantiles(study_of(run)))
        return true;
    if (!end_pass(run, error))
        return false;
    fc_buffer_reset(&state->later_measures);
    fc_quantiles_plan(state->quantiles, &state->later_measures);
    struct fc_measures measures = measures_in(&state->later_measures);
    if (state->later_measures.failed || !measures.count)
        return !state->later_measures.failed;
    if ((state->later = fc_measured_new(&measures)))
        *spec = fc_spec_with_measures(run->job->spec, &measures);
    return *spec != NULL;
}

/* A look at a large tally takes too long for a report, so the forecast is the last look's. */
static void report(const struct fc_run *run, farcall_value *progress) {
    const struct fc_until *until = &study_of(run)->reduce.until;
    const struct state *state = run->state;
    struct fc_look look = {until, state->first->count, .needed = state->needed};
    if (until->first_look && !state->later)
        fc_put_count(progress, "total", fc_look_forecast(&look));
    farcall_value *estimate = fc_study_running_estimate(findings_of(run));
    if (estimate)
        farcall_value_put(progress, "estimate", estimate);
}

static farcall_value *finish(struct fc_run *run, farcall_error **error) {
    const struct fc_reduce *reduce = &study_of(run)->reduce;
    const struct state *state = run->state;
    farcall_value *reply = farcall_value_map();
    (void)error;
    fc_study_answer(findings_of(run), state->quantiles, reply);
    fc_kernel_describe(run->job->spec, &reduce->samples.outputs, reply);
    fc_samples_describe(&reduce->samples, state->first->count, reply);
    if (reduce->until.first_look)
        FC_ADD(reply, "until", fc_until_describe(&reduce->until, state->verdict, run->stopped));
    return reply;
}

static void add_reals(farcall_value *identity, const double *numbers, uint64_t count) {
    farcall_value_append(identity, fc_vector_new(FARCALL_F64, count, numbers));
}

static void identify(const farcall_job *job, farcall_value *identity) {
    const struct fc_study *study = (const void *)job->detail;
    const struct fc_operations *operations = &study->reduce.operations;
    farcall_value_append(identity, farcall_value_string("study"));
    fc_samples_identify(&study->reduce.samples, job->spec, identity);
    farcall_value_append(identity, farcall_value_bytes(operations->order, operations->count));
    for (unsigned k = 0; k < study->output_count; k++) {
        const struct fc_study_output *output = &study->outputs[k];
        const struct fc_bins *bins = &output->bins;
        add_reals(identity, (double[]){bins->low, bins->high, bins->count, output->has_log_bins},
                  4);
    }
    add_reals(identity, study->levels.items, study->levels.count);
    add_reals(identity, (double[]){study->control, study->control_mean}, 2);
    add_reals(identity, (double[]){study->output_replicates, study->tally_replicates}, 2);
    fc_until_identify(&study->reduce.until, identity);
}

static farcall_value *save(struct fc_run *run, int *data_file) {
    struct state *state = run->state;
    *data_file = -1;
    if (!state->later)
        return fc_list_of_one(save_pass(state->first, NULL));
    if (!state->saved_first)
        state->saved_first = save_pass(state->first, NULL);
    farcall_value *passes = fc_list_of_one(fc_value_share(state->saved_first));
    FC_EACH (pass, state->saved_laters)
        farcall_value_append(passes, fc_value_share(pass));
    farcall_value_append(passes, save_pass(state->later, &state->later_measures));
    return passes;
}

static bool is_planned_alike(const struct state *state, const farcall_value *pass) {
    const farcall_value *measures = farcall_value_at(pass, SAVED_MEASURES);
    return state->later && farcall_value_type(measures) == FARCALL_BYTES &&
           measures->size == state->later_measures.size &&
           memcmp(measures->data, state->later_measures.data, measures->size) == 0;
}

/* Each pass is taken as the result of one task. `spec` gets that of the last, if it is a later one.
 */
static bool replay_passes(struct fc_run *run, const struct fc_saved *saved, farcall_value **spec) {
    size_t passes = farcall_value_length(saved->state);
    for (size_t k = 0; k < passes; k++) {
        const farcall_value *pass = farcall_value_at(saved->state, k);
        struct fc_task task = {.count = k + 1 < passes ? saved->units : saved->done->units};
        if (k == 1)
            extend(run); /* for its verdict */
        farcall_value_free(*spec);
        *spec = NULL;
        if (k && !(next_pass(run, spec, NULL) && is_planned_alike(run->state, pass)))
            return false;
        if (!absorb(run, &task, farcall_value_at(pass, SAVED_MEASURED), NULL))
            return false;
    }
    return passes > 0;
}

static bool resume(struct fc_run *run, struct fc_saved *saved, farcall_error **error) {
    farcall_value *spec = NULL;
    if (!begin(run, error))
        return false;
    if (!saved->state)
        return true;
    if (!replay_passes(run, saved, &spec)) {
        farcall_value_free(spec);
        saved->state = NULL;
        end(run);
        return begin(run, error);
    }
    if (spec)
        run->spec = spec;
    else
        saved->units = fc_until_units(&study_of(run)->reduce.until, fc_ranges_end(saved->done));
    return true;
}

static const struct fc_job_kind kind = {.task = FC_TASK_REDUCE,
                                        .begin = begin,
                                        .absorb = absorb,
                                        .extend = extend,
                                        .next_pass = next_pass,
                                        .report = report,
                                        .finish = finish,
                                        .end = end,
                                        .identify = identify,
                                        .save = save,
                                        .resume = resume};

/* Only kernels have measures, so a stream becomes one. */
static void add_measures(struct fc_sample_source *source, const struct fc_samples *samples,
                         const struct fc_measures *measures) {
    farcall_value *kernel = source->spec;
    if (!samples->outputs.from_kernel) {
        double values[FC_MAX_PARAMS];
        unsigned count = fc_stream_params(&samples->stream, values);
        kernel = fc_spec_of_kernel(kernel, fc_stream_source, values, count, farcall_value_list());
    }
    source->spec = fc_spec_with_measures(kernel, measures);
    farcall_value_free(kernel);
}

static void plan_job(farcall_job *job, const struct fc_study *study,
                     const struct fc_measures *measures) {
    size_t bytes = MAX(fc_measures_weight(measures), fc_quantiles_pass_weight(study));
    size_t most_measures = MAX(measures->count, fc_quantiles_pass_measures(study));
    job->plan.task_seconds =
        fmin((double)most_measures * TASK_SECONDS_OF_MEASURE, MOST_TASK_SECONDS);
    if (bytes > LIGHT_BYTES) {
        double seconds = (double)bytes / HELD_BYTES_PER_SECOND;
        job->plan.hold_seconds = fmin(fmax(seconds, LEAST_HOLD_SECONDS), MOST_HOLD_SECONDS);
    } else if (!study->reduce.until.first_look) {
        fc_samples_plan_whole(&study->reduce.samples, (unsigned)bytes, 0, job);
        job->plan.launch_size = 1;
        job->plan.launch_key = 0;
    }
    job->expected_bytes = bytes + 3 * sizeof(double) * study->cells;
}

farcall_job *fc_study_job(const struct fc_reduce *reduce, struct fc_sample_source *source,
                          const farcall_options *options, farcall_error **error) {
    struct fc_study study = {.reduce = *reduce};
    struct fc_buffer list = {0};
    const struct fc_signature *signature =
        reduce->samples.outputs.from_kernel ? &source->signature : NULL;
    bool count_is_known = !reduce->until.first_look && !fc_option_has(options, FC_OPT_FOR);
    farcall_job *job = NULL;
    if (fc_study_read(&study, signature, options, error) &&
        fc_study_lay_out(&study, count_is_known, &list, error)) {
        struct fc_measures measures = measures_in(&list);
        measures.cells = study.cells;
        measures.replicates = study.tally_replicates;
        add_measures(source, &reduce->samples, &measures);
        job = fc_samples_job(&kind, source, options, &study, sizeof study, error);
        if (job)
            plan_job(job, &study, &measures);
    } else {
        fc_samples_discard(&reduce->samples, source);
    }
    fc_buffer_release(&list);
    return job;
}

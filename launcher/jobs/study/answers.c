/* A study's reply. An output that is one number has the answers that it has in any reduction. An
 * array has an array of its own shape in the place of each number. */
#include "launcher/jobs/study/quantiles.h"

#include <assert.h>
#include <stdlib.h>

/* One output, on its way into the reply. */
struct subject {
    struct fc_findings findings;
    const struct fc_quantiles *quantiles;
    const struct fc_study_output *output;
    const struct fc_shape *shape;
    const struct fc_summary *summaries; /* for each of its numbers */
    struct fc_statistics *statistics;   /* likewise */
};

farcall_value *fc_study_array(farcall_dtype dtype, uint64_t before, const struct fc_shape *shape,
                              uint64_t after) {
    uint64_t extents[FC_MAX_EXTENTS + 2];
    size_t rank = 0;
    if (before)
        extents[rank++] = before;
    for (size_t axis = 0; axis < shape->rank; axis++)
        extents[rank++] = shape->extents[axis];
    if (after)
        extents[rank++] = after;
    return fc_value_blank_array(dtype, rank, extents);
}

/* Takes over an array. One with no axis becomes its number. */
static farcall_value *unwrap_scalar(farcall_value *array) {
    if (!array || array->rank)
        return array;
    const void *data = array->data;
    assert(data);
    farcall_value *number = array->dtype == FARCALL_U64
                                ? farcall_value_uint(*(const uint64_t *)data)
                                : farcall_value_float(*(const double *)data);
    farcall_value_free(array);
    return number;
}

static void *data_of(farcall_value *array) {
    return array ? array->data : NULL;
}

static double find_real(const struct subject *subject, enum fc_operation operation, unsigned level,
                        uint32_t element) {
    uint32_t column = subject->shape->first + element;
    switch (operation) {
    case FC_OP_STDERR:
        return fc_estimate_column(subject->findings, column).standard_error;
    case FC_OP_MEDIAN:
        return fc_median_of(subject->quantiles, column);
    case FC_OP_QUANTILE:
        return fc_quantile_of(subject->quantiles, column, level);
    case FC_OP_TAILMEAN:
        return fc_tail_mean_of(subject->quantiles, column, level);
    default:
        return fc_statistic_of(&subject->statistics[element], operation);
    }
}

/* Several levels get an axis of their own, which comes first as it does in NumPy. */
static farcall_value *answer_reals(const struct subject *subject, enum fc_operation operation) {
    bool has_levels = operation == FC_OP_QUANTILE || operation == FC_OP_TAILMEAN;
    unsigned levels = has_levels ? subject->findings.study->levels.count : 1;
    farcall_value *array = fc_study_array(FARCALL_F64, levels > 1 ? levels : 0, subject->shape, 0);
    double *numbers = data_of(array);
    for (unsigned level = 0; numbers && level < levels; level++)
        for (uint32_t k = 0; k < subject->shape->size; k++)
            *numbers++ = find_real(subject, operation, level, k);
    return unwrap_scalar(array);
}

static farcall_value *answer_indices(const struct subject *subject, enum fc_operation operation) {
    farcall_value *array = fc_study_array(FARCALL_U64, 0, subject->shape, 0);
    uint64_t *indices = data_of(array);
    for (uint32_t k = 0; indices && k < subject->shape->size; k++)
        indices[k] = operation == FC_OP_ARGMIN ? subject->statistics[k].argmin
                                               : subject->statistics[k].argmax;
    return unwrap_scalar(array);
}

static farcall_value *count_skipped(const struct subject *subject) {
    farcall_value *array = fc_study_array(FARCALL_U64, 0, subject->shape, 0);
    uint64_t *counts = data_of(array);
    for (uint32_t k = 0; counts && k < subject->shape->size; k++)
        counts[k] = subject->findings.measured->count - subject->summaries[k].count;
    return unwrap_scalar(array);
}

static farcall_value *answer_histograms(const struct fc_shape *shape, const struct fc_bins *bins,
                                        const struct fc_summary *summaries) {
    farcall_value *counts = fc_study_array(FARCALL_U64, 0, shape, bins->count);
    farcall_value *below = fc_study_array(FARCALL_U64, 0, shape, 0);
    farcall_value *above = fc_study_array(FARCALL_U64, 0, shape, 0);
    for (size_t k = 0; counts && below && above && k < shape->size; k++) {
        memcpy((uint64_t *)data_of(counts) + k * bins->count, summaries[k].bins,
               bins->count * sizeof(uint64_t));
        ((uint64_t *)data_of(below))[k] = summaries[k].below;
        ((uint64_t *)data_of(above))[k] = summaries[k].above;
    }
    farcall_value *map = farcall_value_map();
    fc_put_real(map, "low", bins->low);
    fc_put_real(map, "high", bins->high);
    farcall_value_put(map, "counts", counts);
    farcall_value_put(map, "below", below);
    farcall_value_put(map, "above", above);
    return map;
}

static farcall_value *answer_hist(const struct subject *subject) {
    const struct fc_study_output *output = subject->output;
    const struct fc_summary *summaries =
        subject->findings.measured->summaries + output->first_histogram;
    farcall_value *map = output->shape.rank
                             ? answer_histograms(&output->shape, &output->bins, summaries)
                             : fc_histogram_answer(&output->bins, summaries);
    if (output->has_log_bins)
        farcall_value_put(map, "log", farcall_value_bool(true));
    return map;
}

static farcall_value *answer_controlled(const struct subject *subject) {
    farcall_value *means = fc_study_array(FARCALL_F64, 0, subject->shape, 0);
    farcall_value *errors = fc_study_array(FARCALL_F64, 0, subject->shape, 0);
    for (uint32_t k = 0; means && errors && k < subject->shape->size; k++) {
        struct fc_estimate estimate =
            fc_estimate_controlled(subject->findings, subject->shape->first + k);
        ((double *)data_of(means))[k] = estimate.mean;
        ((double *)data_of(errors))[k] = estimate.standard_error;
    }
    farcall_value *map = farcall_value_map();
    farcall_value_put(map, "mean", unwrap_scalar(means));
    farcall_value_put(map, "stderr", unwrap_scalar(errors));
    return map;
}

static void add_operation(farcall_value *answers, const struct subject *subject,
                          enum fc_operation operation) {
    const farcall_value *name = fc_operation_name(operation);
    if (operation == FC_OP_COV || operation == FC_OP_CORR)
        return;
    if (operation == FC_OP_ARGMIN || operation == FC_OP_ARGMAX)
        fc_map_add(answers, name, answer_indices(subject, operation));
    else if (operation != FC_OP_HIST)
        fc_map_add(answers, name, answer_reals(subject, operation));
    else if (subject->output->bins.count)
        fc_map_add(answers, name, answer_hist(subject));
}

static farcall_value *answer_output(struct fc_findings findings,
                                    const struct fc_quantiles *quantiles, unsigned number) {
    const struct fc_study *study = findings.study;
    const struct fc_shape *shape = &study->outputs[number].shape;
    struct subject subject = {.findings = findings,
                              .quantiles = quantiles,
                              .output = &study->outputs[number],
                              .shape = shape,
                              .summaries = findings.measured->summaries + shape->first,
                              .statistics = calloc(shape->size, sizeof *subject.statistics)};
    if (!subject.statistics)
        return NULL;
    for (uint32_t k = 0; k < shape->size; k++)
        subject.statistics[k] = fc_summary_statistics(&subject.summaries[k]);

    farcall_value *answers = farcall_value_map();
    for (size_t i = 0; i < study->reduce.operations.count; i++)
        add_operation(answers, &subject, study->reduce.operations.order[i]);
    if (study->control != FC_NO_COLUMN && study->control != shape->first)
        farcall_value_put(answers, "controlled", answer_controlled(&subject));
    if (study->may_skip)
        farcall_value_put(answers, "skipped", count_skipped(&subject));
    fc_report_nonfinite(answers, subject.summaries, shape->size);
    free(subject.statistics);
    return answers;
}

static farcall_value *answer_all(struct fc_findings findings,
                                 const struct fc_quantiles *quantiles) {
    const struct fc_outputs *names = &findings.study->reduce.samples.outputs;
    if (!names->are_named)
        return answer_output(findings, quantiles, 0);
    farcall_value *result = farcall_value_map();
    for (unsigned k = 0; k < findings.study->output_count; k++)
        fc_map_add(result, farcall_value_at(names->output_names, k),
                   answer_output(findings, quantiles, k));
    for (unsigned k = 0; k < findings.study->tally_count; k++)
        fc_map_add(result, farcall_value_at(names->tally_names, k), fc_answer_tally(findings, k));
    return result;
}

static farcall_value *answer_matrix(struct fc_findings findings, enum fc_operation operation) {
    unsigned count = findings.study->scalar_count;
    farcall_value *matrix = fc_value_blank_array(FARCALL_F64, 2, (uint64_t[]){count, count});
    double *numbers = data_of(matrix);
    for (unsigned b = 0; numbers && b < count; b++) {
        for (unsigned a = 0; a <= b; a++) {
            struct fc_relation relation = fc_relate_scalars(findings, a, b);
            numbers[a * count + b] = numbers[b * count + a] =
                operation == FC_OP_COV ? relation.covariance : relation.correlation;
        }
    }
    return matrix;
}

static void add_matrices(struct fc_findings findings, farcall_value *reply) {
    const struct fc_study *study = findings.study;
    for (enum fc_operation operation = FC_OP_COV; operation <= FC_OP_CORR; operation++)
        if (fc_study_asks(study, operation))
            fc_map_add(reply, fc_operation_name(operation), answer_matrix(findings, operation));
    farcall_value *names = farcall_value_list();
    for (unsigned k = 0; k < study->scalar_count; k++)
        farcall_value_append(
            names, fc_value_share(farcall_value_at(study->reduce.samples.outputs.output_names,
                                                   study->scalars[k])));
    farcall_value_put(reply, "scalars", names);
}

static farcall_value *list_levels(const struct fc_levels *levels) {
    farcall_value *list = farcall_value_list();
    for (unsigned k = 0; k < levels->count; k++)
        farcall_value_append(list, farcall_value_float(levels->items[k]));
    return list;
}

void fc_study_answer(struct fc_findings findings, const struct fc_quantiles *quantiles,
                     farcall_value *reply) {
    const struct fc_study *study = findings.study;
    farcall_value_put(reply, "result", answer_all(findings, quantiles));
    if (study->scalar_count)
        add_matrices(findings, reply);
    if (study->levels.count)
        farcall_value_put(reply, "at", list_levels(&study->levels));
    if (study->tally_count)
        farcall_value_put(reply, "tallies",
                          fc_value_share(study->reduce.samples.outputs.tally_names));
    if (study->output_replicates > 1 || study->tally_replicates > 1)
        fc_put_count(reply, "replicates",
                     study->output_replicates > 1 ? study->output_replicates
                                                  : study->tally_replicates);
}

static farcall_value *describe_estimate(struct fc_findings findings, uint32_t column) {
    const struct fc_study *study = findings.study;
    bool is_controlled = study->control != FC_NO_COLUMN && study->control != column;
    struct fc_estimate estimate = is_controlled ? fc_estimate_controlled(findings, column)
                                                : fc_estimate_column(findings, column);
    bool has_squares = is_controlled || (study->reduce.operations.wants & FC_WANT_SQUARES);
    return fc_estimate_describe(estimate, has_squares);
}

farcall_value *fc_study_running_estimate(struct fc_findings findings) {
    const struct fc_study *study = findings.study;
    const struct fc_outputs *names = &study->reduce.samples.outputs;
    if (!(study->reduce.operations.wants & FC_WANT_SUM))
        return NULL;
    if (!names->are_named)
        return describe_estimate(findings, 0);
    farcall_value *map = NULL;
    for (unsigned k = 0; k < study->output_count; k++) {
        if (study->outputs[k].shape.rank)
            continue;
        map = map ? map : farcall_value_map();
        fc_map_add(map, farcall_value_at(names->output_names, k),
                   describe_estimate(findings, study->outputs[k].shape.first));
    }
    return map;
}

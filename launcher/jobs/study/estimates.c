/* Means, standard errors and covariances of a study's outputs. Each is a fixed sequence of
 * operations on exact sums, so its bits depend on the samples alone. */
#include "launcher/jobs/study/study.h"

#include <math.h>

void fc_scatter_add(struct fc_scatter *scatter, double distance, uint64_t samples) {
    if (!samples)
        return;
    double weighted = distance * (double)samples;
    scatter->replicates++;
    scatter->samples += (double)samples;
    scatter->squares += weighted * weighted;
}

/* For replicates of one size, this is the standard error of the mean of their means. */
double fc_scatter_error(const struct fc_scatter *scatter) {
    if (scatter->replicates < 2)
        return NAN;
    return sqrt(scatter->squares * scatter->replicates / (scatter->replicates - 1)) /
           scatter->samples;
}

static bool has_nonfinite(const struct fc_summary *summary) {
    return summary->first_nonfinite != FC_NO_INDEX;
}

static double mean_of(const struct fc_summary *summary) {
    return fc_summary_statistics(summary).mean;
}

static const struct fc_summary *replicates_of(struct fc_findings findings, uint32_t column) {
    const struct fc_study *study = findings.study;
    return findings.measured->summaries + study->first_replicate +
           (size_t)column * study->output_replicates;
}

struct fc_estimate fc_estimate_column(struct fc_findings findings, uint32_t column) {
    struct fc_estimate estimate = fc_estimate_of(&findings.measured->summaries[column]);
    if (findings.study->output_replicates == 1)
        return estimate;
    const struct fc_summary *replicates = replicates_of(findings, column);
    struct fc_scatter scatter = {0};
    for (uint32_t r = 0; r < findings.study->output_replicates; r++)
        fc_scatter_add(&scatter, mean_of(&replicates[r]) - estimate.mean, replicates[r].count);
    estimate.standard_error = estimate.has_nonfinite ? NAN : fc_scatter_error(&scatter);
    return estimate;
}

/* `product` is followed by what its rounding lost. All are of the same samples. */
static double covariance_of(const struct fc_summary *x, const struct fc_summary *y,
                            const struct fc_summary *product) {
    if (has_nonfinite(x) || has_nonfinite(y) || has_nonfinite(product))
        return NAN;
    struct fc_exact products = product[FC_PAIR_PRODUCT].sum;
    fc_exact_merge(&products, &product[FC_PAIR_PRODUCT_ERROR].sum);
    return fc_covariance(&x->sum, &y->sum, &products, product->count);
}

static double scatter_of_controlled(struct fc_findings findings, uint32_t column, double slope) {
    const struct fc_study *study = findings.study;
    const struct fc_summary *own = replicates_of(findings, column);
    const struct fc_summary *controls = replicates_of(findings, study->control);
    double mean = mean_of(&findings.measured->summaries[column]);
    double control_mean = mean_of(&findings.measured->summaries[study->control]);
    struct fc_scatter scatter = {0};
    for (uint32_t r = 0; r < study->output_replicates; r++) {
        double explained = slope * (mean_of(&controls[r]) - control_mean);
        fc_scatter_add(&scatter, mean_of(&own[r]) - mean - explained, own[r].count);
    }
    return fc_scatter_error(&scatter);
}

/* The control's known mean is of all samples, so it tells nothing about those that are not skipped.
 */
struct fc_estimate fc_estimate_controlled(struct fc_findings findings, uint32_t column) {
    const struct fc_study *study = findings.study;
    const struct fc_summary *summaries = findings.measured->summaries;
    const struct fc_summary *product = &summaries[study->first_control + 2 * column];
    if (product->count != findings.measured->count || has_nonfinite(product))
        return (struct fc_estimate){NAN, NAN, true};
    struct fc_statistics own = fc_summary_statistics(&summaries[column]);
    struct fc_statistics control = fc_summary_statistics(&summaries[study->control]);
    double covariance = covariance_of(&summaries[column], &summaries[study->control], product);
    double slope = control.var > 0 ? covariance / control.var : 0;
    struct fc_estimate estimate = {own.mean - slope * (control.mean - study->control_mean), NAN,
                                   false};

    /* Fitting the slope uses up one more degree of freedom. What is left of the variance is not
     * known any finer than its rounding. */
    double count = (double)product->count,
           unexplained = fmax(own.var - slope * covariance, own.var * 0x1p-50);
    if (study->output_replicates > 1)
        estimate.standard_error = scatter_of_controlled(findings, column, slope);
    else if (count > 2)
        estimate.standard_error = sqrt(unexplained * (count - 1) / (count - 2) / count);
    return estimate;
}

struct fc_relation fc_relate_scalars(struct fc_findings findings, unsigned a, unsigned b) {
    const struct fc_study *study = findings.study;
    const struct fc_summary *summaries = findings.measured->summaries;
    const struct fc_summary *x = &summaries[study->outputs[study->scalars[a]].shape.first];
    const struct fc_summary *y = &summaries[study->outputs[study->scalars[b]].shape.first];
    if (a == b) {
        struct fc_statistics own = fc_summary_statistics(x);
        return (struct fc_relation){own.var, own.std > 0 ? 1 : NAN};
    }
    const struct fc_summary *pair = &summaries[fc_study_pair(study, a, b)];
    if (study->may_skip) {
        x = &pair[FC_PAIR_A];
        y = &pair[FC_PAIR_B];
    }
    double covariance = covariance_of(x, y, pair);
    double ratio = covariance / fc_summary_statistics(x).std / fc_summary_statistics(y).std;
    return (struct fc_relation){covariance, isfinite(ratio) ? fmin(fmax(ratio, -1), 1) : NAN};
}

/* Some columns or cells, for an fc_estimator. */
struct stretch {
    struct fc_findings findings;
    uint32_t first;
    struct fc_estimate (*estimate)(struct fc_findings findings, uint32_t place);
};

static struct fc_estimate estimate_element(const void *output, size_t element) {
    const struct stretch *stretch = output;
    return stretch->estimate(stretch->findings, stretch->first + (uint32_t)element);
}

/* With a control, goals are for the controlled means. The control has one only by its name. */
struct fc_look fc_study_look(struct fc_findings findings) {
    const struct fc_study *study = findings.study;
    const struct fc_until *until = &study->reduce.until;
    struct fc_look look = {until, .count = findings.measured->count};
    for (unsigned k = 0; k < study->output_count; k++) {
        const struct fc_shape *shape = &study->outputs[k].shape;
        const farcall_value *name = farcall_value_at(study->reduce.samples.outputs.output_names, k);
        bool is_control = shape->first == study->control;
        struct stretch columns = {findings, shape->first, fc_estimate_column};
        if (study->control != FC_NO_COLUMN && !is_control)
            columns.estimate = fc_estimate_controlled;
        fc_look_at(&look,
                   is_control ? fc_until_own_bound(until, name) : fc_until_bound(until, name),
                   estimate_element, &columns, shape->size);
    }
    for (unsigned k = 0; k < study->tally_count; k++) {
        struct stretch cells = {findings, study->tallies[k].first, fc_estimate_cell};
        fc_look_at(&look, fc_study_tally_bound(study, k), estimate_element, &cells,
                   study->tallies[k].size);
    }
    return look;
}

/* The measures of a study's first pass. Journals keep what they measured by its place in this list,
 * so the list for a given question must never change. */
#include "launcher/jobs/study/quantiles.h"

#include <assert.h>

/* Of all histograms together. */
#define MOST_BINS (1 << 24)

#define SUMS (FC_WANT_SUM | FC_WANT_SQUARES)

static uint32_t count_measures(const struct fc_buffer *measures) {
    return (uint32_t)(measures->size / sizeof(struct fc_measure));
}

static void add_of_two(struct fc_buffer *measures, enum fc_measure_kind kind, unsigned wants,
                       uint32_t column, uint32_t other) {
    struct fc_measure measure = fc_measure_of(kind, wants, column);
    measure.other = other;
    fc_buffer_add(measures, &measure, sizeof measure);
}

static void add_values(const struct fc_study *study, struct fc_buffer *measures) {
    unsigned wants = study->reduce.operations.wants & ~FC_WANT_HISTOGRAM;
    if (study->control != FC_NO_COLUMN)
        wants |= SUMS;
    for (uint32_t column = 0; column < study->columns; column++)
        add_of_two(measures, FC_MEASURE_VALUE, wants, column, column);
}

static void add_histograms(struct fc_study_output *output, struct fc_buffer *measures) {
    const struct fc_bins *bins = &output->bins;
    struct fc_measure measure = fc_measure_of(FC_MEASURE_VALUE, FC_WANT_HISTOGRAM, 0);
    measure.bin_count = bins->count;
    measure.low = bins->low;
    measure.high = bins->high;
    if (output->has_log_bins) {
        measure.kind = FC_MEASURE_LOG_POSITION;
        measure.log_of_low = fc_log(bins->low);
        measure.bins_per_log = bins->count / (fc_log(bins->high) - measure.log_of_low);
    }
    output->first_histogram = count_measures(measures);
    for (uint32_t k = 0; bins->count && k < output->shape.size; k++) {
        measure.column = measure.other = output->shape.first + k;
        fc_buffer_add(measures, &measure, sizeof measure);
    }
}

static void add_replicates(struct fc_study *study, struct fc_buffer *measures) {
    study->first_replicate = count_measures(measures);
    for (uint32_t column = 0; study->output_replicates > 1 && column < study->columns; column++) {
        struct fc_measure measure = fc_measure_of(FC_MEASURE_VALUE, FC_WANT_SUM, column);
        measure.replicates = study->output_replicates;
        for (; measure.replicate < measure.replicates; measure.replicate++)
            fc_buffer_add(measures, &measure, sizeof measure);
    }
}

static void add_product(struct fc_buffer *measures, uint32_t a, uint32_t b) {
    add_of_two(measures, FC_MEASURE_PRODUCT, FC_WANT_SUM, a, b);
    add_of_two(measures, FC_MEASURE_PRODUCT_ERROR, FC_WANT_SUM, a, b);
}

uint32_t fc_study_pair(const struct fc_study *study, unsigned a, unsigned b) {
    assert(a < b && b < study->scalar_count);
    return study->first_pair + (b * (b - 1) / 2 + a) * (study->may_skip ? 4 : 2);
}

static void add_pairs(struct fc_study *study, struct fc_buffer *measures) {
    study->first_pair = count_measures(measures);
    for (unsigned b = 0; b < study->scalar_count; b++) {
        for (unsigned a = 0; a < b; a++) {
            uint32_t first = study->outputs[study->scalars[a]].shape.first;
            uint32_t second = study->outputs[study->scalars[b]].shape.first;
            add_product(measures, first, second);
            if (study->may_skip) {
                add_of_two(measures, FC_MEASURE_VALUE, SUMS, first, second);
                add_of_two(measures, FC_MEASURE_VALUE, SUMS, second, first);
            }
        }
    }
}

static bool check_size(const struct fc_study *study, farcall_error **error) {
    uint64_t bins = 0;
    for (unsigned k = 0; k < study->output_count; k++)
        bins += (uint64_t)study->outputs[k].bins.count * study->outputs[k].shape.size;
    if (bins > MOST_BINS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the histograms of all outputs may have 2^24 bins together, and these have "
                       "%llu. Take fewer, or name the outputs as in --bins NAME=LO:HI:N",
                       (unsigned long long)bins);
    /* The other half is more than the other measures can take. */
    uint32_t most = FC_MAX_MEASURES / 2 / (study->columns ? study->columns : 1);
    return study->output_replicates <= most ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "outputs of %u numbers have room for %u replicates, not %u; lower --replicates",
                   study->columns, most, study->output_replicates);
}

bool fc_study_lay_out(struct fc_study *study, bool count_is_known, struct fc_buffer *measures,
                      farcall_error **error) {
    if (!check_size(study, error))
        return false;
    add_values(study, measures);
    for (unsigned k = 0; k < study->output_count; k++)
        add_histograms(&study->outputs[k], measures);
    add_replicates(study, measures);
    study->first_control = count_measures(measures);
    for (uint32_t column = 0; study->control != FC_NO_COLUMN && column < study->columns; column++)
        add_product(measures, column, study->control);
    add_pairs(study, measures);
    study->first_kept = count_measures(measures);
    if (fc_study_has_quantiles(study))
        fc_quantiles_plan_first(study, count_is_known, measures);
    assert(count_measures(measures) <= FC_MAX_MEASURES);
    return !measures->failed || fc_fail_no_memory(error);
}

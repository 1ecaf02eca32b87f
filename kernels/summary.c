#include "kernels/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/bins.h"
#include "kernels/natural.h"

bool fc_summary_init(struct fc_summary *summary, uint32_t bin_count) {
    summary->bins = bin_count ? malloc(bin_count * sizeof *summary->bins) : NULL;
    summary->bin_count = summary->bins ? bin_count : 0;
    fc_summary_clear(summary);
    return summary->bin_count == bin_count;
}

void fc_summary_release(struct fc_summary *summary) {
    free(summary->bins);
    summary->bins = NULL;
    summary->bin_count = 0;
}

struct fc_summary *fc_summaries_new(unsigned count, uint32_t bin_count) {
    struct fc_summary *summaries = reallocarray(NULL, count ? count : 1, sizeof *summaries);
    for (unsigned k = 0; summaries && k < count; k++) {
        if (!fc_summary_init(&summaries[k], bin_count)) {
            fc_summaries_free(summaries, k);
            return NULL;
        }
    }
    return summaries;
}

void fc_summaries_free(struct fc_summary *summaries, unsigned count) {
    for (unsigned k = 0; summaries && k < count; k++)
        fc_summary_release(&summaries[k]);
    free(summaries);
}

void fc_summary_clear(struct fc_summary *summary) {
    *summary = (struct fc_summary){.min = INFINITY,
                                   .max = -INFINITY,
                                   .argmin = FC_NO_INDEX,
                                   .argmax = FC_NO_INDEX,
                                   .first_nan = FC_NO_INDEX,
                                   .first_nonfinite = FC_NO_INDEX,
                                   .bin_count = summary->bin_count,
                                   .bins = summary->bins};
    if (summary->bins)
        memset(summary->bins, 0, summary->bin_count * sizeof *summary->bins);
}

static uint64_t earlier_index(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

void fc_summary_offer_min(struct fc_summary *summary, uint64_t index, double x) {
    if (x < summary->min || (x == summary->min && index < summary->argmin)) {
        summary->min = x + 0.0; /* turns -0 into +0 */
        summary->argmin = index;
    }
}

void fc_summary_offer_max(struct fc_summary *summary, uint64_t index, double x) {
    if (x > summary->max || (x == summary->max && index < summary->argmax)) {
        summary->max = x + 0.0;
        summary->argmax = index;
    }
}

void fc_summary_count_slot(struct fc_summary *summary, uint32_t slot, uint64_t count) {
    if (slot < summary->bin_count)
        summary->bins[slot] += count;
    else if (slot == summary->bin_count + FC_SLOT_BELOW)
        summary->below += count;
    else if (slot == summary->bin_count + FC_SLOT_ABOVE)
        summary->above += count;
}

void fc_summary_count_nonfinite(struct fc_summary *summary, uint64_t index, double x) {
    summary->first_nonfinite = earlier_index(summary->first_nonfinite, index);
    if (isnan(x)) {
        summary->first_nan = earlier_index(summary->first_nan, index);
        summary->nans++;
    } else if (x > 0) {
        summary->positive_infinities++;
    } else {
        summary->negative_infinities++;
    }
}

void fc_summary_add(struct fc_summary *summary, const struct fc_bins *bins, uint64_t index,
                    double x) {
    summary->count++;
    if (isfinite(x)) {
        fc_exact_add(&summary->sum, x);
        fc_exact_add_product(&summary->squares, x, x);
    } else {
        fc_summary_count_nonfinite(summary, index, x);
    }
    fc_summary_offer_min(summary, index, x);
    fc_summary_offer_max(summary, index, x);
    if (summary->bin_count) {
        struct fc_bin_rule rule = fc_bin_rule_of(bins);
        fc_summary_count_slot(summary, fc_bin_slot(&rule, x), 1);
    }
}

void fc_summary_merge(struct fc_summary *summary, const struct fc_summary *other) {
    summary->count += other->count;
    fc_exact_merge(&summary->sum, &other->sum);
    fc_exact_merge(&summary->squares, &other->squares);
    fc_summary_offer_min(summary, other->argmin, other->min);
    fc_summary_offer_max(summary, other->argmax, other->max);
    summary->nans += other->nans;
    summary->positive_infinities += other->positive_infinities;
    summary->negative_infinities += other->negative_infinities;
    summary->first_nan = earlier_index(summary->first_nan, other->first_nan);
    summary->first_nonfinite = earlier_index(summary->first_nonfinite, other->first_nonfinite);
    summary->below += other->below;
    summary->above += other->above;
    for (uint32_t k = 0; k < summary->bin_count; k++)
        summary->bins[k] += other->bins[k];
}

static bool same_exact(struct fc_exact a, struct fc_exact b) {
    fc_exact_carry(&a);
    fc_exact_carry(&b);
    return memcmp(a.digits, b.digits, sizeof a.digits) == 0;
}

static bool same_counts(const struct fc_summary *a, const struct fc_summary *b) {
    return a->count == b->count && a->nans == b->nans &&
           a->positive_infinities == b->positive_infinities &&
           a->negative_infinities == b->negative_infinities && a->first_nan == b->first_nan &&
           a->first_nonfinite == b->first_nonfinite;
}

static bool same_histogram(const struct fc_summary *a, const struct fc_summary *b) {
    return a->below == b->below && a->above == b->above && a->bin_count == b->bin_count &&
           (!a->bin_count || memcmp(a->bins, b->bins, a->bin_count * sizeof *a->bins) == 0);
}

bool fc_summary_equal(const struct fc_summary *a, const struct fc_summary *b, unsigned wants) {
    return same_counts(a, b) && (!(wants & FC_WANT_SUM) || same_exact(a->sum, b->sum)) &&
           (!(wants & FC_WANT_SQUARES) || same_exact(a->squares, b->squares)) &&
           (!(wants & FC_WANT_EXTREMES) || (a->min == b->min && a->max == b->max)) &&
           (!(wants & FC_WANT_POSITIONS) || (a->argmin == b->argmin && a->argmax == b->argmax)) &&
           (!(wants & FC_WANT_HISTOGRAM) || same_histogram(a, b));
}

static void set_centre(struct fc_statistics *statistics, const struct fc_summary *summary) {
    struct fc_natural magnitude;
    double sign = fc_natural_from_exact(&magnitude, &summary->sum) ? -1 : 1;
    statistics->sum = sign * fc_natural_round(&magnitude, FC_EXACT_LOWEST_BIT);
    fc_natural_divide(&magnitude, summary->count);
    statistics->mean = sign * fc_natural_round(&magnitude, FC_EXACT_LOWEST_BIT);
}

/* The root of a * 2^(2 FC_EXACT_LOWEST_BIT), which may be in range when its square is not. */
static double root_of(const struct fc_natural *a) {
    int half_length = fc_natural_length(a) / 2;
    return ldexp(sqrt(fc_natural_round(a, -2 * half_length)), half_length + FC_EXACT_LOWEST_BIT);
}

/* var = (n * squares - sum^2) / n / (n - 1), in units of 2^(2 FC_EXACT_LOWEST_BIT). */
static void set_spread(struct fc_statistics *statistics, const struct fc_summary *summary) {
    struct fc_natural sum, squares, sum_squared, spread, count;
    fc_natural_from_exact(&sum, &summary->sum);
    fc_natural_from_exact(&squares, &summary->squares);
    fc_natural_from_count(&count, summary->count, -FC_EXACT_LOWEST_BIT / 32);
    fc_natural_multiply(&spread, &count, &squares);
    fc_natural_multiply(&sum_squared, &sum, &sum);
    if (!fc_natural_subtract(&spread, &sum_squared))
        return; /* the squares were not wanted */

    fc_natural_divide(&spread, summary->count);
    fc_natural_divide(&spread, summary->count - 1);
    statistics->var = fc_natural_round(&spread, 2 * FC_EXACT_LOWEST_BIT);
    statistics->std = root_of(&spread);
    fc_natural_divide(&spread, summary->count);
    statistics->standard_error = root_of(&spread);
}

struct fc_statistics fc_summary_statistics(const struct fc_summary *summary) {
    struct fc_statistics statistics = {
        NAN, NAN, NAN, NAN, NAN, NAN, NAN, summary->first_nan, summary->first_nan};
    if (summary->count == 0)
        statistics.sum = 0;
    if (summary->count == 0 || summary->nans)
        return statistics;

    statistics.min = summary->min + 0.0;
    statistics.max = summary->max + 0.0;
    statistics.argmin = summary->argmin;
    statistics.argmax = summary->argmax;
    if (summary->positive_infinities || summary->negative_infinities) {
        if (!summary->positive_infinities || !summary->negative_infinities)
            statistics.sum = statistics.mean = summary->positive_infinities ? INFINITY : -INFINITY;
        return statistics;
    }
    set_centre(&statistics, summary);
    if (summary->count > 1)
        set_spread(&statistics, summary);
    return statistics;
}

/* Adds b to a, where each has a sign beside its magnitude. */
static void add_signed(struct fc_natural *a, bool *is_negative, const struct fc_natural *b,
                       bool b_is_negative) {
    struct fc_natural before = *a;
    if (*is_negative == b_is_negative) {
        fc_natural_add(a, b);
    } else if (!fc_natural_subtract(a, b)) {
        *a = *b;
        fc_natural_subtract(a, &before);
        *is_negative = b_is_negative;
    }
}

/* (n * products - xs * ys) / n / (n - 1), in the units of set_spread. */
double fc_covariance(const struct fc_exact *xs, const struct fc_exact *ys,
                     const struct fc_exact *products, uint64_t count) {
    if (count < 2)
        return NAN;
    struct fc_natural x, y, product_sum, scale, spread, product_of_sums;
    bool sums_differ_in_sign = fc_natural_from_exact(&x, xs) != fc_natural_from_exact(&y, ys);
    bool is_negative = fc_natural_from_exact(&product_sum, products);
    fc_natural_from_count(&scale, count, -FC_EXACT_LOWEST_BIT / 32);
    fc_natural_multiply(&spread, &scale, &product_sum);
    fc_natural_multiply(&product_of_sums, &x, &y);
    add_signed(&spread, &is_negative, &product_of_sums, !sums_differ_in_sign);
    fc_natural_divide(&spread, count);
    fc_natural_divide(&spread, count - 1);
    double magnitude = fc_natural_round(&spread, 2 * FC_EXACT_LOWEST_BIT);
    return is_negative ? 0 - magnitude : magnitude;
}

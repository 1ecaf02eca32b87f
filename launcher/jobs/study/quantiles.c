#include "launcher/jobs/study/quantiles.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* What one pass may have, over all of its intervals. */
#define MOST_KEPT ((uint64_t)1 << 21)
#define MOST_BINS ((uint64_t)1 << 20)
#define MOST_INTERVALS ((uint64_t)1 << 14)

/* A job that ends itself keeps fewer, as every worker would keep so many again and again. */
#define MOST_KEPT_BLINDLY ((uint64_t)1 << 18)

/* So many fit a GPU's shared memory. */
#define MOST_BINS_OF_INTERVAL ((uint64_t)1 << 13)

#define NOT_IN_PASS UINT32_MAX

struct interval {
    uint64_t least_key, most_key;
    uint64_t below, inside; /* how many samples are */
};

struct search {
    uint32_t column;
    uint64_t rank; /* from 0, among the samples that are not skipped */
    struct interval interval;
    uint32_t first_measure; /* of its interval in this pass, or NOT_IN_PASS */

    bool is_done;
    double value, tail_mean; /* the second is of all samples that are at least the first */
};

/* The measures of an interval. The last is there only for tail means. */
enum {
    KEPT_OR_BINS,
    INSIDE,
    ABOVE
};

/* Each column has as many searches, in rising order of rank, so equal intervals are neighbours. */
struct fc_quantiles {
    const struct fc_study *study;
    const struct fc_summary *columns;
    size_t each, count;
    struct search searches[];
};

/* Where a level lies among `count` samples, by NumPy's default rule. */
struct position {
    uint64_t lower, upper;
    double fraction;
};

static struct position locate_level(double level, uint64_t count) {
    double place = (double)(count - 1) * level;
    struct position position = {MIN((uint64_t)place, count - 1), 0, place - floor(place)};
    position.upper = MIN(position.lower + (position.fraction > 0), count - 1);
    return position;
}

static size_t count_searches_of_column(const struct fc_study *study) {
    return (size_t)2 * (study->levels.count + fc_study_asks(study, FC_OP_MEDIAN));
}

static void add_measure(struct fc_buffer *measures, struct fc_measure measure, uint64_t least_key,
                        uint64_t most_key) {
    measure.least_key = least_key;
    measure.most_key = most_key;
    fc_buffer_add(measures, &measure, sizeof measure);
}

/* With too many samples, the measures have an empty interval. */
void fc_quantiles_plan_first(const struct fc_study *study, bool count_is_known,
                             struct fc_buffer *measures) {
    uint64_t count = study->reduce.samples.count;
    uint64_t room = (count_is_known ? MOST_KEPT : MOST_KEPT_BLINDLY) / study->columns;
    bool keeps = !count_is_known || count <= room;
    for (uint32_t column = 0; column < study->columns; column++) {
        struct fc_measure measure = fc_measure_of(FC_MEASURE_KEEP, 0, column);
        measure.most_kept = keeps ? MIN(count, room) : 0;
        add_measure(measures, measure, 1, keeps ? UINT64_MAX : 0);
    }
}

static size_t guess_intervals(const struct fc_study *study) {
    if (!study->columns || study->reduce.samples.count <= MOST_KEPT / study->columns)
        return 0;
    return MIN(study->columns * count_searches_of_column(study) / 2, MOST_INTERVALS);
}

size_t fc_quantiles_pass_measures(const struct fc_study *study) {
    return (ABOVE + 1) * guess_intervals(study);
}

size_t fc_quantiles_pass_weight(const struct fc_study *study) {
    return sizeof(uint64_t) * MIN(guess_intervals(study) * MOST_BINS_OF_INTERVAL, MOST_BINS);
}

static int compare_numbers(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int compare_ranks(const void *a, const void *b) {
    uint64_t x = ((const struct search *)a)->rank, y = ((const struct search *)b)->rank;
    return (x > y) - (x < y);
}

static void sort_kept(struct fc_buffer *kept) {
    if (kept->size)
        qsort(kept->data, kept->size / sizeof(double), sizeof(double), compare_numbers);
}

static void finish_search(struct search *search, double value, double tail_mean) {
    search->is_done = true;
    search->value = value + 0.0;
    search->tail_mean = tail_mean;
}

/* `above` has the samples beyond the interval, and is NULL if no tail mean is wanted. */
static void pick_from_sorted(struct search *search, const struct fc_buffer *kept,
                             const struct fc_summary *above) {
    const double *numbers = (const void *)kept->data;
    double value = numbers[search->rank - search->interval.below];
    finish_search(search, value, NAN);
    if (!above)
        return;
    struct fc_summary tail = *above;
    for (size_t k = search->interval.inside; k > 0 && numbers[k - 1] >= value; k--)
        fc_summary_add(&tail, NULL, 0, numbers[k - 1]);
    search->tail_mean = fc_summary_statistics(&tail).mean;
}

static void list_ranks(const struct fc_study *study, uint64_t count, struct search *searches) {
    size_t levels = count_searches_of_column(study) / 2;
    for (size_t k = 0; k < levels; k++) {
        struct position position =
            locate_level(k < study->levels.count ? study->levels.items[k] : 0.5, count);
        searches[2 * k].rank = position.lower;
        searches[2 * k + 1].rank = position.upper;
    }
    qsort(searches, 2 * levels, sizeof *searches, compare_ranks);
}

static void start_column(struct fc_quantiles *quantiles, uint32_t column, struct fc_buffer *kept) {
    const struct fc_summary *all = &quantiles->columns[column];
    struct search *searches = quantiles->searches + column * quantiles->each;
    bool has_answers = all->count && !all->nans;
    bool is_all_kept = has_answers && kept->size / sizeof(double) == all->count;
    bool wants_tails = fc_study_asks(quantiles->study, FC_OP_TAILMEAN);
    struct fc_summary nothing;
    fc_summary_init(&nothing, 0);
    if (has_answers)
        list_ranks(quantiles->study, all->count, searches);
    if (is_all_kept)
        sort_kept(kept);
    for (struct search *search = searches; search < searches + quantiles->each; search++) {
        search->column = column;
        search->interval =
            (struct interval){fc_key_of(all->min), fc_key_of(all->max), 0, all->count};
        if (!has_answers)
            finish_search(search, NAN, NAN);
        else if (all->min == all->max)
            finish_search(search, all->min, all->min + 0.0);
        else if (is_all_kept)
            pick_from_sorted(search, kept, wants_tails ? &nothing : NULL);
    }
}

struct fc_quantiles *fc_quantiles_start(const struct fc_study *study, struct fc_measured *first) {
    size_t each = count_searches_of_column(study), count = each * study->columns;
    struct fc_quantiles *quantiles = calloc(1, sizeof *quantiles + count * sizeof(struct search));
    if (!quantiles)
        return NULL;
    quantiles->study = study;
    quantiles->columns = first->summaries;
    quantiles->each = each;
    quantiles->count = count;
    for (uint32_t column = 0; column < study->columns; column++)
        start_column(quantiles, column, &first->kept[study->first_kept + column]);
    return quantiles;
}

static bool shares_interval_with_last(const struct fc_quantiles *quantiles, size_t k) {
    const struct search *search = &quantiles->searches[k];
    return k % quantiles->each && !search[-1].is_done &&
           memcmp(&search[-1].interval, &search->interval, sizeof search->interval) == 0;
}

/* `sharers` is how many intervals the pass has. */
static void plan_interval(const struct fc_study *study, const struct search *search,
                          uint64_t sharers, struct fc_buffer *measures) {
    const struct interval *interval = &search->interval;
    struct fc_measure measure = fc_measure_of(FC_MEASURE_KEEP, 0, search->column);
    if (interval->inside <= MOST_KEPT / sharers) {
        measure.most_kept = interval->inside;
    } else {
        uint64_t width = interval->most_key - interval->least_key;
        measure = fc_measure_of(FC_MEASURE_KEY_POSITION, FC_WANT_HISTOGRAM, search->column);
        while (width >> measure.key_shift >= MIN(MOST_BINS / sharers, MOST_BINS_OF_INTERVAL))
            measure.key_shift++;
        measure.bin_count = (uint32_t)(width >> measure.key_shift) + 1;
    }
    add_measure(measures, measure, interval->least_key, interval->most_key);
    measure = fc_measure_of(FC_MEASURE_BETWEEN, FC_WANT_SUM | FC_WANT_EXTREMES, search->column);
    add_measure(measures, measure, interval->least_key, interval->most_key);
    if (fc_study_asks(study, FC_OP_TAILMEAN))
        add_measure(measures, fc_measure_of(FC_MEASURE_BETWEEN, FC_WANT_SUM, search->column),
                    interval->most_key + 1, UINT64_MAX);
}

/* Intervals for which there is no room wait for another pass. */
void fc_quantiles_plan(struct fc_quantiles *quantiles, struct fc_buffer *measures) {
    uint64_t intervals = 0, planned = 0;
    for (size_t k = 0; k < quantiles->count; k++)
        intervals += !quantiles->searches[k].is_done && !shares_interval_with_last(quantiles, k);
    intervals = MIN(intervals, MOST_INTERVALS);
    for (size_t k = 0; k < quantiles->count; k++) {
        struct search *search = &quantiles->searches[k];
        search->first_measure = NOT_IN_PASS;
        if (search->is_done)
            continue;
        if (shares_interval_with_last(quantiles, k)) {
            search->first_measure = search[-1].first_measure;
        } else if (planned++ < intervals) {
            search->first_measure = (uint32_t)(measures->size / sizeof(struct fc_measure));
            plan_interval(quantiles->study, search, intervals, measures);
        }
    }
}

static void pick_from_equal(struct search *search, const struct fc_summary *inside,
                            const struct fc_summary *above) {
    struct fc_summary tail = *inside;
    if (above)
        fc_summary_merge(&tail, above);
    finish_search(search, inside->min, fc_summary_statistics(&tail).mean);
}

/* False if the bins do not hold the rank. */
static bool narrow_search(struct search *search, const struct fc_measure *measure,
                          const struct fc_summary *counts, const struct fc_summary *inside) {
    struct interval *interval = &search->interval;
    uint64_t bin = 0, last_in_bin = ((uint64_t)1 << measure->key_shift) - 1;
    while (bin < counts->bin_count && interval->below + counts->bins[bin] <= search->rank)
        interval->below += counts->bins[bin++];
    if (bin == counts->bin_count)
        return false;
    uint64_t start = interval->least_key + (bin << measure->key_shift);
    uint64_t end = start + MIN(last_in_bin, interval->most_key - start);
    interval->inside = counts->bins[bin];
    interval->least_key = MAX(start, fc_key_of(inside->min));
    interval->most_key = MIN(end, fc_key_of(inside->max));
    return interval->least_key <= interval->most_key;
}

static bool advance_search(const struct fc_study *study, struct search *search,
                           const struct fc_measures *measures, const struct fc_measured *measured) {
    const struct fc_measure *measure = &measures->items[search->first_measure];
    const struct fc_summary *found = &measured->summaries[search->first_measure];
    const struct fc_summary *above = fc_study_asks(study, FC_OP_TAILMEAN) ? &found[ABOVE] : NULL;
    const struct fc_buffer *kept = &measured->kept[search->first_measure];
    if (found[INSIDE].count != search->interval.inside)
        return false;
    if (found[INSIDE].min == found[INSIDE].max)
        pick_from_equal(search, &found[INSIDE], above);
    else if (measure->kind != FC_MEASURE_KEEP)
        return narrow_search(search, measure, &found[KEPT_OR_BINS], &found[INSIDE]);
    else if (kept->size / sizeof(double) == search->interval.inside)
        pick_from_sorted(search, kept, above);
    return search->is_done;
}

bool fc_quantiles_learn(struct fc_quantiles *quantiles, const struct fc_measures *measures,
                        struct fc_measured *measured, farcall_error **error) {
    for (size_t k = 0; k < measured->measure_count; k++)
        sort_kept(&measured->kept[k]);
    for (size_t k = 0; k < quantiles->count; k++) {
        struct search *search = &quantiles->searches[k];
        if (search->first_measure != NOT_IN_PASS &&
            !advance_search(quantiles->study, search, measures, measured))
            return fc_fail(error, FARCALL_TASK_FAILED, FC_SAMPLES_CHANGED);
    }
    return true;
}

/* The searches on either side of a level. */
struct bracket {
    const struct search *lower, *upper;
    double fraction;
};

static const struct search *find_rank(const struct search *searches, size_t count, uint64_t rank) {
    size_t k = 0;
    while (k + 1 < count && searches[k].rank < rank)
        k++;
    assert(searches[k].is_done);
    return &searches[k];
}

static struct bracket find_bracket(const struct fc_quantiles *quantiles, uint32_t column,
                                   double level) {
    const struct search *searches = quantiles->searches + column * quantiles->each;
    struct position position = locate_level(level, MAX(quantiles->columns[column].count, 1));
    return (struct bracket){find_rank(searches, quantiles->each, position.lower),
                            find_rank(searches, quantiles->each, position.upper),
                            position.fraction};
}

/* With NumPy's roundings; but beside an infinity, or where the gap overflows, NumPy gives NaN. */
static double interpolate(struct bracket bracket) {
    double lower = bracket.lower->value, upper = bracket.upper->value, gap = upper - lower;
    if (lower == upper || isnan(lower))
        return lower;
    if (isinf(lower) && isinf(upper))
        return NAN;
    if (isinf(gap))
        return lower * (1 - bracket.fraction) + upper * bracket.fraction;
    return bracket.fraction < 0.5 ? lower + gap * bracket.fraction
                                  : upper - gap * (1 - bracket.fraction);
}

double fc_median_of(const struct fc_quantiles *quantiles, uint32_t column) {
    struct bracket bracket = find_bracket(quantiles, column, 0.5);
    double sum = bracket.lower->value + bracket.upper->value;
    return isfinite(sum) ? sum / 2 : interpolate(bracket);
}

double fc_quantile_of(const struct fc_quantiles *quantiles, uint32_t column, unsigned level) {
    return interpolate(find_bracket(quantiles, column, quantiles->study->levels.items[level]));
}

double fc_tail_mean_of(const struct fc_quantiles *quantiles, uint32_t column, unsigned level) {
    struct bracket bracket = find_bracket(quantiles, column, quantiles->study->levels.items[level]);
    bool takes_lower = interpolate(bracket) <= bracket.lower->value;
    return (takes_lower ? bracket.lower : bracket.upper)->tail_mean;
}

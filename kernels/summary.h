/* Everything that a reduction keeps of the samples it has seen. Summaries of disjoint ranges merge
 * in any order to the same bits. Parts that the job does not want hold nothing of meaning. */
#ifndef FC_KERNELS_SUMMARY_H
#define FC_KERNELS_SUMMARY_H

#include "kernels/exact.h"
#include "kernels/reduction.h"

#define FC_NO_INDEX UINT64_MAX

struct fc_summary {
    uint64_t count;               /* all samples, finite or not */
    struct fc_exact sum, squares; /* of the finite samples */
    double min, max;              /* of all but NaNs; -0 counts as +0; +inf, -inf if none */
    uint64_t argmin, argmax;      /* the lowest index of each in the stream, or FC_NO_INDEX */
    uint64_t nans, positive_infinities, negative_infinities; /* always kept */
    uint64_t first_nan, first_nonfinite;                     /* or FC_NO_INDEX */
    uint64_t below, above; /* outside the bins, infinities included; NaNs are in neither */
    uint32_t bin_count;
    uint64_t *bins;
};

/* What users ask for. The sum, mean and variance are the exact values, rounded once. As in IEEE
 * arithmetic a NaN spreads to all of them; it is then also the min and max, at the first NaN. */
struct fc_statistics {
    double sum, mean, var, std, standard_error; /* var divides by count - 1; NaN for one sample */
    double min, max;
    uint64_t argmin, argmax;
};

/* Makes an empty summary. False when out of memory. */
bool fc_summary_init(struct fc_summary *summary, uint32_t bin_count);
void fc_summary_release(struct fc_summary *summary);

/* An array of empty summaries, or NULL when out of memory. */
struct fc_summary *fc_summaries_new(unsigned count, uint32_t bin_count);
void fc_summaries_free(struct fc_summary *summaries, unsigned count);

/* Empties it and keeps the bins' memory. */
void fc_summary_clear(struct fc_summary *summary);

/* Adds one sample to every part: the definition that the fast paths must agree with. `bins` is not
 * read when the summary has none. */
void fc_summary_add(struct fc_summary *summary, const struct fc_bins *bins, uint64_t index,
                    double x);

/* Pieces of fc_summary_add, for back ends. The first two offer a candidate for an extreme; the
 * third counts `count` samples in a slot of kernels/bins.h; the last takes a NaN or an infinity. */
void fc_summary_offer_min(struct fc_summary *summary, uint64_t index, double x);
void fc_summary_offer_max(struct fc_summary *summary, uint64_t index, double x);
void fc_summary_count_slot(struct fc_summary *summary, uint32_t slot, uint64_t count);
void fc_summary_count_nonfinite(struct fc_summary *summary, uint64_t index, double x);

/* Both have the same bin count. */
void fc_summary_merge(struct fc_summary *summary, const struct fc_summary *other);

/* Whether the wanted parts hold the same values. */
bool fc_summary_equal(const struct fc_summary *a, const struct fc_summary *b, unsigned wants);

struct fc_statistics fc_summary_statistics(const struct fc_summary *summary);

/* Of `count` pairs, from the sums of each side and of their products. It divides by count - 1, and
 * is the exact value, rounded once. */
double fc_covariance(const struct fc_exact *xs, const struct fc_exact *ys,
                     const struct fc_exact *products, uint64_t count);

#endif

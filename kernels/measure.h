/* The definition of a measure. Valid as C and as CUDA C++.
 *
 * A kernel's outputs are a row of columns. A measure makes one number of each row, or leaves the
 * row out, and adds those numbers to a summary of its own. Covariances, quantiles and replicates
 * are all lists of measures to a worker, which knows nothing else of them. */
#ifndef FC_KERNELS_MEASURE_H
#define FC_KERNELS_MEASURE_H

#include "kernels/math/math.h"
#include "kernels/reduction.h"
#include "kernels/skip.h"

#define FC_MAX_MEASURES (1 << 17)

/* In each, x is from `column` and y from `other`. A row in which either is skipped is left out. */
enum fc_measure_kind {
    FC_MEASURE_VALUE,         /* x */
    FC_MEASURE_PRODUCT,       /* x * y, rounded */
    FC_MEASURE_PRODUCT_ERROR, /* what that rounding lost */
    FC_MEASURE_LOG_POSITION,  /* where x is among logarithmic bins, counted in bins */

    /* These leave out a row unless x is a number whose key is from `least_key` to `most_key`. */
    FC_MEASURE_BETWEEN,      /* x */
    FC_MEASURE_KEY_POSITION, /* where the key is among bins of 2^key_shift keys */
    FC_MEASURE_KEEP,         /* x, which is kept as it is and has no summary */
    FC_MEASURE_KINDS
};

/* It crosses the wire as bytes, so it has no padding. */
struct fc_measure {
    uint32_t kind, wants;
    uint32_t column, other;
    uint32_t replicate, replicates; /* it takes the samples whose index leaves this remainder */
    uint32_t bin_count, key_shift;
    double low, high; /* of the bins. For a position, they are the limits of x */
    double log_of_low, bins_per_log;
    uint64_t least_key, most_key;
    uint64_t most_kept;
};

/* Keys are in the order of their numbers, and both zeros have one key. */
FC_INLINE uint64_t fc_key_of(double x) {
    uint64_t bits = fc_bits(x + 0.0);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

/* The bins that the measure's numbers are counted in. */
FC_INLINE struct fc_bins fc_measure_bins(const struct fc_measure *measure) {
    struct fc_bins of_values = {measure->low, measure->high, measure->bin_count};
    struct fc_bins of_positions = {0, (double)measure->bin_count, measure->bin_count};
    return measure->kind == FC_MEASURE_VALUE ? of_values : of_positions;
}

/* A billionth of a bin is added, so that 10 and 100 are not rounded to just under their edges. */
FC_INLINE double fc_log_position(const struct fc_measure *measure, double x) {
    double last = (double)measure->bin_count;
    double position = (fc_log(x) - measure->log_of_low) * measure->bins_per_log + 0x1p-30;
    position = position < 0 ? 0 : position;
    position = position > last ? last : position;
    position = x < measure->low ? -1 : position;
    return x > measure->high ? last + 1 : position;
}

/* `kind` is the measure's, and is apart so that it can be a constant. It has no branch, as
 * which rows are taken is often a matter of chance. */
FC_INLINE bool fc_measure_takes(const struct fc_measure *measure, uint32_t kind, double x,
                                double y) {
    uint64_t key = fc_key_of(x);
    bool has_both = !fc_is_skip(x), is_between = x == x;
    has_both &= !fc_is_skip(y);
    is_between &= key >= measure->least_key;
    is_between &= key <= measure->most_key;
    return kind < FC_MEASURE_BETWEEN ? has_both : is_between;
}

FC_INLINE double fc_measure_number(const struct fc_measure *measure, uint32_t kind, double x,
                                   double y) {
    switch (kind) {
    case FC_MEASURE_PRODUCT:
        return x * y;
    case FC_MEASURE_PRODUCT_ERROR:
        return fc_fma(x, y, -(x * y));
    case FC_MEASURE_LOG_POSITION:
        return fc_log_position(measure, x);
    case FC_MEASURE_KEY_POSITION:
        return (double)(int32_t)((fc_key_of(x) - measure->least_key) >> measure->key_shift) + 0.5;
    default:
        return x;
    }
}

#endif

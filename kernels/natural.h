/* Whole numbers wide enough for the square of an exact sum: what it takes to turn exact sums into
 * statistics with one rounding. Host only. Most sums span a few digits, and only those are touched.
 */
#ifndef FC_KERNELS_NATURAL_H
#define FC_KERNELS_NATURAL_H

#include "kernels/exact.h"

#define FC_NATURAL_DIGITS (2 * FC_EXACT_DIGITS)

struct fc_natural {
    /* Lowest first. Those outside low .. high - 1 count as zero, whatever they hold. */
    uint32_t digits[FC_NATURAL_DIGITS];
    int low, high;
    bool inexact; /* a division dropped a fraction of the lowest digit */
};

/* Makes number * 2^(32 digit). */
void fc_natural_from_count(struct fc_natural *out, uint64_t number, int digit);

/* The magnitude of `sum`, in units of 2^FC_EXACT_LOWEST_BIT. Returns whether it is negative. */
bool fc_natural_from_exact(struct fc_natural *out, const struct fc_exact *sum);

/* `out` is neither of the factors, and their product fits. */
void fc_natural_multiply(struct fc_natural *out, const struct fc_natural *a,
                         const struct fc_natural *b);

void fc_natural_add(struct fc_natural *a, const struct fc_natural *b);

/* False if `b` was the larger. */
bool fc_natural_subtract(struct fc_natural *a, const struct fc_natural *b);

/* Keeps enough digits that the rounding is still right after three divisions. */
void fc_natural_divide(struct fc_natural *a, uint64_t divisor);

/* The number of bits up to the highest one that is set. */
int fc_natural_length(const struct fc_natural *a);

/* The double nearest to a * 2^exponent, ties to even. An inexact `a` must reach below the last bit
 * of the result. */
double fc_natural_round(const struct fc_natural *a, int exponent);

#endif

/* A sum with no rounding: a fixed-point number wide enough for 2^64 squares of any finite double.
 * Exact sums do not depend on the order of their terms, which is what makes a result the same on
 * any number of workers. All zero bytes are the number zero. */
#ifndef FC_KERNELS_EXACT_H
#define FC_KERNELS_EXACT_H

#include "kernels/base.h"

#define FC_EXACT_DIGITS 136
#define FC_EXACT_LOWEST_BIT (-2176)

/* The value is the sum of digits[k] * 2^(32 k + FC_EXACT_LOWEST_BIT). Digits are signed and may
 * run over 32 bits, so that adding a term carries nothing. */
struct fc_exact {
    int64_t digits[FC_EXACT_DIGITS];
    uint32_t terms_since_carry;
};

#ifndef __CUDACC_RTC__
/* `x` is finite. */
void fc_exact_add(struct fc_exact *sum, double x);
void fc_exact_add_product(struct fc_exact *sum, double x, double y);

/* Adds integer * 2^exponent, for FC_EXACT_LOWEST_BIT <= exponent < 2112. */
void fc_exact_add_scaled(struct fc_exact *sum, int64_t integer, int exponent);

/* Each digit of `other` is under 2^62 in magnitude. */
void fc_exact_merge(struct fc_exact *sum, const struct fc_exact *other);

/* All digits outside low .. high - 1 are zero. For the number zero both are 0. */
struct fc_digit_range {
    int low, high;
};
struct fc_digit_range fc_exact_range(const struct fc_exact *sum);

/* Brings every digit into [-2^31, 2^31), the one form in which equal sums have equal digits. */
void fc_exact_carry(struct fc_exact *sum);

/* The nearest double, ties to even. */
double fc_exact_round(const struct fc_exact *sum);
#endif

#endif

#include "kernels/natural.h"

#include <assert.h>
#include <float.h>
#include <math.h>

#define LOWEST_DOUBLE_BIT (DBL_MIN_EXP - DBL_MANT_DIG)

/* Each division takes up to two digits, and a double with its rounding bit spans up to three. */
#define DIVIDED_DIGITS 10

static uint32_t digit_at(const struct fc_natural *a, int k) {
    return k >= a->low && k < a->high ? a->digits[k] : 0;
}

static void drop_leading_zeros(struct fc_natural *a) {
    while (a->high > a->low && a->digits[a->high - 1] == 0)
        a->high--;
}

/* Makes at least the digits low .. high - 1 hold their values. */
static void widen_digits(struct fc_natural *a, int low, int high) {
    assert(low >= 0 && high <= FC_NATURAL_DIGITS);
    while (a->low > low)
        a->digits[--a->low] = 0;
    while (a->high < high)
        a->digits[a->high++] = 0;
}

static void make_zero(struct fc_natural *out, int digit) {
    out->low = out->high = digit;
    out->inexact = false;
}

void fc_natural_from_count(struct fc_natural *out, uint64_t number, int digit) {
    make_zero(out, digit);
    out->digits[out->high++] = (uint32_t)number;
    out->digits[out->high++] = (uint32_t)(number >> 32);
    drop_leading_zeros(out);
}

/* Writes sign * sum, and returns whether that is negative, which leaves `out` of no use. */
static bool carry_into(struct fc_natural *out, const struct fc_exact *sum,
                       struct fc_digit_range range, int sign) {
    make_zero(out, range.low);
    int64_t carry = 0;
    for (int k = range.low; k < range.high || carry > 0 || carry < -1; k++) {
        carry += k < range.high ? sign * sum->digits[k] : 0;
        out->digits[out->high++] = (uint32_t)carry;
        carry >>= 32;
    }
    drop_leading_zeros(out);
    return carry < 0;
}

bool fc_natural_from_exact(struct fc_natural *out, const struct fc_exact *sum) {
    struct fc_digit_range range = fc_exact_range(sum);
    bool negative = carry_into(out, sum, range, 1);
    if (negative)
        carry_into(out, sum, range, -1);
    return negative;
}

void fc_natural_multiply(struct fc_natural *out, const struct fc_natural *a,
                         const struct fc_natural *b) {
    make_zero(out, a->low + b->low);
    widen_digits(out, a->low + b->low, a->high + b->high);
    for (int i = a->low; i < a->high; i++) {
        uint64_t carry = 0;
        for (int j = b->low; j < b->high; j++) {
            carry += (uint64_t)a->digits[i] * b->digits[j] + out->digits[i + j];
            out->digits[i + j] = (uint32_t)carry;
            carry >>= 32;
        }
        out->digits[i + b->high] = (uint32_t)carry;
    }
    drop_leading_zeros(out);
}

void fc_natural_add(struct fc_natural *a, const struct fc_natural *b) {
    widen_digits(a, b->low, (a->high > b->high ? a->high : b->high) + 1);
    uint64_t carry = 0;
    for (int k = a->low; k < a->high; k++) {
        carry += (uint64_t)a->digits[k] + digit_at(b, k);
        a->digits[k] = (uint32_t)carry;
        carry >>= 32;
    }
    drop_leading_zeros(a);
}

bool fc_natural_subtract(struct fc_natural *a, const struct fc_natural *b) {
    widen_digits(a, b->low, b->high);
    int64_t carry = 0;
    for (int k = a->low; k < a->high; k++) {
        carry += (int64_t)a->digits[k] - digit_at(b, k);
        a->digits[k] = (uint32_t)carry;
        carry >>= 32;
    }
    drop_leading_zeros(a);
    return carry == 0;
}

/* Once a fraction has been dropped, no lower digit can be known. */
void fc_natural_divide(struct fc_natural *a, uint64_t divisor) {
    if (!a->inexact)
        widen_digits(a, a->high > DIVIDED_DIGITS ? a->high - DIVIDED_DIGITS : 0, a->high);
    unsigned __int128 rest = 0;
    for (int k = a->high - 1; k >= a->low; k--) {
        rest = rest << 32 | a->digits[k];
        a->digits[k] = (uint32_t)(rest / divisor);
        rest -= (unsigned __int128)a->digits[k] * divisor;
    }
    a->inexact |= rest != 0;
    drop_leading_zeros(a);
}

int fc_natural_length(const struct fc_natural *a) {
    return a->high > a->low ? 32 * a->high - __builtin_clz(a->digits[a->high - 1]) : 0;
}

/* The 64 bits from this position up. It may be negative. */
static uint64_t bits_from(const struct fc_natural *a, int position) {
    int lowest = position >> 5;
    unsigned __int128 three = 0;
    for (int k = lowest + 2; k >= lowest; k--)
        three = three << 32 | digit_at(a, k);
    return (uint64_t)(three >> (position & 31));
}

static bool anything_below(const struct fc_natural *a, int position) {
    int partial = position >> 5;
    for (int k = a->low; k < partial && k < a->high; k++)
        if (a->digits[k])
            return true;
    return a->inexact || digit_at(a, partial) % (1U << (position & 31));
}

double fc_natural_round(const struct fc_natural *a, int exponent) {
    int last = fc_natural_length(a) - DBL_MANT_DIG;
    if (last + exponent < LOWEST_DOUBLE_BIT)
        last = LOWEST_DOUBLE_BIT - exponent;

    uint64_t with_half = bits_from(a, last - 1), kept = with_half / 2;
    if (with_half % 2 && (kept % 2 || anything_below(a, last - 1)))
        kept++;
    return ldexp((double)kept, last + exponent);
}

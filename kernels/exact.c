#include "kernels/exact.h"

#include "kernels/natural.h"

/* A term adds under 2^32 to a digit, so digits stay under 2^61 and a merge cannot overflow. */
#define TERMS_BETWEEN_CARRIES (1U << 28)

/* Nearly all digits are zero, and so many are passed over at a time. */
#define RANGE_STEP 8
_Static_assert(FC_EXACT_DIGITS % RANGE_STEP == 0, "the steps cover the digits");

struct scaled {
    int64_t integer;
    int exponent;
};

static struct scaled decompose_double(double x) {
    uint64_t bits = fc_bits(x);
    int field = (int)(bits >> 52 & 0x7ff);
    int64_t integer = (int64_t)(bits & 0xfffffffffffff) | (field ? INT64_C(1) << 52 : 0);
    return (struct scaled){bits >> 63 ? -integer : integer, (field ? field : 1) - 1075};
}

void fc_exact_add_scaled(struct fc_exact *sum, int64_t integer, int exponent) {
    unsigned position = (unsigned)(exponent - FC_EXACT_LOWEST_BIT);
    __int128 shifted = (__int128)integer * (INT64_C(1) << position % 32);
    int64_t *digits = &sum->digits[position / 32];
    digits[0] += (uint32_t)shifted;
    digits[1] += (uint32_t)(shifted >> 32);
    digits[2] += (int64_t)(shifted >> 64);
    if (++sum->terms_since_carry >= TERMS_BETWEEN_CARRIES)
        fc_exact_carry(sum);
}

void fc_exact_add(struct fc_exact *sum, double x) {
    struct scaled term = decompose_double(x);
    fc_exact_add_scaled(sum, term.integer, term.exponent);
}

void fc_exact_add_product(struct fc_exact *sum, double x, double y) {
    struct scaled a = decompose_double(x), b = decompose_double(y);
    __int128 product = (__int128)a.integer * b.integer;
    fc_exact_add_scaled(sum, (int64_t)product & INT64_MAX, a.exponent + b.exponent);
    fc_exact_add_scaled(sum, (int64_t)(product >> 63), a.exponent + b.exponent + 63);
}

void fc_exact_merge(struct fc_exact *sum, const struct fc_exact *other) {
    for (int k = 0; k < FC_EXACT_DIGITS; k++)
        sum->digits[k] += other->digits[k];
    fc_exact_carry(sum);
}

static bool are_zero(const int64_t digits[RANGE_STEP]) {
    return !((digits[0] | digits[1]) | (digits[2] | digits[3]) | (digits[4] | digits[5]) |
             (digits[6] | digits[7]));
}

struct fc_digit_range fc_exact_range(const struct fc_exact *sum) {
    struct fc_digit_range range = {0, FC_EXACT_DIGITS};
    while (range.high > 0 && are_zero(&sum->digits[range.high - RANGE_STEP]))
        range.high -= RANGE_STEP;
    if (!range.high)
        return range;
    while (are_zero(&sum->digits[range.low]))
        range.low += RANGE_STEP;
    while (!sum->digits[range.high - 1])
        range.high--;
    while (!sum->digits[range.low])
        range.low++;
    return range;
}

void fc_exact_carry(struct fc_exact *sum) {
    struct fc_digit_range range = fc_exact_range(sum);
    int64_t carry = 0;
    for (int k = range.low; k < FC_EXACT_DIGITS && (k < range.high || carry); k++) {
        int64_t digit = sum->digits[k] + carry;
        sum->digits[k] = (int32_t)(uint32_t)digit;
        carry = (digit - sum->digits[k]) >> 32;
    }
    sum->terms_since_carry = 0;
}

double fc_exact_round(const struct fc_exact *sum) {
    struct fc_natural magnitude;
    bool negative = fc_natural_from_exact(&magnitude, sum);
    double rounded = fc_natural_round(&magnitude, FC_EXACT_LOWEST_BIT);
    return negative ? -rounded : rounded;
}

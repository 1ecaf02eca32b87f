#include "tests/math/cases.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "kernels/base.h"

typedef struct {
    const char *name;
    double low, high, single_low, single_high;
} span;

/* Where a function's results run through the whole range of the type. */
static const span spans[] = {
    {"exp", -746, 710, -105, 89},   {"exp2", -1076, 1025, -151, 129},
    {"expm1", -41, 710, -21, 89},   {"sinh", -712, 712, -91, 91},
    {"cosh", -712, 712, -91, 91},   {"tanh", -21, 21, -11, 11},
    {"erf", -7, 7, -5, 5},          {"erfc", -7, 28, -5, 11},
    {"asin", -1, 1, -1, 1},         {"acos", -1, 1, -1, 1},
    {"atanh", -1, 1, -1, 1},        {"lgamma", -30, 30, -30, 30},
    {"tgamma", -185, 172, -43, 36}, {"pow", 0, 4, 0, 4},
    {"normcdf", -39, 9, -15, 6},    {"normcdfinv", 0, 1, 0, 1},
    {"erfinv", -1, 1, -1, 1},       {NULL, -100, 100, -100, 100},
};

/* Each is used with both signs. */
static const double specials[] = {
    0,
    INFINITY,
    NAN,
    1,
    2,
    3,
    0.5,
    1.5,
    2.5,
    10,
    DBL_TRUE_MIN,
    DBL_MIN,
    DBL_MAX,
    FLT_TRUE_MIN,
    FLT_MIN,
    FLT_MAX,
    0x1.fffffffffffffp-2,
    0x1.fffffep-2,
    0x1.0000000000001p0,
    0x1.fffffffffffffp-1,
    0x1.000002p0,
    0x1.fffffep-1,
    0x1p23 + 1,
    0x1p52 + 1,
    0x1p63,
    /* The last arguments before exp and sinh overflow, and before exp reaches 0. */
    0x1.62e42fefa39efp9,
    0x1.633ce8fb9f87dp9,
    0x1.74910d52d3051p9,
    0x1.62e42ep6,
    0x1.65a9f8p6,
    /* Very close to multiples of pi / 2. */
    M_PI_2,
    6381956970095103 * 0x1p797,
    16367173 * 0x1p72,
};

static uint64_t next(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

static int integer(uint64_t *state, int low, int high) {
    return low + (int)(next(state) % (uint64_t)(high - low + 1));
}

static double uniform(uint64_t *state, double low, double high) {
    return low + (high - low) * ((double)(next(state) >> 11) * 0x1p-53);
}

static double any_size(uint64_t *state, int least, int greatest) {
    double fraction = fc_from_bits((next(state) & 0x800fffffffffffffU) | fc_bits(1));
    return ldexp(fraction, integer(state, least, greatest));
}

static double random_argument(uint64_t *state, const span *range, bool single) {
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    switch (integer(state, 0, 7)) {
    case 0:
        return single ? any_size(state, -149, 127) : any_size(state, -1074, 1023);
    case 1:
        return any_size(state, -digits - 4, digits + 4);
    case 2:
        return any_size(state, -3, 2);
    case 3: { /* zeros, poles and the ends of ranges */
        double half = integer(state, -8, 8) / 2.0;
        return half + any_size(state, -digits, -2);
    }
    case 4:
        return rint(any_size(state, 0, digits - 8)) * M_PI_2;
    case 5:
        return integer(state, -4400, 4400) / 4.0;
    default:
        return single ? uniform(state, range->single_low, range->single_high)
                      : uniform(state, range->low, range->high);
    }
}

/* An exponent that takes x anywhere in the type's range, where errors in log x count most. */
static double telling_exponent(uint64_t *state, double x, bool single) {
    int power;
    double rough_log2 = 2 * frexp(fabs(x), &power) - 2;
    double limit = single ? 150 : 1075;
    return uniform(state, -limit, limit) / (rough_log2 + power);
}

static void set_case(math_cases *cases, size_t i, double x, double y) {
    /* Volatile, because gcc 12's vectoriser can drop a round trip through float. */
    volatile float narrow[] = {(float)x, (float)y};
    cases->x[i] = cases->single ? narrow[0] : x;
    cases->y[i] = cases->single ? narrow[1] : y;
}

static double signed_special(size_t i) {
    return i % 2 ? -specials[i / 2] : specials[i / 2];
}

void cases_fill(math_cases *cases, const char *name, bool single, uint64_t batch) {
    const span *range = spans;
    while (range->name && strcmp(range->name, name) != 0)
        range++;
    bool is_pow = strcmp(name, "pow") == 0;
    size_t special_count = batch == 0 ? 2 * (sizeof specials / sizeof *specials) : 0;
    uint64_t state = batch;
    size_t i = 0;
    cases->single = single;
    for (; i < special_count * special_count; i++)
        set_case(cases, i, signed_special(i / special_count), signed_special(i % special_count));
    for (; i < CASE_COUNT; i++) {
        double x = random_argument(&state, range, single);
        double y = is_pow && i % 2 ? telling_exponent(&state, x, single)
                                   : random_argument(&state, range, single);
        set_case(cases, i, x, y);
    }
}

void cases_run(const math_cases *cases, const math_loop *loop, double *results) {
    static float x[CASE_COUNT], y[CASE_COUNT], out[CASE_COUNT];
    if (!cases->single) {
        loop->doubles(results, cases->x, cases->y, CASE_COUNT);
        return;
    }
    for (size_t i = 0; i < CASE_COUNT; i++) {
        x[i] = (float)cases->x[i];
        y[i] = (float)cases->y[i];
    }
    loop->floats(out, x, y, CASE_COUNT);
    for (size_t i = 0; i < CASE_COUNT; i++)
        results[i] = out[i];
}

const math_loop *loop_named(const char *name) {
    for (const math_loop *loop = loops_scalar; loop->name; loop++)
        if (strcmp(loop->name, name) == 0)
            return loop;
    return NULL;
}

uint64_t result_bits(double x) {
    return isnan(x) ? UINT64_MAX : fc_bits(x);
}

size_t cases_compare(const math_cases *cases, const char *name, const double *got,
                     const double *want) {
    size_t wrong = 0;
    for (size_t i = 0; i < CASE_COUNT; i++)
        if (result_bits(got[i]) != result_bits(want[i]) && wrong++ < 3)
            fprintf(stderr, "%s%s(%a, %a) is %a, not %a\n", name, cases->single ? "f" : "",
                    cases->x[i], cases->y[i], got[i], want[i]);
    return wrong;
}

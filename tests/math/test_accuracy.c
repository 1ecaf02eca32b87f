/* Errors against MPFR. `test_accuracy BATCHES [NAME]` measures over more arguments. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/base.h"
#include "tests/math/cases.h"

#include <cmocka.h>
#include <mpfr.h>

typedef struct {
    const char *name;
    double bound; /* in ulps, for both types, as in docs/reference/math.md */
    int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
} reference;

static int true_lgamma(mpfr_ptr out, mpfr_srcptr x, mpfr_rnd_t rounding) {
    int sign;
    return mpfr_lgamma(out, &sign, x, rounding);
}

/* MPFR lacks the next three. They are made from its erf and erfc, with bits to spare. */
#define SPARE_BITS 100

static int true_normcdf(mpfr_ptr out, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(value, SPARE_BITS);
    mpfr_sqrt_ui(value, 2, rounding);
    mpfr_div(value, x, value, rounding);
    mpfr_neg(value, value, rounding);
    mpfr_erfc(value, value, rounding);
    return mpfr_div_2ui(out, value, 1, rounding);
}

/* Sets y so that erf(y), or erfc(y), is `wanted`. The search is in doubles and by the C library,
 * and then one step of Newton's doubles the good bits. */
static void invert_error_function(mpfr_ptr y, double wanted, bool complement) {
    uint64_t low = 0, high = fc_bits(28);
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        long double at = fc_from_bits(middle);
        if (complement ? erfcl(at) > wanted : erfl(at) < wanted)
            low = middle;
        else
            high = middle;
    }
    long double near = fc_from_bits(low);
    long double slope = M_2_SQRTPI * expl(-near * near);
    MPFR_DECL_INIT(miss, SPARE_BITS);
    MPFR_DECL_INIT(divisor, SPARE_BITS);
    mpfr_set_ld(y, near, MPFR_RNDN);
    mpfr_set_ld(divisor, complement ? -slope : slope, MPFR_RNDN);
    (complement ? mpfr_erfc : mpfr_erf)(miss, y, MPFR_RNDN);
    mpfr_sub_d(miss, miss, wanted, MPFR_RNDN);
    mpfr_div(miss, miss, divisor, MPFR_RNDN);
    mpfr_sub(y, y, miss, MPFR_RNDN);
}

/* erfinv(x), given rest = 1 - |x|. Whichever of the two is smaller has to be exact. */
static void set_erfinv(mpfr_ptr y, double x, double rest) {
    if (!(rest >= 0))
        mpfr_set_nan(y);
    else if (rest == 0)
        mpfr_set_inf(y, 1);
    else
        invert_error_function(y, fmin(fabs(x), rest), rest < fabs(x));
    mpfr_setsign(y, y, signbit(x), MPFR_RNDN);
}

static int true_erfinv(mpfr_ptr out, mpfr_srcptr argument, mpfr_rnd_t rounding) {
    double x = mpfr_get_d(argument, rounding);
    set_erfinv(out, x, 1 - fabs(x));
    return 0;
}

static int true_normcdfinv(mpfr_ptr out, mpfr_srcptr argument, mpfr_rnd_t rounding) {
    double p = mpfr_get_d(argument, rounding);
    MPFR_DECL_INIT(root_two, SPARE_BITS);
    mpfr_sqrt_ui(root_two, 2, rounding);
    set_erfinv(out, 2 * p - 1, 2 * fmin(p, 1 - p));
    return mpfr_mul(out, out, root_two, rounding);
}

static reference references[] = {
    {"exp", 1, mpfr_exp, NULL},         {"exp2", 1, mpfr_exp2, NULL},
    {"expm1", 1, mpfr_expm1, NULL},     {"log", 1, mpfr_log, NULL},
    {"log2", 1, mpfr_log2, NULL},       {"log10", 1, mpfr_log10, NULL},
    {"log1p", 1, mpfr_log1p, NULL},     {"pow", 1, NULL, mpfr_pow},
    {"sqrt", 0.5, mpfr_sqrt, NULL},     {"cbrt", 1, mpfr_cbrt, NULL},
    {"hypot", 1, NULL, mpfr_hypot},     {"sin", 1, mpfr_sin, NULL},
    {"cos", 1, mpfr_cos, NULL},         {"tan", 1, mpfr_tan, NULL},
    {"asin", 1, mpfr_asin, NULL},       {"acos", 1, mpfr_acos, NULL},
    {"atan", 1, mpfr_atan, NULL},       {"atan2", 1, NULL, mpfr_atan2},
    {"sinh", 1, mpfr_sinh, NULL},       {"cosh", 1, mpfr_cosh, NULL},
    {"tanh", 1, mpfr_tanh, NULL},       {"asinh", 1, mpfr_asinh, NULL},
    {"acosh", 1, mpfr_acosh, NULL},     {"atanh", 1, mpfr_atanh, NULL},
    {"erf", 1.5, mpfr_erf, NULL},       {"erfc", 3, mpfr_erfc, NULL},
    {"lgamma", 1, true_lgamma, NULL},   {"tgamma", 1, mpfr_gamma, NULL},
    {"normcdf", 3, true_normcdf, NULL}, {"normcdfinv", 4, true_normcdfinv, NULL},
    {"erfinv", 4, true_erfinv, NULL},
};
enum {
    REFERENCE_COUNT = sizeof references / sizeof *references
};

static uint64_t batches = 1;

static double evaluate(mpfr_ptr truth, const reference *function, double x, double y, bool single) {
    MPFR_DECL_INIT(first, 53);
    MPFR_DECL_INIT(second, 53);
    mpfr_set_d(first, x, MPFR_RNDN);
    mpfr_set_d(second, y, MPFR_RNDN);
    if (function->unary)
        function->unary(truth, first, MPFR_RNDN);
    else
        function->binary(truth, first, second, MPFR_RNDN);
    return single ? mpfr_get_flt(truth, MPFR_RNDN) : mpfr_get_d(truth, MPFR_RNDN);
}

static bool is_special(double x) {
    return x == 0 || !isfinite(x);
}

/* Infinite if a sign, a special value or an exact zero is wrong. */
static double error_in_ulps(const reference *function, double x, double y, double got,
                            bool single) {
    MPFR_DECL_INIT(truth, 80);
    double nearest = evaluate(truth, function, x, y, single);
    if (is_special(x) || (function->binary && is_special(y)) || !isfinite(nearest) ||
        mpfr_zero_p(truth))
        return result_bits(got) == result_bits(nearest) ? 0 : INFINITY;
    if (isnan(got) || !signbit(got) != !signbit(nearest))
        return INFINITY;
    long place = mpfr_get_exp(truth) - (single ? 24 : 53);
    long least = single ? -149 : -1074;
    if (function->unary == true_lgamma && x < -2 && !single)
        least = -53; /* near these zeros only the absolute error is small */
    mpfr_sub_d(truth, truth, got, MPFR_RNDN);
    mpfr_div_2si(truth, truth, place > least ? place : least, MPFR_RNDN);
    return fabs(mpfr_get_d(truth, MPFR_RNDN));
}

static double worst_error(const reference *function, bool single) {
    static math_cases cases;
    static double results[CASE_COUNT];
    double worst = 0, worst_x = 0, worst_y = 0;
    for (uint64_t batch = 0; batch < batches; batch++) {
        cases_fill(&cases, function->name, single, batch);
        cases_run(&cases, loop_named(function->name), results);
        for (size_t i = 0; i < CASE_COUNT; i++) {
            if (function->unary && i > 0 && result_bits(cases.x[i]) == result_bits(cases.x[i - 1]))
                continue;
            double error = error_in_ulps(function, cases.x[i], cases.y[i], results[i], single);
            if (error > worst) {
                worst = error;
                worst_x = cases.x[i];
                worst_y = function->binary ? cases.y[i] : 0;
            }
        }
    }
    printf("%s%s: %.3f ulp at %a, %a\n", function->name, single ? "f" : "", worst, worst_x,
           worst_y);
    return worst;
}

static void error_is_within_its_bound(void **state) {
    const reference *function = *state;
    double in_double = worst_error(function, false);
    double in_float = worst_error(function, true);
    assert_true(in_double <= function->bound);
    assert_true(in_float <= function->bound);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[REFERENCE_COUNT];
    for (size_t i = 0; i < REFERENCE_COUNT; i++)
        tests[i] = (struct CMUnitTest){.name = references[i].name,
                                       .test_func = error_is_within_its_bound,
                                       .initial_state = &references[i]};
    if (argc > 1)
        batches = strtoull(argv[1], NULL, 10);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

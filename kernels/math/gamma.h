/* The gamma function, by way of its logarithm as a pair. The float forms round the double ones. */
#ifndef FC_KERNELS_MATH_GAMMA_H
#define FC_KERNELS_MATH_GAMMA_H

#include "kernels/math/generic.h"

/* log |gamma(x)|, and the sign of gamma(x) as 1 or -1. */
typedef struct {
    fc_pair log;
    double sign;
} fc_gamma_parts;

FC_INLINE fc_pair fc_log_of_size(fc_pair x) {
    fc_pair result = fc_log_precise(fc_fabs(x.hi));
    return fc_pair_of(result.hi, result.lo + x.lo / x.hi);
}

/* log gamma(2 + t), for |t| <= 1/2. It starts (1 - Euler's constant) t + (zeta(2) - 1) t^2 / 2. */
FC_INLINE fc_pair fc_lgamma_near_two(double t) {
    double tail =
        fc_poly13(t, -0x1.13e001a557609p-4, 0x1.51322ac7d848ep-6, -0x1.e404fc218de3p-8,
                  0x1.7add6eadb4304p-9, -0x1.38ac5c2d36aa7p-10, 0x1.0b36af8816c33p-11,
                  -0x1.d3fd4b701ae1ap-13, 0x1.a127af8f4f453p-14, -0x1.78de997a54dbcp-15,
                  0x1.580e1b369d478p-16, -0x1.3cb3da867a4fp-17, 0x1.258d8c38a8093p-18,
                  fc_poly6(t, -0x1.1275673b47642p-19, 0x1.0138fc3fddf11p-20, -0x1.ce2e49ec5dfc7p-22,
                           0x1.b270b64f41d5p-23, -0x1.1fe4f4565e6b1p-23, 0x1.14bd055758a37p-24));
    fc_pair first = {0x1.b0ee6072093cep-2, 0x1.6cb90701fbfabp-58};
    fc_pair second = fc_ordered_sum(0x1.4a34cc4a60fa6p-2, fc_fma(t, tail, 0x1.1873d8912200cp-56));
    return fc_pair_times(fc_pair_horner(fc_pair_of(t, 0), first, second), t);
}

/* For |x| < 10: steps to 2 + t by gamma(x + 1) = x gamma(x). Every factor is exact as a pair. */
FC_INLINE fc_gamma_parts fc_gamma_by_steps(double x) {
    int whole = (int)fc_rint(x);
    double t = x - whole;
    fc_pair product = {1, 0};
    for (int i = whole < 2 ? whole : 2; i < (whole < 2 ? 2 : whole); i++)
        product = fc_pair_multiply(product, fc_ordered_sum(i, t));
    fc_pair steps = fc_pair_scale(fc_log_of_size(product), whole < 2 ? -1 : 1);
    fc_gamma_parts parts = {fc_pair_add(fc_lgamma_near_two(t), steps), fc_flip(1, product.hi)};
    return parts;
}

/* What Stirling's series adds to its leading terms, for x >= 10. It is near 1 / (12 x). */
FC_INLINE double fc_stirling_tail(double x) {
    double inverse = 1 / x;
    double z = inverse * inverse;
    double tail = fc_poly7(z, 0x1.5555555555555p-4, -0x1.6c16c16c0f594p-9, 0x1.a01a01417a42ap-11,
                           -0x1.3812fe57bdf1dp-11, 0x1.b8f8183a80325p-11, -0x1.e72a348d2115fp-10,
                           0x1.09364cde66e64p-8);
    return inverse * tail;
}

/* Stirling's series for x >= 10, as (x - 1/2) (log x - 1) + (log(2 pi) - 1) / 2 + a tail. */
FC_INLINE fc_pair fc_lgamma_large(double x) {
    fc_pair constant = {0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56};
    fc_pair leading =
        fc_pair_multiply(fc_ordered_sum(x, -0.5), fc_pair_plus(fc_log_precise(x), -1));
    return fc_pair_add(leading, fc_pair_plus(constant, fc_stirling_tail(x)));
}

/* From log gamma(-x), by gamma(x) gamma(-x) = -pi / (x sin(pi x)). */
FC_INLINE fc_gamma_parts fc_gamma_reflect(double x, fc_pair of_opposite) {
    fc_pair pi = {2 * FC_HALF_PI, 2 * FC_HALF_PI_LO};
    double whole = fc_rint(x);
    double t = fc_fabs(x - whole);
    fc_pair sine = t < 0.25 ? fc_sin_reduced(fc_pair_times(pi, t))
                            : fc_cos_reduced(fc_pair_times(pi, 0.5 - t));
    fc_pair factor = fc_pair_divide(fc_pair_times(fc_pair_normalise(sine), x), pi);
    double sign = fc_flip(fc_rint(0.5 * whole) == 0.5 * whole ? 1 : -1, x - whole);
    fc_gamma_parts parts = {fc_pair_scale(fc_pair_add(of_opposite, fc_log_of_size(factor)), -1),
                            sign};
    return parts;
}

/* For a finite x that is not a pole. */
FC_INLINE fc_gamma_parts fc_gamma_split(double x) {
    if (fc_fabs(x) < 10)
        return fc_gamma_by_steps(x);
    fc_gamma_parts parts = {fc_lgamma_large(fc_fabs(x)), 1};
    return x > 0 ? parts : fc_gamma_reflect(x, parts.log);
}

FC_INLINE bool fc_is_gamma_pole(double x) {
    return x <= 0 && fc_rint(x) == x;
}

FC_INLINE double fc_lgamma(double x) {
    if (fc_is_gamma_pole(x))
        return FC_INFINITY;
    if (!fc_isfinite(x))
        return x;
    fc_pair result = fc_gamma_split(x).log;
    return fc_isfinite(result.hi) ? fc_pair_value(result) : FC_INFINITY;
}

FC_INLINE double fc_tgamma(double x) {
    if (fc_is_gamma_pole(x))
        return x == 0 ? fc_flip(FC_INFINITY, x) : FC_NAN;
    if (!(x < 172))
        return x + FC_INFINITY;
    fc_gamma_parts parts = fc_gamma_split(x);
    return parts.sign * fc_exp_of_pair(fc_pair_normalise(parts.log));
}

FC_INLINE float fc_lgammaf(float x) {
    return (float)fc_lgamma(x);
}

FC_INLINE float fc_tgammaf(float x) {
    return (float)fc_tgamma(x);
}

#endif

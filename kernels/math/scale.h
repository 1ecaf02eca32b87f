/* Exact work on exponents, and the remainders built on it. A double holds every float, so the float
 * forms round once at most. */
#ifndef FC_KERNELS_MATH_SCALE_H
#define FC_KERNELS_MATH_SCALE_H

#include "kernels/math/generic.h"

FC_INLINE double fc_frexp(double x, int *exponent) {
    *exponent = 0;
    if (x == 0 || !fc_isfinite(x))
        return x;
    bool subnormal = fc_fabs(x) < 0x1p-1022;
    uint64_t bits = fc_bits(subnormal ? x * 0x1p54 : x);
    *exponent = (int)(bits >> 52 & 0x7ff) - (subnormal ? 1022 + 54 : 1022);
    return fc_from_bits((bits & 0x800fffffffffffffU) | fc_bits(0.5));
}

FC_INLINE double fc_ldexp(double x, int power) {
    int exponent;
    double fraction = fc_frexp(x, &exponent);
    return fc_exp_scale(fraction, fc_clamp((double)exponent + power, -1100, 1100) + FC_EXP_SHIFT);
}

FC_INLINE double fc_scalbn(double x, int power) {
    return fc_ldexp(x, power);
}

/* One step of long division, for a quotient below 2^53. Rounding can only make it one too large. */
FC_INLINE double fc_fmod_step(double rest, double divisor) {
    rest = fc_fma(-fc_trunc(rest / divisor), divisor, rest);
    return rest < 0 ? rest + divisor : rest;
}

FC_INLINE double fc_fmod(double x, double y) {
    double rest = fc_fabs(x);
    double divisor = fc_fabs(y);
    if (!fc_isfinite(x) || !(divisor > 0))
        return FC_NAN;
    while (rest >= divisor * 0x1p52) {
        int high;
        int low;
        fc_frexp(rest, &high);
        rest = fc_fmod_step(rest, fc_ldexp(fc_frexp(divisor, &low), high - 51));
    }
    return fc_flip(rest < divisor ? rest : fc_fmod_step(rest, divisor), x);
}

FC_INLINE double fc_remainder(double x, double y) {
    double divisor = fc_fabs(y);
    double rest = fc_fmod(fc_fabs(x), 2 * divisor);
    bool odd = rest >= divisor;
    rest = odd ? rest - divisor : rest;
    bool round_up = odd ? 2 * rest >= divisor : 2 * rest > divisor;
    return fc_flip(round_up ? rest - divisor : rest, x);
}

FC_INLINE float fc_frexpf(float x, int *exponent) {
    return (float)fc_frexp(x, exponent);
}

FC_INLINE float fc_ldexpf(float x, int power) {
    return (float)fc_exp_scale(x, fc_clamp(power, -300, 300) + FC_EXP_SHIFT);
}

FC_INLINE float fc_scalbnf(float x, int power) {
    return fc_ldexpf(x, power);
}

FC_INLINE float fc_fmodf(float x, float y) {
    return (float)fc_fmod(x, y);
}

FC_INLINE float fc_remainderf(float x, float y) {
    return (float)fc_remainder(x, y);
}

#endif

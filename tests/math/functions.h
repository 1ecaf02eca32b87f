/* Every function of kernels/math as X(name, double form, float form), two expressions in x and y.
 * Both the C compiler and NVRTC read this. */
#ifndef FC_TESTS_MATH_FUNCTIONS_H
#define FC_TESTS_MATH_FUNCTIONS_H

#include "kernels/math/math.h"

/* Any number as a power for ldexp, from the least int to the greatest. */
FC_INLINE int as_power(double y) {
    return (int)fc_lrint(fc_clamp(y, -0x1p31, 0x1p31 - 1));
}

/* Defines name_result, which returns what fc_name returns, and name_stored, what it stores. */
#define SPLIT_RESULTS(name, real, stored)                                                          \
    FC_INLINE real name##_result(real x) {                                                         \
        stored out;                                                                                \
        return fc_##name(x, &out);                                                                 \
    }                                                                                              \
    FC_INLINE real name##_stored(real x) {                                                         \
        stored out;                                                                                \
        fc_##name(x, &out);                                                                        \
        return (real)out;                                                                          \
    }
SPLIT_RESULTS(frexp, double, int)
SPLIT_RESULTS(frexpf, float, int)
SPLIT_RESULTS(modf, double, double)
SPLIT_RESULTS(modff, float, float)

#define UNARY(X, name) X(name, fc_##name(x), fc_##name##f(x))
#define BINARY(X, name) X(name, fc_##name(x, y), fc_##name##f(x, y))

// clang-format off
#define MATH_FUNCTIONS(X)                                                                          \
    UNARY(X, exp) UNARY(X, exp2) UNARY(X, expm1)                                                   \
    UNARY(X, log) UNARY(X, log2) UNARY(X, log10) UNARY(X, log1p)                                   \
    BINARY(X, pow) UNARY(X, sqrt) UNARY(X, cbrt) BINARY(X, hypot)                                  \
    UNARY(X, sin) UNARY(X, cos) UNARY(X, tan)                                                      \
    X(sin_near, fc_sin_near(fc_clamp(x, -FC_ANGLE_NEAR, FC_ANGLE_NEAR)),                           \
      fc_sin_nearf(fc_clampf(x, -FC_ANGLE_NEARF, FC_ANGLE_NEARF)))                                 \
    UNARY(X, asin) UNARY(X, acos) UNARY(X, atan) BINARY(X, atan2)                                  \
    UNARY(X, sinh) UNARY(X, cosh) UNARY(X, tanh) UNARY(X, asinh) UNARY(X, acosh) UNARY(X, atanh)   \
    UNARY(X, erf) UNARY(X, erfc) UNARY(X, lgamma) UNARY(X, tgamma)                                 \
    UNARY(X, normcdf) UNARY(X, normcdfinv) UNARY(X, erfinv)                                        \
    X(fma, fc_fma(x, y, -x), fc_fmaf(x, y, -x))                                                    \
    UNARY(X, fabs) UNARY(X, floor) UNARY(X, ceil) UNARY(X, trunc) UNARY(X, round)                  \
    UNARY(X, rint) UNARY(X, nearbyint)                                                             \
    UNARY(X, lround) UNARY(X, llround) UNARY(X, lrint) UNARY(X, llrint)                            \
    BINARY(X, fmin) BINARY(X, fmax) BINARY(X, fdim) BINARY(X, fmod) BINARY(X, remainder)           \
    BINARY(X, copysign) BINARY(X, nextafter)                                                       \
    X(ldexp, fc_ldexp(x, as_power(y)), fc_ldexpf(x, as_power(y)))                                  \
    X(scalbn, fc_scalbn(x, as_power(y)), fc_scalbnf(x, as_power(y)))                               \
    X(frexp, frexp_result(x), frexpf_result(x))                                                    \
    X(frexp_exponent, frexp_stored(x), frexpf_stored(x))                                           \
    X(modf, modf_result(x), modff_result(x))                                                       \
    X(modf_whole, modf_stored(x), modff_stored(x))                                                 \
    UNARY(X, isnan) UNARY(X, isinf) UNARY(X, isfinite) UNARY(X, signbit)
// clang-format on

#endif

/* C's names for Farcall's math. Each stands for one function with C's prototype, so C++ finds no
 * overload: sqrt of a float is a double, and abs of a double truncates, on every device. */
#ifndef FC_KERNELS_USER_FUNCTIONS_H
#define FC_KERNELS_USER_FUNCTIONS_H

#include "kernels/math/math.h"

FC_INLINE int fc_abs(int x) {
    return x < 0 ? -x : x;
}

FC_INLINE long fc_labs(long x) {
    return x < 0 ? -x : x;
}

FC_INLINE long long fc_llabs(long long x) {
    return x < 0 ? -x : x;
}

#ifndef __CUDACC_RTC__
#define memcpy __builtin_memcpy
#define memset __builtin_memset
#endif

#define abs fc_abs
#define labs fc_labs
#define llabs fc_llabs
#define isnan fc_isnan
#define isinf fc_isinf
#define isfinite fc_isfinite
#define signbit fc_signbit

/* Not in C. The prefix leaves the plain names to kernels that define them. */
#define farcall_normcdf fc_normcdf
#define farcall_normcdfinv fc_normcdfinv
#define farcall_erfinv fc_erfinv

#define exp fc_exp
#define expf fc_expf
#define exp2 fc_exp2
#define exp2f fc_exp2f
#define expm1 fc_expm1
#define expm1f fc_expm1f
#define log fc_log
#define logf fc_logf
#define log2 fc_log2
#define log2f fc_log2f
#define log10 fc_log10
#define log10f fc_log10f
#define log1p fc_log1p
#define log1pf fc_log1pf
#define pow fc_pow
#define powf fc_powf
#define sqrt fc_sqrt
#define sqrtf fc_sqrtf
#define cbrt fc_cbrt
#define cbrtf fc_cbrtf
#define hypot fc_hypot
#define hypotf fc_hypotf
#define sin fc_sin
#define sinf fc_sinf
#define cos fc_cos
#define cosf fc_cosf
#define tan fc_tan
#define tanf fc_tanf
#define asin fc_asin
#define asinf fc_asinf
#define acos fc_acos
#define acosf fc_acosf
#define atan fc_atan
#define atanf fc_atanf
#define atan2 fc_atan2
#define atan2f fc_atan2f
#define sinh fc_sinh
#define sinhf fc_sinhf
#define cosh fc_cosh
#define coshf fc_coshf
#define tanh fc_tanh
#define tanhf fc_tanhf
#define asinh fc_asinh
#define asinhf fc_asinhf
#define acosh fc_acosh
#define acoshf fc_acoshf
#define atanh fc_atanh
#define atanhf fc_atanhf
#define erf fc_erf
#define erff fc_erff
#define erfc fc_erfc
#define erfcf fc_erfcf
#define lgamma fc_lgamma
#define lgammaf fc_lgammaf
#define tgamma fc_tgamma
#define tgammaf fc_tgammaf
#define fma fc_fma
#define fmaf fc_fmaf
#define fabs fc_fabs
#define fabsf fc_fabsf
#define floor fc_floor
#define floorf fc_floorf
#define ceil fc_ceil
#define ceilf fc_ceilf
#define trunc fc_trunc
#define truncf fc_truncf
#define round fc_round
#define roundf fc_roundf
#define rint fc_rint
#define rintf fc_rintf
#define nearbyint fc_nearbyint
#define nearbyintf fc_nearbyintf
#define lround fc_lround
#define lroundf fc_lroundf
#define llround fc_llround
#define llroundf fc_llroundf
#define lrint fc_lrint
#define lrintf fc_lrintf
#define llrint fc_llrint
#define llrintf fc_llrintf
#define fmin fc_fmin
#define fminf fc_fminf
#define fmax fc_fmax
#define fmaxf fc_fmaxf
#define fdim fc_fdim
#define fdimf fc_fdimf
#define fmod fc_fmod
#define fmodf fc_fmodf
#define remainder fc_remainder
#define remainderf fc_remainderf
#define copysign fc_copysign
#define copysignf fc_copysignf
#define ldexp fc_ldexp
#define ldexpf fc_ldexpf
#define scalbn fc_scalbn
#define scalbnf fc_scalbnf
#define frexp fc_frexp
#define frexpf fc_frexpf
#define modf fc_modf
#define modff fc_modff
#define nextafter fc_nextafter
#define nextafterf fc_nextafterf

#endif

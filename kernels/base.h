/* What lets one header serve both a C compiler and NVRTC, which has no standard headers. */
#ifndef FC_KERNELS_BASE_H
#define FC_KERNELS_BASE_H

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#define FC_INLINE static __device__ __forceinline__
#else
#include <stdbool.h>
#include <stdint.h>
#define FC_INLINE static inline __attribute__((always_inline, unused))
#endif

/* Casts between a number and its bits, and the two operations beyond + - * / that all of the math
 * is built from. IEEE 754 fixes their results, so they agree on every device. */
#ifdef __CUDACC_RTC__
FC_INLINE uint64_t fc_bits(double x) {
    return (uint64_t)__double_as_longlong(x);
}
FC_INLINE double fc_from_bits(uint64_t bits) {
    return __longlong_as_double((long long)bits);
}
FC_INLINE uint32_t fc_bitsf(float x) {
    return __float_as_uint(x);
}
FC_INLINE float fc_from_bitsf(uint32_t bits) {
    return __uint_as_float(bits);
}
FC_INLINE double fc_fma(double a, double b, double c) {
    return __fma_rn(a, b, c);
}
FC_INLINE float fc_fmaf(float a, float b, float c) {
    return __fmaf_rn(a, b, c);
}
FC_INLINE double fc_sqrt(double x) {
    return __dsqrt_rn(x);
}
FC_INLINE float fc_sqrtf(float x) {
    return __fsqrt_rn(x);
}
#else
union fc_double_bits {
    double x;
    uint64_t bits;
};
union fc_float_bits {
    float x;
    uint32_t bits;
};
FC_INLINE uint64_t fc_bits(double x) {
    return (union fc_double_bits){.x = x}.bits;
}
FC_INLINE double fc_from_bits(uint64_t bits) {
    return (union fc_double_bits){.bits = bits}.x;
}
FC_INLINE uint32_t fc_bitsf(float x) {
    return (union fc_float_bits){.x = x}.bits;
}
FC_INLINE float fc_from_bitsf(uint32_t bits) {
    return (union fc_float_bits){.bits = bits}.x;
}
FC_INLINE double fc_fma(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}
FC_INLINE float fc_fmaf(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}
FC_INLINE double fc_sqrt(double x) {
    return __builtin_sqrt(x);
}
FC_INLINE float fc_sqrtf(float x) {
    return __builtin_sqrtf(x);
}
#endif

#endif

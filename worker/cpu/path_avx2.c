#include "worker/cpu/path.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define VECTOR_BYTES 32
#define CHAINS 2
#define INTRINSIC(name) _mm256_##name
#define INTEGERS __m256i
#include "worker/cpu/simd/x86.h"

FC_INLINE struct vec_pair multiply_wide(vec_u32 a, uint32_t factor) {
    __m256i factors = (__m256i)splat_u32(factor);
    __m256i even = _mm256_mul_epu32((__m256i)a, factors);
    __m256i odd = _mm256_mul_epu32(_mm256_shuffle_epi32((__m256i)a, 0xb1), factors);
    return (struct vec_pair){
        (vec_u32)_mm256_mullo_epi32((__m256i)a, factors),
        (vec_u32)_mm256_blend_epi32(_mm256_shuffle_epi32(even, 0xb1), odd, 0xaa)};
}

FC_INLINE vec_u32 xor3(vec_u32 a, vec_u32 b, vec_u32 c) {
    return a ^ b ^ c;
}

FC_INLINE void store_zipped_f32(float *out, vec_f32 a, vec_f32 b) {
    __m256 low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    _mm256_storeu_ps(out, _mm256_permute2f128_ps(low, high, 0x20));
    _mm256_storeu_ps(out + LANES32, _mm256_permute2f128_ps(low, high, 0x31));
}

FC_INLINE void store_zipped_f64(double *out, vec_f64 a, vec_f64 b) {
    __m256d low = _mm256_unpacklo_pd(a, b), high = _mm256_unpackhi_pd(a, b);
    _mm256_storeu_pd(out, _mm256_permute2f128_pd(low, high, 0x20));
    _mm256_storeu_pd(out + LANES64, _mm256_permute2f128_pd(low, high, 0x31));
}

/* AVX2 has neither conversion. Both halves convert exactly, so their sum rounds only once. */
FC_INLINE vec_f32 u32_to_f32(vec_u32 a) {
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps((__m256i)(a >> 16)), splat_f32(0x1p16F),
                           _mm256_cvtepi32_ps((__m256i)(a & 0xffff)));
}

FC_INLINE vec_f64 u53_to_f64(vec_u64 a) {
    vec_f64 high = (vec_f64)(a >> 32 | fc_bits(0x1p84)) - (0x1p84 + 0x1p52);
    return high + (vec_f64)_mm256_blend_epi32((__m256i)a, (__m256i)splat_f64(0x1p52), 0xaa);
}

FC_INLINE vec_f64 load_widened(const float *values) {
    return _mm256_cvtps_pd(_mm_loadu_ps(values));
}

#include "worker/cpu/simd/ranges.h"

const struct fc_path fc_path_avx2 = PATH_NAMED("avx2");

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif

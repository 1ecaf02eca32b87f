#include "worker/cpu/path.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,fma"))),    \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx512bw,fma,prefer-vector-width=512")
#endif

#define VECTOR_BYTES 64
#define CHAINS 4
#define INTRINSIC(name) _mm512_##name
#define INTEGERS __m512i
#include "worker/cpu/simd/x86.h"

FC_INLINE struct vec_pair multiply_wide(vec_u32 a, uint32_t factor) {
    __m512i factors = (__m512i)splat_u32(factor);
    __m512i even = _mm512_mul_epu32((__m512i)a, factors);
    __m512i odd = _mm512_mul_epu32(_mm512_shuffle_epi32((__m512i)a, _MM_PERM_CDAB), factors);
    return (struct vec_pair){(vec_u32)_mm512_mask_shuffle_epi32(even, 0xaaaa, odd, _MM_PERM_CDAB),
                             (vec_u32)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB)};
}

FC_INLINE vec_u32 xor3(vec_u32 a, vec_u32 b, vec_u32 c) {
    return (vec_u32)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)c, 0x96);
}

FC_INLINE void store_zipped_f32(float *out, vec_f32 a, vec_f32 b) {
    vec_u32 front = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    _mm512_storeu_ps(out, _mm512_permutex2var_ps(a, (__m512i)front, b));
    _mm512_storeu_ps(out + LANES32, _mm512_permutex2var_ps(a, (__m512i)(front + 8), b));
}

FC_INLINE void store_zipped_f64(double *out, vec_f64 a, vec_f64 b) {
    vec_u64 front = {0, 8, 1, 9, 2, 10, 3, 11};
    _mm512_storeu_pd(out, _mm512_permutex2var_pd(a, (__m512i)front, b));
    _mm512_storeu_pd(out + LANES64, _mm512_permutex2var_pd(a, (__m512i)(front + 4), b));
}

FC_INLINE vec_f32 u32_to_f32(vec_u32 a) {
    return _mm512_cvtepu32_ps((__m512i)a);
}

FC_INLINE vec_f64 u53_to_f64(vec_u64 a) {
    return _mm512_cvtepu64_pd((__m512i)a);
}

FC_INLINE vec_f64 load_widened(const float *values) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(values));
}

#include "worker/cpu/simd/ranges.h"

const struct fc_path fc_path_avx512 = PATH_NAMED("avx512");

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif

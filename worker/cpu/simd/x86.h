/* The operations of vectors.h that AVX2 and AVX-512 spell alike. The path defines INTRINSIC(name),
 * which puts its width's prefix before a name, and INTEGERS, its type for a vector of integers. */
#ifndef FC_WORKER_CPU_SIMD_X86_H
#define FC_WORKER_CPU_SIMD_X86_H

#include "worker/cpu/simd/vectors.h"

FC_INLINE struct vec_pair zip_fours(vec_u32 a, vec_u32 b) {
    return (struct vec_pair){(vec_u32)INTRINSIC(unpacklo_epi32)((INTEGERS)a, (INTEGERS)b),
                             (vec_u32)INTRINSIC(unpackhi_epi32)((INTEGERS)a, (INTEGERS)b)};
}

FC_INLINE vec_f32 add_exact_product_f32(vec_f32 a, vec_f32 b, vec_f32 c) {
    return INTRINSIC(fmadd_ps)(a, b, c);
}

FC_INLINE vec_f64 add_exact_product_f64(vec_f64 a, vec_f64 b, vec_f64 c) {
    return INTRINSIC(fmadd_pd)(a, b, c);
}

FC_INLINE vec_f64 fma_f64(vec_f64 a, vec_f64 b, vec_f64 c) {
    return INTRINSIC(fmadd_pd)(a, b, c);
}

FC_INLINE vec_u32 min_u32(vec_u32 a, vec_u32 b) {
    return (vec_u32)INTRINSIC(min_epu32)((INTEGERS)a, (INTEGERS)b);
}

FC_INLINE vec_u32 max_u32(vec_u32 a, vec_u32 b) {
    return (vec_u32)INTRINSIC(max_epu32)((INTEGERS)a, (INTEGERS)b);
}

FC_INLINE vec_f32 min_f32(vec_f32 a, vec_f32 b) {
    return INTRINSIC(min_ps)(a, b);
}

FC_INLINE vec_f32 max_f32(vec_f32 a, vec_f32 b) {
    return INTRINSIC(max_ps)(a, b);
}

FC_INLINE vec_f64 min_f64(vec_f64 a, vec_f64 b) {
    return INTRINSIC(min_pd)(a, b);
}

FC_INLINE vec_f64 max_f64(vec_f64 a, vec_f64 b) {
    return INTRINSIC(max_pd)(a, b);
}

#endif

/* Plain C, at the width that SSE2 and NEON share. */
#include "worker/cpu/path.h"

#define VECTOR_BYTES 16
#define CHAINS 2
#include "worker/cpu/simd/vectors.h"

FC_INLINE struct vec_pair multiply_wide(vec_u32 a, uint32_t factor) {
    uint32_t low[LANES32], high[LANES32];
    for (size_t lane = 0; lane < LANES32; lane++) {
        uint64_t product = (uint64_t)a[lane] * factor;
        low[lane] = (uint32_t)product;
        high[lane] = (uint32_t)(product >> 32);
    }
    return (struct vec_pair){load_vector(low), load_vector(high)};
}

FC_INLINE vec_u32 xor3(vec_u32 a, vec_u32 b, vec_u32 c) {
    return a ^ b ^ c;
}

FC_INLINE struct vec_pair zip_fours(vec_u32 a, vec_u32 b) {
    return (struct vec_pair){{a[0], b[0], a[1], b[1]}, {a[2], b[2], a[3], b[3]}};
}

FC_INLINE void store_zipped_f32(float *out, vec_f32 a, vec_f32 b) {
    for (size_t lane = 0; lane < LANES32; lane++) {
        out[2 * lane] = a[lane];
        out[2 * lane + 1] = b[lane];
    }
}

FC_INLINE void store_zipped_f64(double *out, vec_f64 a, vec_f64 b) {
    for (size_t lane = 0; lane < LANES64; lane++) {
        out[2 * lane] = a[lane];
        out[2 * lane + 1] = b[lane];
    }
}

FC_INLINE vec_f32 u32_to_f32(vec_u32 a) {
    return (vec_f32){(float)a[0], (float)a[1], (float)a[2], (float)a[3]};
}

FC_INLINE vec_f64 u53_to_f64(vec_u64 a) {
    return (vec_f64){(double)(int64_t)a[0], (double)(int64_t)a[1]};
}

FC_INLINE vec_f64 load_widened(const float *values) {
    return (vec_f64){values[0], values[1]};
}

/* Baseline x86-64 has no fused instruction, and would call the C library for one. */
FC_INLINE vec_f32 add_exact_product_f32(vec_f32 a, vec_f32 b, vec_f32 c) {
    return a * b + c;
}

FC_INLINE vec_f64 add_exact_product_f64(vec_f64 a, vec_f64 b, vec_f64 c) {
    return a * b + c;
}

FC_INLINE vec_f64 fma_f64(vec_f64 a, vec_f64 b, vec_f64 c) {
    return (vec_f64){fc_fma(a[0], b[0], c[0]), fc_fma(a[1], b[1], c[1])};
}

FC_INLINE vec_u32 choose_lanes(vec_u32 mask, vec_u32 set, vec_u32 clear) {
    return (set & mask) | (clear & ~mask);
}

FC_INLINE vec_u32 min_u32(vec_u32 a, vec_u32 b) {
    return choose_lanes((vec_u32)(a < b), a, b);
}

FC_INLINE vec_u32 max_u32(vec_u32 a, vec_u32 b) {
    return choose_lanes((vec_u32)(a > b), a, b);
}

FC_INLINE vec_f32 min_f32(vec_f32 a, vec_f32 b) {
    return (vec_f32)choose_lanes((vec_u32)(a < b), (vec_u32)a, (vec_u32)b);
}

FC_INLINE vec_f32 max_f32(vec_f32 a, vec_f32 b) {
    return (vec_f32)choose_lanes((vec_u32)(a > b), (vec_u32)a, (vec_u32)b);
}

FC_INLINE vec_f64 min_f64(vec_f64 a, vec_f64 b) {
    return (vec_f64)choose_lanes((vec_u32)(a < b), (vec_u32)a, (vec_u32)b);
}

FC_INLINE vec_f64 max_f64(vec_f64 a, vec_f64 b) {
    return (vec_f64)choose_lanes((vec_u32)(a > b), (vec_u32)a, (vec_u32)b);
}

#include "worker/cpu/simd/ranges.h"

const struct fc_path fc_path_portable = PATH_NAMED("portable");

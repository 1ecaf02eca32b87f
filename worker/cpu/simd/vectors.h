/* The vector layer. A path defines VECTOR_BYTES and CHAINS (how many independent computations its
 * registers have room for), includes this, and defines the operations declared below. Everything
 * else is written with C's operators, which gcc and clang apply lane by lane. */
#ifndef FC_WORKER_CPU_SIMD_VECTORS_H
#define FC_WORKER_CPU_SIMD_VECTORS_H

#include <string.h>

#include "worker/cpu/path.h"

typedef uint32_t vec_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vec_u64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vec_f32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vec_f64 __attribute__((vector_size(VECTOR_BYTES)));

enum {
    LANES32 = VECTOR_BYTES / 4,
    LANES64 = VECTOR_BYTES / 8
};

struct vec_pair {
    vec_u32 low, high;
};

/* The halves of the 64-bit products. */
FC_INLINE struct vec_pair multiply_wide(vec_u32 a, uint32_t factor);

FC_INLINE vec_u32 xor3(vec_u32 a, vec_u32 b, vec_u32 c);

/* Within every four lanes, `low` is a[0], b[0], a[1], b[1] and `high` is a[2], b[2], a[3], b[3]. */
FC_INLINE struct vec_pair zip_fours(vec_u32 a, vec_u32 b);

/* Stores a[0], b[0], a[1], b[1] and so on. */
FC_INLINE void store_zipped_f32(float *out, vec_f32 a, vec_f32 b);
FC_INLINE void store_zipped_f64(double *out, vec_f64 a, vec_f64 b);

FC_INLINE vec_f32 u32_to_f32(vec_u32 a);
FC_INLINE vec_f64 u53_to_f64(vec_u64 a);
FC_INLINE vec_f64 load_widened(const float *values);

/* a * b + c with one rounding. The first two may assume that the product is exact. */
FC_INLINE vec_f32 add_exact_product_f32(vec_f32 a, vec_f32 b, vec_f32 c);
FC_INLINE vec_f64 add_exact_product_f64(vec_f64 a, vec_f64 b, vec_f64 c);
FC_INLINE vec_f64 fma_f64(vec_f64 a, vec_f64 b, vec_f64 c);

FC_INLINE vec_u32 min_u32(vec_u32 a, vec_u32 b);
FC_INLINE vec_u32 max_u32(vec_u32 a, vec_u32 b);

/* Where `a` is NaN the result is `b`. */
FC_INLINE vec_f32 min_f32(vec_f32 a, vec_f32 b);
FC_INLINE vec_f32 max_f32(vec_f32 a, vec_f32 b);
FC_INLINE vec_f64 min_f64(vec_f64 a, vec_f64 b);
FC_INLINE vec_f64 max_f64(vec_f64 a, vec_f64 b);

FC_INLINE vec_u32 splat_u32(uint32_t x) {
    return x + (vec_u32){0};
}

FC_INLINE vec_f32 splat_f32(float x) {
    return x - (vec_f32){0};
}

FC_INLINE vec_f64 splat_f64(double x) {
    return x - (vec_f64){0};
}

FC_INLINE vec_u32 load_vector(const void *bytes) {
    vec_u32 vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

#endif

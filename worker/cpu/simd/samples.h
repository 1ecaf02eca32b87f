/* A run of samples in memory. Functions that take one are inlined where its type is a constant, so
 * that one text gives both the float and the double loops. */
#ifndef FC_WORKER_CPU_SIMD_SAMPLES_H
#define FC_WORKER_CPU_SIMD_SAMPLES_H

#include "proto/engine.h"
#include "worker/cpu/simd/vectors.h"

#define SAMPLES_STEP ((size_t)CHAINS * LANES32)

struct samples {
    enum fc_dtype dtype;
    const void *values;
    uint64_t first; /* the index of the first value */
    size_t count;   /* a multiple of SAMPLES_STEP, at most FC_BATCH */
};

FC_INLINE double sample_at(struct samples samples, size_t k) {
    return samples.dtype == FC_F32 ? ((const float *)samples.values)[k]
                                   : ((const double *)samples.values)[k];
}

/* LANES64 samples, as doubles. */
FC_INLINE vec_f64 samples_at(struct samples samples, size_t k) {
    return samples.dtype == FC_F32 ? load_widened((const float *)samples.values + k)
                                   : (vec_f64)load_vector((const double *)samples.values + k);
}

/* The samples as they lie in memory, a vector at a time. */
FC_INLINE size_t vector_count(struct samples samples) {
    return samples.count * fc_dtype_bytes(samples.dtype) / VECTOR_BYTES;
}

FC_INLINE vec_u32 vector_at(struct samples samples, size_t k) {
    return load_vector((const char *)samples.values + k * VECTOR_BYTES);
}

#endif

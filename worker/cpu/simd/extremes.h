/* The least and greatest samples, and where they first occur. */
#ifndef FC_WORKER_CPU_SIMD_EXTREMES_H
#define FC_WORKER_CPU_SIMD_EXTREMES_H

#include <math.h>

#include "worker/cpu/simd/samples.h"

FC_INLINE vec_u32 pick_lesser(enum fc_dtype dtype, vec_u32 a, vec_u32 b) {
    return dtype == FC_F32 ? (vec_u32)min_f32((vec_f32)a, (vec_f32)b)
                           : (vec_u32)min_f64((vec_f64)a, (vec_f64)b);
}

FC_INLINE vec_u32 pick_greater(enum fc_dtype dtype, vec_u32 a, vec_u32 b) {
    return dtype == FC_F32 ? (vec_u32)max_f32((vec_f32)a, (vec_f32)b)
                           : (vec_u32)max_f64((vec_f64)a, (vec_f64)b);
}

FC_INLINE vec_u32 splat_sample(enum fc_dtype dtype, float x) {
    return dtype == FC_F32 ? (vec_u32)splat_f32(x) : (vec_u32)splat_f64(x);
}

struct extremes {
    double min, max;
};

FC_INLINE struct extremes extremes_of_lanes(enum fc_dtype dtype, vec_u32 low, vec_u32 high) {
    struct extremes extremes = {INFINITY, -INFINITY};
    for (size_t lane = 0; lane < VECTOR_BYTES / fc_dtype_bytes(dtype); lane++) {
        double min = dtype == FC_F32 ? ((vec_f32)low)[lane] : ((vec_f64)low)[lane];
        double max = dtype == FC_F32 ? ((vec_f32)high)[lane] : ((vec_f64)high)[lane];
        extremes.min = min < extremes.min ? min : extremes.min;
        extremes.max = max > extremes.max ? max : extremes.max;
    }
    return extremes;
}

FC_INLINE struct extremes find_extremes(struct samples samples) {
    vec_u32 low[CHAINS], high[CHAINS];
    for (size_t chain = 0; chain < CHAINS; chain++) {
        low[chain] = splat_sample(samples.dtype, INFINITY);
        high[chain] = splat_sample(samples.dtype, -INFINITY);
    }
    for (size_t k = 0; k < vector_count(samples);)
        for (size_t chain = 0; chain < CHAINS; chain++, k++) {
            low[chain] = pick_lesser(samples.dtype, vector_at(samples, k), low[chain]);
            high[chain] = pick_greater(samples.dtype, vector_at(samples, k), high[chain]);
        }
    for (size_t chain = 1; chain < CHAINS; chain++) {
        low[0] = pick_lesser(samples.dtype, low[chain], low[0]);
        high[0] = pick_greater(samples.dtype, high[chain], high[0]);
    }
    return extremes_of_lanes(samples.dtype, low[0], high[0]);
}

FC_INLINE uint64_t index_of(struct samples samples, double x) {
    for (size_t k = 0; k < samples.count; k++)
        if (sample_at(samples, k) == x)
            return samples.first + k;
    return FC_NO_INDEX; /* they are all NaN */
}

FC_INLINE bool is_new_min(const struct fc_summary *summary, uint64_t first, double min) {
    return min < summary->min || (min == summary->min && first < summary->argmin);
}

FC_INLINE bool is_new_max(const struct fc_summary *summary, uint64_t first, double max) {
    return max > summary->max || (max == summary->max && first < summary->argmax);
}

FC_INLINE bool holds_record(const struct fc_summary *summary, struct samples samples) {
    struct extremes found = find_extremes(samples);
    return is_new_min(summary, samples.first, found.min) ||
           is_new_max(summary, samples.first, found.max);
}

/* A new record is rare, so its position is searched for afterwards and not tracked. */
FC_INLINE void add_extremes(struct fc_summary *summary, bool positions, struct samples samples) {
    struct extremes found = find_extremes(samples);
    if (is_new_min(summary, samples.first, found.min))
        fc_summary_offer_min(summary, positions ? index_of(samples, found.min) : 0, found.min);
    if (is_new_max(summary, samples.first, found.max))
        fc_summary_offer_max(summary, positions ? index_of(samples, found.max) : 0, found.max);
}

#endif

/* Computes a stream's elements. The normal transform is the scalar definition itself, in loops that
 * the compiler vectorises. */
#ifndef FC_WORKER_CPU_SIMD_GENERATE_H
#define FC_WORKER_CPU_SIMD_GENERATE_H

#include "worker/cpu/simd/philox.h"

/* Elements are made in aligned runs of this many. */
#define GENERATE_STEP ((size_t)4 * PHILOX_CHAINS * LANES32)

union batch {
    _Alignas(64) float f32[FC_BATCH];
    double f64[FC_BATCH];
};

/* Uniforms are stored in order or, when `apart`, the even ones in the first half of the batch and
 * the odd ones in the second. */
FC_INLINE void store_uniforms_f32(float *out, size_t pair, bool apart, vec_f32 even, vec_f32 odd) {
    if (apart) {
        memcpy(out + pair, &even, sizeof even);
        memcpy(out + FC_BATCH / 2 + pair, &odd, sizeof odd);
    } else {
        store_zipped_f32(out + 2 * pair, even, odd);
    }
}

FC_INLINE void store_uniforms_f64(double *out, size_t pair, bool apart, vec_f64 even, vec_f64 odd) {
    if (apart) {
        memcpy(out + pair, &even, sizeof even);
        memcpy(out + FC_BATCH / 2 + pair, &odd, sizeof odd);
    } else {
        store_zipped_f64(out + 2 * pair, even, odd);
    }
}

FC_INLINE void make_uniforms_f32(uint64_t seed, uint64_t first, size_t count, bool apart,
                                 float *out) {
    struct generator generator;
    start_generator(&generator, seed, first, 1);
    for (size_t pair = 0; pair < count / 2;) {
        struct blocks blocks[PHILOX_CHAINS];
        next_blocks(&generator, 1, blocks);
#pragma GCC unroll 4
        for (size_t chain = 0; chain < PHILOX_CHAINS; chain++, pair += 2 * LANES32) {
            struct vec_pair even = zip_fours(blocks[chain].w0, blocks[chain].w2);
            struct vec_pair odd = zip_fours(blocks[chain].w1, blocks[chain].w3);
            store_uniforms_f32(out, pair, apart, uniforms_f32(even.low), uniforms_f32(odd.low));
            store_uniforms_f32(out, pair + LANES32, apart, uniforms_f32(even.high),
                               uniforms_f32(odd.high));
        }
    }
}

FC_INLINE void make_uniforms_f64(uint64_t seed, uint64_t first, size_t count, bool apart,
                                 double *out) {
    struct generator generator;
    start_generator(&generator, seed, first, 2);
    for (size_t pair = 0; pair < count / 2;) {
        struct blocks blocks[PHILOX_CHAINS];
        next_blocks(&generator, 2, blocks);
#pragma GCC unroll 4
        for (size_t chain = 0; chain < PHILOX_CHAINS; chain++, pair += 2 * LANES64) {
            struct vec_pair even = zip_fours(blocks[chain].w0, blocks[chain].w1);
            struct vec_pair odd = zip_fours(blocks[chain].w2, blocks[chain].w3);
            store_uniforms_f64(out, pair, apart, uniforms_f64(even.low), uniforms_f64(odd.low));
            store_uniforms_f64(out, pair + LANES64, apart, uniforms_f64(even.high),
                               uniforms_f64(odd.high));
        }
    }
}

/* One short loop for each stage lets the processor overlap many iterations. */
static void make_normals_f32(const struct fc_stream *stream, uint64_t first, size_t count,
                             float *out) {
    _Alignas(64) float uniforms[FC_BATCH];
    float mean = (float)stream->mean, stddev = (float)stream->stddev;
    make_uniforms_f32(stream->seed, first, count, true, uniforms);
    for (size_t k = 0; k < count / 2; k++)
        uniforms[k] = fc_normal_radiusf(uniforms[k]);
    for (size_t k = 0; k < count / 2; k++) {
        struct fc_couplef pair = fc_normal_turnf(uniforms[k], uniforms[FC_BATCH / 2 + k]);
        out[2 * k] = fc_fmaf(pair.first, stddev, mean);
        out[2 * k + 1] = fc_fmaf(pair.second, stddev, mean);
    }
    if (stream->dist == FC_LOGNORMAL)
        for (size_t k = 0; k < count; k++)
            out[k] = fc_expf(out[k]);
}

static void make_normals_f64(const struct fc_stream *stream, uint64_t first, size_t count,
                             double *out) {
    _Alignas(64) double uniforms[FC_BATCH];
    double mean = stream->mean, stddev = stream->stddev;
    make_uniforms_f64(stream->seed, first, count, true, uniforms);
    for (size_t k = 0; k < count / 2; k++)
        uniforms[k] = fc_normal_radius(uniforms[k]);
    for (size_t k = 0; k < count / 2; k++) {
        struct fc_couple pair = fc_normal_turn(uniforms[k], uniforms[FC_BATCH / 2 + k]);
        out[2 * k] = fc_fma(pair.first, stddev, mean);
        out[2 * k + 1] = fc_fma(pair.second, stddev, mean);
    }
    if (stream->dist == FC_LOGNORMAL)
        for (size_t k = 0; k < count; k++)
            out[k] = fc_exp(out[k]);
}

/* Makes a range that does not cross a multiple of FC_BATCH, and returns its place in `batch`. */
static const void *generate_samples(const struct fc_stream *stream, uint64_t first, size_t count,
                                    union batch *batch) {
    size_t skip = first % GENERATE_STEP;
    size_t whole = (skip + count + GENERATE_STEP - 1) / GENERATE_STEP * GENERATE_STEP;
    if (stream->dtype == FC_F32) {
        if (stream->dist == FC_UNIFORM)
            make_uniforms_f32(stream->seed, first - skip, whole, false, batch->f32);
        else
            make_normals_f32(stream, first - skip, whole, batch->f32);
        return batch->f32 + skip;
    }
    if (stream->dist == FC_UNIFORM)
        make_uniforms_f64(stream->seed, first - skip, whole, false, batch->f64);
    else
        make_normals_f64(stream, first - skip, whole, batch->f64);
    return batch->f64 + skip;
}

#endif

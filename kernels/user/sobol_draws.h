/* A kernel's draws on a CPU under --generator sobol, in place of those of batched_draws.h.
 *
 * Neighbouring samples form a batch, which lives on the stack of the loop that runs them. The first
 * of them to reach a dimension works it out for all, in loops that compilers vectorise. */
#ifndef FC_KERNELS_USER_SOBOL_DRAWS_H
#define FC_KERNELS_USER_SOBOL_DRAWS_H

#include "kernels/math/math.h"
#include "kernels/sobol.h"

#define FC_SOBOL_LANES 16

/* Loops over the lanes have to reach the vectoriser whole. */
#define FC_EACH_LANE(lane)                                                                         \
    _Pragma("GCC unroll 1") for (unsigned lane = 0; lane < FC_SOBOL_LANES; lane++)

/* worker/kernel/cc.c builds some kernels with -ftrapping-math, under which gcc would not vectorise
 * the normals. Some versions forget other flags here, so the one that affects bits is repeated. */
#ifdef __clang__
#define FC_SOBOL_OUT_OF_LINE static __attribute__((noinline, unused))
#else
#define FC_SOBOL_OUT_OF_LINE                                                                       \
    static __attribute__((noinline, unused, optimize("no-trapping-math", "fp-contract=off")))
#endif

/* The keys of one dimension's scrambles. */
struct fc_sobol_keys {
    uint32_t w0[FC_SOBOL_LANES], w1[FC_SOBOL_LANES], w2[FC_SOBOL_LANES], w3[FC_SOBOL_LANES];
};

struct fc_sobol_batch {
    _Alignas(64) uint32_t codes[FC_SOBOL_LANES], replicates[FC_SOBOL_LANES];
    struct fc_sobol_keys keys[FC_SOBOL_DIMENSIONS];
    double uniforms[FC_SOBOL_DIMENSIONS][FC_SOBOL_LANES];
    double normals[FC_SOBOL_DIMENSIONS][FC_SOBOL_LANES];
    bool has_normals[FC_SOBOL_DIMENSIONS];
    uint64_t seed;
    uint64_t dimensions;       /* so many rows of `uniforms` and `has_normals` are set */
    uint64_t keyed_dimensions; /* and so many of `keys` */
    unsigned code_bits;        /* no code has more */
};

struct farcall_rng {
    struct fc_sobol_batch *batch;
    unsigned lane;
    uint64_t index, dimension;
};

/* Keys cost more than the rest of a uniform draw. They are kept if each lane keeps its replicate,
 * as with the usual number of them. */
FC_INLINE void fc_sobol_begin_batch(struct fc_sobol_batch *batch, uint64_t first) {
    if (FC_SOBOL_LANES % FC_SOBOL_REPLICATES != 0)
        batch->keyed_dimensions = 0;
    uint32_t all_codes = 1;
    FC_EACH_LANE(lane) {
        batch->codes[lane] = fc_sobol_code(first + lane);
        batch->replicates[lane] = fc_sobol_replicate(first + lane);
        all_codes |= batch->codes[lane];
    }
    batch->dimensions = 0;
    batch->code_bits = FC_SOBOL_BITS - __builtin_clz(all_codes);
}

/* For the n-th of the samples from `first` on, which have to be started in order. */
FC_INLINE farcall_rng fc_sobol_start(struct fc_sobol_batch *batch, uint64_t seed, uint64_t first,
                                     uint64_t n) {
    farcall_rng rng = {batch, n % FC_SOBOL_LANES, first + n, 0};
    if (n == 0) {
        batch->seed = seed;
        batch->keyed_dimensions = 0;
    }
    if (rng.lane == 0)
        fc_sobol_begin_batch(batch, rng.index);
    return rng;
}

FC_INLINE void fc_sobol_add_keys(struct fc_sobol_batch *batch) {
    uint64_t dimension = batch->keyed_dimensions++, seed = batch->seed;
    FC_EACH_LANE(lane) {
        struct fc_block key = fc_philox(seed, dimension, batch->replicates[lane]);
        batch->keys[dimension].w0[lane] = key.w0;
        batch->keys[dimension].w1[lane] = key.w1;
        batch->keys[dimension].w2[lane] = key.w2;
        batch->keys[dimension].w3[lane] = key.w3;
    }
}

FC_SOBOL_OUT_OF_LINE void fc_sobol_add_dimension(struct fc_sobol_batch *batch) {
    uint64_t dimension = batch->dimensions++;
    if (dimension == batch->keyed_dimensions)
        fc_sobol_add_keys(batch);
    uint32_t digits[FC_SOBOL_LANES] = {0};
    for (unsigned bit = 0; bit < batch->code_bits; bit++) {
        FC_EACH_LANE(lane) {
            digits[lane] ^= fc_sobol_term(dimension, batch->codes[lane], bit);
        }
    }
    const struct fc_sobol_keys *keys = &batch->keys[dimension];
    FC_EACH_LANE(lane) {
        struct fc_block key = {keys->w0[lane], keys->w1[lane], keys->w2[lane], keys->w3[lane]};
        batch->uniforms[dimension][lane] = fc_sobol_coordinate(digits[lane], key);
    }
    batch->has_normals[dimension] = false;
}

FC_SOBOL_OUT_OF_LINE void fc_sobol_add_normals(struct fc_sobol_batch *batch, uint64_t dimension) {
    FC_EACH_LANE(lane) {
        batch->normals[dimension][lane] = fc_normcdfinv(batch->uniforms[dimension][lane]);
    }
    batch->has_normals[dimension] = true;
}

FC_SOBOL_OUT_OF_LINE double fc_sobol_late_uniform(uint64_t seed, uint64_t dimension,
                                                  uint64_t index) {
    return fc_sobol_past_the_end(fc_philox(seed, dimension, index));
}

FC_SOBOL_OUT_OF_LINE double fc_sobol_late_normal(double uniform) {
    return fc_normcdfinv(uniform);
}

FC_INLINE uint64_t farcall_index(const farcall_rng *rng) {
    return rng->index;
}

/* Draws take the dimensions in order, so at most the next row is missing. */
FC_INLINE double farcall_uniform(farcall_rng *rng) {
    struct fc_sobol_batch *batch = rng->batch;
    uint64_t dimension = rng->dimension++;
    if (__builtin_expect(dimension >= FC_SOBOL_DIMENSIONS, false))
        return fc_sobol_late_uniform(batch->seed, dimension, rng->index);
    if (__builtin_expect(dimension == batch->dimensions, false))
        fc_sobol_add_dimension(batch);
    return batch->uniforms[dimension][rng->lane];
}

FC_INLINE double farcall_normal(farcall_rng *rng) {
    uint64_t dimension = rng->dimension;
    double uniform = farcall_uniform(rng);
    if (__builtin_expect(dimension >= FC_SOBOL_DIMENSIONS, false))
        return fc_sobol_late_normal(uniform);
    if (__builtin_expect(!rng->batch->has_normals[dimension], false))
        fc_sobol_add_normals(rng->batch, dimension);
    return rng->batch->normals[dimension][rng->lane];
}

#endif

/* A stream's Philox blocks, one to a lane. This much is written in vectors because compilers handle
 * the widening multiply badly. */
#ifndef FC_WORKER_CPU_SIMD_PHILOX_H
#define FC_WORKER_CPU_SIMD_PHILOX_H

#include "kernels/streams.h"
#include "worker/cpu/simd/vectors.h"

/* Enough independent vectors of blocks to hide the multiplier's latency. */
#define PHILOX_CHAINS 4

struct blocks {
    vec_u32 w0, w1, w2, w3;
};

struct generator {
    struct blocks counters;
    vec_u32 keys[FC_PHILOX_ROUNDS][2];
};

FC_INLINE vec_u32 lane_numbers(void) {
    vec_u32 lanes = {0};
    for (uint32_t lane = 0; lane < LANES32; lane++)
        lanes[lane] = lane;
    return lanes;
}

/* Which of LANES32 items each lane takes, so that zip_fours brings them into order. */
FC_INLINE vec_u32 deal_for_zipping(void) {
    vec_u32 lanes = lane_numbers();
    return lanes / 4 * 2 + lanes % 2 + lanes / 2 % 2 * (LANES32 / 2);
}

/* Starts at the block with element `first`. The caller stays within a row, so only the subsequence
 * changes later, and the compiler can hoist half of the first two rounds. */
FC_INLINE void start_generator(struct generator *generator, uint64_t seed, uint64_t first,
                               uint32_t blocks_per_group) {
    vec_u32 block = deal_for_zipping();
    uint64_t group = first / 4, counter = group / FC_SUBSEQUENCES * blocks_per_group;
    generator->counters = (struct blocks){
        (uint32_t)counter + block % blocks_per_group, splat_u32((uint32_t)(counter >> 32)),
        (uint32_t)(group % FC_SUBSEQUENCES) + block / blocks_per_group, splat_u32(0)};
    for (uint32_t round = 0; round < FC_PHILOX_ROUNDS; round++) {
        generator->keys[round][0] = splat_u32((uint32_t)seed + round * FC_PHILOX_KEY_STEP0);
        generator->keys[round][1] = splat_u32((uint32_t)(seed >> 32) + round * FC_PHILOX_KEY_STEP1);
    }
}

FC_INLINE struct blocks philox_round(struct blocks in, const vec_u32 keys[2]) {
    struct vec_pair product0 = multiply_wide(in.w0, FC_PHILOX_MULTIPLIER0);
    struct vec_pair product1 = multiply_wide(in.w2, FC_PHILOX_MULTIPLIER1);
    return (struct blocks){xor3(in.w1, keys[0], product1.high), product1.low,
                           xor3(in.w3, keys[1], product0.high), product0.low};
}

FC_INLINE void next_blocks(struct generator *generator, uint32_t blocks_per_group,
                           struct blocks out[PHILOX_CHAINS]) {
    for (size_t chain = 0; chain < PHILOX_CHAINS; chain++) {
        out[chain] = generator->counters;
        generator->counters.w2 += LANES32 / blocks_per_group;
    }
#pragma GCC unroll 10
    for (size_t round = 0; round < FC_PHILOX_ROUNDS; round++)
#pragma GCC unroll 4
        for (size_t chain = 0; chain < PHILOX_CHAINS; chain++)
            out[chain] = philox_round(out[chain], generator->keys[round]);
}

/* fc_uniformf. */
FC_INLINE vec_f32 uniforms_f32(vec_u32 words) {
    return add_exact_product_f32(u32_to_f32(words), splat_f32(0x1p-32F), splat_f32(0x1p-33F));
}

/* fc_uniform, of each two neighbouring words. */
FC_INLINE vec_f64 uniforms_f64(vec_u32 words) {
    vec_u64 integers = ((vec_u64)words & UINT32_MAX) ^ (vec_u64)words >> 32 << 21;
    return add_exact_product_f64(u53_to_f64(integers), splat_f64(0x1p-53), splat_f64(0x1p-54));
}

#endif

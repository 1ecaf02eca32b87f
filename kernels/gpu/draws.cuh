/* A kernel's draws on a GPU. Sample i reads the words of Philox's subsequence i in order, as after
 * cuRAND's curand_init(seed, i, 0).
 *
 * Unread words wait in two places: perhaps a single one, and after it perhaps a pair. The compiler
 * can mostly tell which of them are full. It then drops the choices below, and a kernel that never
 * draws a single word has no code for one. */
#ifndef FC_KERNELS_GPU_DRAWS_CUH
#define FC_KERNELS_GPU_DRAWS_CUH

#include "kernels/draws.h"
#include "kernels/gpu/keyed_philox.cuh"

/* A kernel with this setting has the draws of sobol_draws.cuh. */
#ifndef FC_SOBOL_REPLICATES

struct fc_word_pair {
    uint32_t first, second;
};

typedef struct farcall_rng {
    const fc_round_keys *keys;
    uint64_t index, next_block;
    bool has_single, has_pair, has_spare, has_sparef;
    uint32_t single;
    fc_word_pair pair;
    double spare;
    float sparef;
} farcall_rng;

FC_INLINE farcall_rng fc_rng_start(const fc_round_keys *keys, uint64_t index) {
    return {keys, index};
}

FC_INLINE fc_block fc_rng_next_block(farcall_rng *rng) {
    return fc_keyed_philox(*rng->keys, rng->next_block++, rng->index);
}

/* The next half of a block, whatever single word waits before it. */
FC_INLINE fc_word_pair fc_rng_next_half(farcall_rng *rng) {
    if (rng->has_pair) {
        rng->has_pair = false;
        return rng->pair;
    }
    fc_block block = fc_rng_next_block(rng);
    rng->has_pair = true;
    rng->pair = {block.w2, block.w3};
    return {block.w0, block.w1};
}

/* Lets a single word that waits go first. */
FC_INLINE fc_word_pair fc_rng_in_order(farcall_rng *rng, fc_word_pair half) {
    if (!rng->has_single)
        return half;
    fc_word_pair words = {rng->single, half.first};
    rng->single = half.second;
    return words;
}

FC_INLINE fc_word_pair fc_rng_take_two(farcall_rng *rng) {
    return fc_rng_in_order(rng, fc_rng_next_half(rng));
}

/* Four words always take one new block, so Philox stands here once. */
FC_INLINE fc_block fc_rng_take_four(farcall_rng *rng) {
    fc_block block = fc_rng_next_block(rng);
    fc_word_pair front = {block.w0, block.w1}, back = {block.w2, block.w3};
    if (rng->has_pair) {
        fc_word_pair waiting = rng->pair;
        rng->pair = back;
        back = front;
        front = waiting;
    }
    front = fc_rng_in_order(rng, front);
    back = fc_rng_in_order(rng, back);
    return {front.first, front.second, back.first, back.second};
}

FC_INLINE uint64_t farcall_index(const farcall_rng *rng) {
    return rng->index;
}

FC_INLINE uint32_t farcall_u32(farcall_rng *rng) {
    if (rng->has_single) {
        rng->has_single = false;
        return rng->single;
    }
    fc_word_pair half = fc_rng_next_half(rng);
    rng->has_single = true;
    rng->single = half.second;
    return half.first;
}

FC_INLINE float farcall_uniformf(farcall_rng *rng) {
    return fc_uniformf(farcall_u32(rng));
}

FC_INLINE double farcall_uniform(farcall_rng *rng) {
    fc_word_pair words = fc_rng_take_two(rng);
    return fc_uniform(words.first, words.second);
}

FC_INLINE float farcall_normalf(farcall_rng *rng) {
    if (rng->has_sparef) {
        rng->has_sparef = false;
        return rng->sparef;
    }
    fc_word_pair words = fc_rng_take_two(rng);
    fc_couplef pair = fc_box_mullerf(fc_uniformf(words.first), fc_uniformf(words.second));
    rng->has_sparef = true;
    rng->sparef = pair.second;
    return pair.first;
}

FC_INLINE double farcall_normal(farcall_rng *rng) {
    if (rng->has_spare) {
        rng->has_spare = false;
        return rng->spare;
    }
    fc_block words = fc_rng_take_four(rng);
    fc_couple pair = fc_box_muller(fc_uniform(words.w0, words.w1), fc_uniform(words.w2, words.w3));
    rng->has_spare = true;
    rng->spare = pair.second;
    return pair.first;
}

#endif
#endif

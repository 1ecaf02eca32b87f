/* Philox arranged for the GPU: a round is two wide multiplies and two three-way XORs, whose keys
 * come ready-made from the kernel's parameters. */
#ifndef FC_KERNELS_GPU_KEYED_PHILOX_CUH
#define FC_KERNELS_GPU_KEYED_PHILOX_CUH

#include "kernels/gpu/layout.h"

struct fc_product {
    uint32_t low, high;
};

/* Written in C, this costs an addition of zero or a second multiply. */
FC_INLINE fc_product fc_multiply_wide(uint32_t a, uint32_t b) {
    uint64_t whole;
    fc_product product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(whole) : "r"(a), "r"(b));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(product.low), "=r"(product.high) : "l"(whole));
    return product;
}

/* The block that fc_philox gives for the keys' seed. */
FC_INLINE fc_block fc_keyed_philox(const fc_round_keys &keys, uint64_t counter,
                                   uint64_t subsequence) {
    fc_block in = {(uint32_t)counter, (uint32_t)(counter >> 32), (uint32_t)subsequence,
                   (uint32_t)(subsequence >> 32)};
#pragma unroll
    for (int round = 0; round < FC_PHILOX_ROUNDS; round++) {
        fc_product first = fc_multiply_wide(in.w0, FC_PHILOX_MULTIPLIER0);
        fc_product second = fc_multiply_wide(in.w2, FC_PHILOX_MULTIPLIER1);
        in = {second.high ^ in.w1 ^ keys.words[round][0], second.low,
              first.high ^ in.w3 ^ keys.words[round][1], first.low};
    }
    return in;
}

#endif

/* The arithmetic of --generator sobol, for CPUs and GPUs alike. Every constant and the order of
 * every operation is part of numerics 1. docs/reference/sobol.md is the manual.
 *
 * Sample i is point i / R of replicate i % R, where R is FC_SOBOL_REPLICATES. Its draw d depends on
 * one block of Philox, number d of a subsequence. Within the sequence's dimensions that is the
 * replicate's subsequence, and the block is the key of a scramble. Past them it is the sample's
 * own, and the block is the draw.
 *
 * "Digits" are the binary digits of a coordinate with the first in the lowest bit. Sums and
 * products carry upwards, so in that order they change each digit by the ones before it, as a
 * scramble must.
 *
 * The worker defines the table fc_sobol_directions[dimension][bit], of digits, before this file. */
#ifndef FC_KERNELS_SOBOL_H
#define FC_KERNELS_SOBOL_H

#include "kernels/philox.h"
#include "kernels/sobol_limits.h"

FC_INLINE uint32_t fc_sobol_replicate(uint64_t index) {
    return (uint32_t)(index % FC_SOBOL_REPLICATES);
}

/* The bits of this Gray code choose the direction numbers. The order is SciPy's and cuRAND's. */
FC_INLINE uint32_t fc_sobol_code(uint64_t index) {
    uint32_t point = (uint32_t)(index / FC_SOBOL_REPLICATES);
    return point ^ point >> 1;
}

/* What one bit of a code adds to the digits. */
FC_INLINE uint32_t fc_sobol_term(uint64_t dimension, uint32_t code, unsigned bit) {
    return fc_sobol_directions[dimension][bit] & (0 - (code >> bit & 1));
}

/* Unscrambled. */
FC_INLINE uint32_t fc_sobol_digits(uint64_t dimension, uint32_t code) {
    uint32_t digits = 0;
    for (unsigned bit = 0; bit < FC_SOBOL_BITS && code >> bit; bit++)
        digits ^= fc_sobol_term(dimension, code, bit);
    return digits;
}

FC_INLINE uint32_t fc_reverse_bits(uint32_t x) {
#ifdef __CUDACC_RTC__
    return __brev(x);
#else
    x = (x & 0x55555555U) << 1 | (x >> 1 & 0x55555555U);
    x = (x & 0x33333333U) << 2 | (x >> 2 & 0x33333333U);
    x = (x & 0x0f0f0f0fU) << 4 | (x >> 4 & 0x0f0f0f0fU);
    return __builtin_bswap32(x);
#endif
}

/* A nested scramble. The first step, with a random odd factor and a random term, already makes each
 * point uniform and gives each pair of points the distribution that Owen's scramble does. So a mean
 * has the same variance as with his. The other steps break up the pattern that it leaves among
 * many points, which would give the means of replicates long tails. */
FC_INLINE uint32_t fc_sobol_scramble(uint32_t digits, struct fc_block key) {
    digits = digits * (key.w0 | 1) + key.w1;
    digits ^= digits * 0x6a09e666U;
    digits = digits * (key.w2 | 1) + (key.w2 >> 16);
    digits ^= digits * 0xbb67ae86U;
    digits *= 0x3c6ef373U;
    return digits ^ digits * 0xa54ff53aU;
}

/* The digits after the 32nd. No two points of a replicate share the first 32, so any hash of those
 * continues the scramble. This one is one-to-one, so a uniform key makes it uniform. */
FC_INLINE uint32_t fc_sobol_fine_digits(uint32_t digits, uint32_t key) {
    uint32_t hash = (digits + key) * 0x510e527fU;
    hash = (hash ^ hash >> 15) * 0x9b05688dU;
    return (hash ^ hash >> 16) * 0x1f83d9abU;
}

/* The middle of one of 2^52 equal parts of (0, 1), so never an end. No step rounds. */
FC_INLINE double fc_sobol_fraction(uint32_t high, uint32_t low) {
    uint64_t part = (uint64_t)high << 20 | low >> 12;
    return fc_from_bits(fc_bits(1.0) | part) - (1 - 0x1p-53);
}

FC_INLINE double fc_sobol_coordinate(uint32_t digits, struct fc_block key) {
    uint32_t scrambled = fc_sobol_scramble(digits, key);
    return fc_sobol_fraction(fc_reverse_bits(scrambled), fc_sobol_fine_digits(scrambled, key.w3));
}

FC_INLINE double fc_sobol_past_the_end(struct fc_block block) {
    return fc_sobol_fraction(block.w0, block.w1);
}

/* Each kind of device has its own generator and these two draws. The others follow from them. */
typedef struct farcall_rng farcall_rng;
FC_INLINE double farcall_uniform(farcall_rng *rng);
FC_INLINE double farcall_normal(farcall_rng *rng);

FC_INLINE uint32_t farcall_u32(farcall_rng *rng) {
    return (uint32_t)(farcall_uniform(rng) * 0x1p32);
}

FC_INLINE float farcall_uniformf(farcall_rng *rng) {
    return (float)farcall_uniform(rng);
}

FC_INLINE float farcall_normalf(farcall_rng *rng) {
    return (float)farcall_normal(rng);
}

#endif

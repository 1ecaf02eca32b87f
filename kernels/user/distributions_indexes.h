/* Draws of an index: from equal weights, and from a table of running totals. */
#ifndef FC_KERNELS_USER_DISTRIBUTIONS_INDEXES_H
#define FC_KERNELS_USER_DISTRIBUTIONS_INDEXES_H

#include "kernels/base.h"

FC_INLINE uint64_t fc_high_product(uint64_t a, uint64_t b) {
#ifdef __CUDACC_RTC__
    return __umul64hi(a, b);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}

/* Lemire's method. The index is the high half of word * n. Every index has as many words once those
 * with a low half under 2^32 mod n are left out. That is under n, so it is rarely needed. */
FC_INLINE uint64_t fc_below_by_one_word(farcall_rng *rng, uint32_t n) {
    for (;;) {
        uint64_t product = (uint64_t)farcall_u32(rng) * n;
        uint32_t low = (uint32_t)product;
        if (__builtin_expect(low >= n, true) || low >= (0 - n) % n)
            return product >> 32;
    }
}

FC_INLINE uint64_t fc_below_by_two_words(farcall_rng *rng, uint64_t n) {
    for (;;) {
        uint64_t bits = (uint64_t)farcall_u32(rng) << 32;
        bits |= farcall_u32(rng);
        uint64_t low = bits * n;
        if (low >= n || low >= (0 - n) % n)
            return fc_high_product(bits, n);
    }
}

FC_INLINE uint64_t farcall_below(farcall_rng *rng, uint64_t n) {
    if (__builtin_expect(n >> 32 == 0, true))
        return fc_below_by_one_word(rng, (uint32_t)n);
    return fc_below_by_two_words(rng, n);
}

/* The first index whose running total reaches the target. The search takes the same steps whatever
 * the table holds, so it ends inside even a bad one. */
FC_INLINE uint64_t farcall_choice(farcall_rng *rng, const double *cumulative, uint64_t n) {
    double share = farcall_uniform(rng);
    if (n == 0)
        return 0;
    double target = share * cumulative[n - 1];
    /* A target that underflowed would pick a first item of no weight. */
    target = target > 0 ? target : 0x1p-1074;
    uint64_t first = 0;
    for (uint64_t left = n; left > 1; left -= left / 2)
        first += cumulative[first + left / 2 - 1] < target ? left / 2 : 0;
    return first;
}

#endif

/* What the host and the GPU kernels hand each other. Valid as C and as CUDA C++. */
#ifndef FC_KERNELS_GPU_LAYOUT_H
#define FC_KERNELS_GPU_LAYOUT_H

#include "kernels/bins.h"
#include "kernels/exact.h"
#include "kernels/philox.h"

/* A block's threads are a power of two from one warp up to this. */
#define FC_GPU_BLOCK_THREADS 256
#define FC_GPU_WARP_THREADS 32

/* The most samples that one thread may take in one launch. No counter can overflow within it. */
#define FC_GPU_THREAD_SAMPLES (1 << 18)

/* The shared memory that a block needs for one output, without its histogram. */
#define FC_GPU_TALLY_SHARED_BYTES 2560

/* One output, over all blocks and launches. It starts as zero bytes. */
struct fc_gpu_totals {
    int64_t sum[FC_EXACT_DIGITS], squares[FC_EXACT_DIGITS]; /* digits of a struct fc_exact */
    uint64_t nans, positive_infinities, negative_infinities;
    uint64_t inverted_first_nan, inverted_first_nonfinite; /* so that zero is FC_NO_INDEX */
};

/* One output of one block. The host merges these, so that no block ever waits for another. */
struct fc_gpu_extremes {
    double min, max;
    uint64_t argmin, argmax;
    uint64_t is_set; /* so that zero bytes are a block that has seen nothing */
};

struct fc_gpu_binning {
    struct fc_bin_rule rule;
    uint32_t bin_count;
    /* Slots from this one on are counted in the launch's dynamic shared memory, 4 bytes each. */
    uint32_t first_shared_slot;
    /* (x - low) * per_unit in floats is within `margin` of the true position. */
    float low, per_unit, margin;
};

/* Where launches add up their outputs. Each output has a record, which starts as zero bytes: a
 * struct fc_gpu_totals, a uint64_t for each slot of kernels/bins.h, and a struct fc_gpu_extremes
 * for each block. */
struct fc_gpu_records {
    uint64_t address; /* on the device */
    uint32_t record_bytes, extremes_offset;
};

/* The seed, as each round of Philox takes it. */
struct fc_round_keys {
    uint32_t words[FC_PHILOX_ROUNDS][2];
};

FC_INLINE struct fc_round_keys fc_round_keys_of(uint64_t seed) {
    struct fc_round_keys keys;
    for (uint32_t round = 0; round < FC_PHILOX_ROUNDS; round++) {
        keys.words[round][0] = (uint32_t)seed + round * FC_PHILOX_KEY_STEP0;
        keys.words[round][1] = (uint32_t)(seed >> 32) + round * FC_PHILOX_KEY_STEP1;
    }
    return keys;
}

struct fc_fused_arguments {
    struct fc_round_keys keys;
    double mean, stddev;
    float meanf, stddevf; /* or else the compiler converts them anew in the inner loop */
    uint64_t first, count;
    uint64_t groups_per_block;
    struct fc_gpu_binning binning;
    struct fc_gpu_records records;
};

#endif

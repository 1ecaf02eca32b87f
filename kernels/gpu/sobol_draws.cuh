/* A kernel's draws on a GPU under --generator sobol, in place of those of draws.cuh. A thread works
 * out each draw from the sample's index alone. */
#ifndef FC_KERNELS_GPU_SOBOL_DRAWS_CUH
#define FC_KERNELS_GPU_SOBOL_DRAWS_CUH

#include "kernels/gpu/keyed_philox.cuh"
#include "kernels/math/math.h"
#include "kernels/sobol.h"

struct farcall_rng {
    const fc_round_keys *keys;
    uint64_t index, dimension;
};

FC_INLINE farcall_rng fc_rng_start(const fc_round_keys *keys, uint64_t index) {
    return {keys, index};
}

FC_INLINE uint64_t farcall_index(const farcall_rng *rng) {
    return rng->index;
}

FC_INLINE double farcall_uniform(farcall_rng *rng) {
    uint64_t dimension = rng->dimension++;
    bool is_past_the_end = dimension >= FC_SOBOL_DIMENSIONS;
    uint64_t subsequence = is_past_the_end ? rng->index : fc_sobol_replicate(rng->index);
    fc_block block = fc_keyed_philox(*rng->keys, dimension, subsequence);
    if (is_past_the_end)
        return fc_sobol_past_the_end(block);
    return fc_sobol_coordinate(fc_sobol_digits(dimension, fc_sobol_code(rng->index)), block);
}

FC_INLINE double farcall_normal(farcall_rng *rng) {
    return fc_normcdfinv(farcall_uniform(rng));
}

#endif

/* The groups of kernels/streams.h, from the GPU's form of Philox. */
#ifndef FC_KERNELS_GPU_GROUPS_CUH
#define FC_KERNELS_GPU_GROUPS_CUH

#include "kernels/gpu/keyed_philox.cuh"
#include "kernels/streams.h"

FC_INLINE fc_groupf fc_group_at(const fc_round_keys &keys, fc_dist dist, float mean, float stddev,
                                uint64_t row, uint32_t column) {
    fc_block block = fc_keyed_philox(keys, row, column);
    fc_couplef front =
        fc_stream_shapef(dist, mean, stddev, fc_uniformf(block.w0), fc_uniformf(block.w1));
    fc_couplef back =
        fc_stream_shapef(dist, mean, stddev, fc_uniformf(block.w2), fc_uniformf(block.w3));
    return {{front.first, front.second, back.first, back.second}};
}

FC_INLINE fc_group fc_group_at(const fc_round_keys &keys, fc_dist dist, double mean, double stddev,
                               uint64_t row, uint32_t column) {
    fc_couple halves[2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        fc_block block = fc_keyed_philox(keys, 2 * row + half, column);
        halves[half] = fc_stream_shape(dist, mean, stddev, fc_uniform(block.w0, block.w1),
                                       fc_uniform(block.w2, block.w3));
    }
    return {{halves[0].first, halves[0].second, halves[1].first, halves[1].second}};
}

#endif

/* A thread's least and greatest sample, each at its lowest index, and their merge over a block. */
#ifndef FC_KERNELS_GPU_EXTREMES_CUH
#define FC_KERNELS_GPU_EXTREMES_CUH

#include "kernels/gpu/digits.cuh"

struct fc_shared_extremes {
    fc_gpu_extremes warps[FC_GPU_BLOCK_THREADS / FC_GPU_WARP_THREADS];
};

template <typename Real> struct fc_extremes {
    Real least = fc_from_bitsf(0x7F800000), greatest = fc_from_bitsf(0xFF800000); /* infinities */
    uint64_t argmin = ~(uint64_t)0, argmax = ~(uint64_t)0;

    /* Whether the sample is worth an offer. Few are, and no NaN is. */
    FC_METHOD bool reached_by(Real x) const {
        return (x <= least) | (x >= greatest);
    }

    FC_METHOD void offer(Real low, uint64_t low_index, Real high, uint64_t high_index) {
        if (low < least || (low == least && low_index < argmin)) {
            least = low;
            argmin = low_index;
        }
        if (high > greatest || (high == greatest && high_index < argmax)) {
            greatest = high;
            argmax = high_index;
        }
    }

    /* For all threads of the block, before a barrier. */
    FC_METHOD void drain(fc_shared_extremes &shared) {
#pragma unroll 1
        for (int distance = FC_GPU_WARP_THREADS / 2; distance > 0; distance /= 2)
            offer(__shfl_xor_sync(~0U, least, distance), __shfl_xor_sync(~0U, argmin, distance),
                  __shfl_xor_sync(~0U, greatest, distance), __shfl_xor_sync(~0U, argmax, distance));
        if (threadIdx.x % FC_GPU_WARP_THREADS == 0)
            shared.warps[threadIdx.x / FC_GPU_WARP_THREADS] = {least, greatest, argmin, argmax, 1};
    }

    /* For all threads of the block, after that barrier. */
    FC_METHOD void publish(const fc_shared_extremes &shared, fc_gpu_extremes *blocks) {
        if (threadIdx.x != 0)
            return;
#pragma unroll 1
        for (unsigned warp = 1; warp < blockDim.x / FC_GPU_WARP_THREADS; warp++)
            merge(shared.warps[warp]);
        merge(blocks[blockIdx.x]); /* from earlier launches */
        blocks[blockIdx.x] = {least, greatest, argmin, argmax, 1};
    }

  private:
    FC_METHOD void merge(const fc_gpu_extremes &other) {
        if (other.is_set)
            offer((Real)other.min, other.argmin, (Real)other.max, other.argmax);
    }
};

#endif

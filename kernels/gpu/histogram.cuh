/* A block's histogram: in shared memory as far as it fits, and else straight in global memory. */
#ifndef FC_KERNELS_GPU_HISTOGRAM_CUH
#define FC_KERNELS_GPU_HISTOGRAM_CUH

#include "kernels/gpu/digits.cuh"

FC_INLINE uint32_t fc_slot_of(const fc_gpu_binning &binning, double x) {
    return fc_bin_slot(&binning.rule, x);
}

/* Most GPUs are 32 to 64 times slower in doubles, so floats decide unless an edge is near. */
FC_INLINE uint32_t fc_slot_of(const fc_gpu_binning &binning, float x) {
    float position = (x - binning.low) * binning.per_unit, count = (float)binning.bin_count;
    position = position < -0.5F ? -0.5F : position > count + 0.5F ? count + 0.5F : position;
    float nearest_edge = (position + 0x1.8p23F) - 0x1.8p23F;
    if (!(fabsf(position - nearest_edge) > binning.margin))
        return fc_bin_slot(&binning.rule, x);
    return position < 0       ? binning.bin_count + FC_SLOT_BELOW
           : position > count ? binning.bin_count + FC_SLOT_ABOVE
                              : (uint32_t)position;
}

struct fc_histogram {
    const fc_gpu_binning &binning;
    uint32_t *shared_slots;

    FC_METHOD uint32_t shared_count() const {
        return binning.bin_count + FC_OUTSIDE_SLOTS - binning.first_shared_slot;
    }

    /* For all threads of the block, before a barrier. */
    FC_METHOD void clear() const {
#pragma unroll 1
        for (uint32_t k = threadIdx.x; k < shared_count(); k += blockDim.x)
            shared_slots[k] = 0;
    }

    template <typename Real> FC_METHOD void add(Real x, fc_atomic64 *global_slots) const {
        uint32_t slot = fc_slot_of(binning, x);
        if (slot >= binning.first_shared_slot)
            atomicAdd(&shared_slots[slot - binning.first_shared_slot], 1U);
        else
            atomicAdd(&global_slots[slot], 1ULL);
    }

    /* For all threads of the block, after a barrier. */
    FC_METHOD void publish(fc_atomic64 *global_slots) const {
#pragma unroll 1
        for (uint32_t k = threadIdx.x; k < shared_count(); k += blockDim.x)
            if (shared_slots[k])
                atomicAdd(&global_slots[binning.first_shared_slot + k],
                          (fc_atomic64)shared_slots[k]);
    }
};

#endif

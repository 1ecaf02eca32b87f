/* Samples that lie in the GPU's memory. The host defines FC_STORED_DTYPE, and then FC_STORED_WANTS
 * for the kernel that reduces them or FC_STORED_DIST for the one that writes a stream's. */
#include "kernels/gpu/tally.cuh"
#include "kernels/streams.h"

#if FC_STORED_DTYPE == 0
typedef float real;
#define group_of fc_stream_groupf
#else
typedef double real;
#define group_of fc_stream_group
#endif

#ifdef FC_STORED_WANTS
/* Read with as few instructions as may be. */
struct alignas(16) group_in_memory {
    real x[4];
};

/* For all threads. Each loads its next group before it adds the last, to keep the memory busy. */
template <typename Tally>
FC_INLINE void add_groups(Tally &tally, const group_in_memory *__restrict__ groups, uint64_t first,
                          uint32_t count) {
    uint32_t stride = gridDim.x * blockDim.x, leftmost = blockIdx.x * blockDim.x;
    group_in_memory next = {};
    if (leftmost + threadIdx.x < count)
        next = groups[leftmost + threadIdx.x];
#pragma unroll 1
    for (; leftmost < count; leftmost += stride) {
        uint32_t g = leftmost + threadIdx.x;
        group_in_memory group = next;
        if (g + stride < count)
            next = groups[g + stride];
        if (g < count)
            tally.add(group.x, first + 4 * g);
        __syncwarp();
    }
}

/* values[k] is sample first + k. */
extern "C" __global__ void __launch_bounds__(FC_GPU_BLOCK_THREADS, 2)
    fc_stored(const real *__restrict__ values, uint64_t first, uint32_t count,
              const fc_gpu_binning binning, const fc_gpu_records records) {
    __shared__ fc_shared_tally shared;
    extern __shared__ uint32_t shared_slots[];
    fc_tally<real, FC_STORED_WANTS> tally(shared, records, 0, binning, shared_slots);
    tally.start();

    /* Up to three samples at either end are in no aligned group. */
    uint32_t head = min((uint32_t)((0 - (uint64_t)values) % 16 / sizeof(real)), count);
    uint32_t groups = (count - head) / 4;
    add_groups(tally, (const group_in_memory *)(values + head), first + head, groups);
    if (blockIdx.x == 0 && threadIdx.x < count - 4 * groups) {
        uint32_t k = threadIdx.x < head ? threadIdx.x : threadIdx.x + 4 * groups;
        tally.add(values[k], first + k);
    }

    tally.finish();
}
#else
/* Writes elements first .. first + count - 1. */
extern "C" __global__ void __launch_bounds__(FC_GPU_BLOCK_THREADS, 2)
    fc_stored(real *values, uint64_t first, uint32_t count, fc_stream stream) {
    stream.dist = (fc_dist)FC_STORED_DIST;
    uint32_t skipped = first % 4, stride = gridDim.x * blockDim.x;
#pragma unroll 1
    for (uint32_t g = blockIdx.x * blockDim.x + threadIdx.x; 4 * g < skipped + count; g += stride) {
        auto group = group_of(&stream, first / 4 + g);
#pragma unroll
        for (uint32_t i = 0; i < 4; i++)
            if (4 * g + i - skipped < count)
                values[4 * g + i - skipped] = group.x[i];
    }
}
#endif

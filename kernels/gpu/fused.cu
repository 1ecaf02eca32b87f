/* Generates a range of a stream and reduces it in one pass, with no sample ever stored. The host
 * defines FC_FUSED_DIST, FC_FUSED_DTYPE and FC_FUSED_WANTS. */
#include "kernels/gpu/keyed_philox.cuh"
#include "kernels/gpu/tally.cuh"
#include "kernels/gpu/uniform.cuh"
#include "kernels/streams.h"

#define DIST ((fc_dist)FC_FUSED_DIST)
#define DTYPE ((fc_dtype)FC_FUSED_DTYPE)
#define WANTS FC_FUSED_WANTS
#define SQUARES ((WANTS & FC_WANT_SQUARES) != 0)

/* Sums of uniforms have no rare branch, and are 2 to 10% faster with no barrier in their loop. */
#define HAS_RARE_BRANCH (DIST != FC_UNIFORM || (WANTS & FC_WANT_EXTREMES))

typedef fc_choose<DTYPE == FC_F32, float, double>::type real;
typedef fc_choose<DIST == FC_UNIFORM, fc_uniform_window<real, SQUARES>,
                  fc_window<real, SQUARES>>::type window;
typedef fc_tally<real, WANTS, window> stream_tally;

/* The groups of kernels/streams.h, from the GPU's form of Philox. */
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

FC_INLINE auto generate_group(const fc_fused_arguments &job, uint64_t row, uint32_t column) {
    if constexpr (DTYPE == FC_F32)
        return fc_group_at(job.keys, DIST, job.meanf, job.stddevf, row, column);
    else
        return fc_group_at(job.keys, DIST, job.mean, job.stddev, row, column);
}

/* For all threads of the block: the row's groups from column `start` up to `stop`. */
FC_INLINE void add_row(stream_tally &tally, const fc_fused_arguments &job, uint64_t row,
                       uint32_t start, uint32_t stop) {
    uint64_t row_start = row * FC_SUBSEQUENCES;
    if constexpr (HAS_RARE_BRANCH) {
#pragma unroll 1
        for (uint32_t leftmost = start; leftmost < stop; leftmost += blockDim.x) {
            uint32_t column = leftmost + threadIdx.x;
            if (column < stop)
                tally.add(generate_group(job, row, column).x, 4 * (row_start + column));
            __syncwarp();
        }
    } else {
#pragma unroll 1
        for (uint32_t column = start + threadIdx.x; column < stop; column += blockDim.x)
            tally.add(generate_group(job, row, column).x, 4 * (row_start + column));
    }
}

/* Row by row, since within a row the compiler lifts part of Philox out of the inner loop. A thread
 * takes its even share of the groups, and at most one more from each of the two outer rows. */
FC_INLINE void add_groups(stream_tally &tally, const fc_fused_arguments &job, uint64_t begin,
                          uint64_t end) {
#pragma unroll 1
    while (begin < end) {
        uint64_t row = begin / FC_SUBSEQUENCES, row_start = row * FC_SUBSEQUENCES;
        uint32_t stop = (uint32_t)min(end - row_start, (uint64_t)FC_SUBSEQUENCES);
        add_row(tally, job, row, begin % FC_SUBSEQUENCES, stop);
        begin = row_start + FC_SUBSEQUENCES;
    }
}

FC_INLINE void add_element(stream_tally &tally, const fc_fused_arguments &job, uint64_t index) {
    auto group = generate_group(job, index / 4 / FC_SUBSEQUENCES, index / 4 % FC_SUBSEQUENCES);
    real front = index & 1 ? group.x[1] : group.x[0], back = index & 1 ? group.x[3] : group.x[2];
    tally.add(index & 2 ? back : front, index);
}

/* The number of blocks allows the compiler 64 or 128 registers, which is enough never to spill. */
extern "C" __global__ void __launch_bounds__(FC_GPU_BLOCK_THREADS, DTYPE == FC_F32 ? 4 : 2)
    fc_fused(const fc_fused_arguments job) {
    __shared__ fc_shared_tally shared;
    extern __shared__ uint32_t shared_slots[];
    stream_tally tally(shared, job.records, 0, job.binning, shared_slots);
    tally.start();

    /* Up to three samples at either end are in no whole group. */
    uint64_t head = min((0 - job.first) % 4, job.count);
    uint64_t groups = (job.count - head) / 4, first_group = (job.first + head) / 4;
    uint64_t before = blockIdx.x * job.groups_per_block;
    add_groups(tally, job, first_group + before,
               first_group + min(before + job.groups_per_block, groups));
    if (blockIdx.x == 0 && threadIdx.x < job.count - 4 * groups)
        add_element(tally, job, job.first + threadIdx.x + (threadIdx.x < head ? 0 : 4 * groups));

    tally.finish();
}

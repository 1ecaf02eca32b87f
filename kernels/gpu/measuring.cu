/* Runs a user's kernel in two steps, where user.cu's one step will not do. The first kernel makes
 * the samples, writes their columns to memory and makes their deposits. The second takes measures
 * of the columns.
 *
 * Before this file the host defines FC_COLUMN_COUNT, FC_CELL_COUNT and FC_SHARED_CELL_COUNT, and
 * after it fc_user_sample and fc_publish_tallies. */
#include "kernels/gpu/deposits.cuh"
#include "kernels/gpu/draws.cuh"
#include "kernels/gpu/measuring_layout.h"
#include "kernels/gpu/tally.cuh"

FC_INLINE void fc_user_sample(farcall_rng *rng, const double *params, double *out, uint64_t stride,
                              fc_depositor *depositor);

/* Calls fc_publish_tally for each tally that is in shared memory. */
FC_INLINE void fc_publish_tallies(const fc_depositor *depositor);

FC_INLINE void fc_publish_tally(const fc_depositor *depositor, int first, int first_shared,
                                int cells) {
#pragma unroll 1
    for (int k = threadIdx.x; k < cells; k += blockDim.x) {
        const uint32_t *parts = depositor->shared_cells[first_shared + k].parts;
        fc_cell sum = {(uint64_t)parts[1] << 32 | parts[0], (uint64_t)parts[3] << 32 | parts[2]};
        fc_add_to_global_cell(depositor->cells + first + k, sum);
    }
}

FC_INLINE fc_depositor fc_start_deposits(const fc_making_arguments &job, fc_shared_cell *shared) {
    fc_depositor depositor = {nullptr, shared};
    if (FC_CELL_COUNT == 0 || !job.tallies)
        return depositor;
    fc_gpu_tally_notes *notes = (fc_gpu_tally_notes *)job.tallies;
    uint64_t replicate = (job.columns.first + blockIdx.y) % gridDim.y;
    depositor.cells = (fc_cell *)(notes + 1) + replicate * FC_CELL_COUNT;
    depositor.dropped = notes->dropped;
#pragma unroll 1
    for (int k = threadIdx.x; k < FC_SHARED_CELL_COUNT; k += blockDim.x)
        shared[k] = {};
    __syncthreads();
    return depositor;
}

FC_INLINE void fc_finish_deposits(const fc_making_arguments &job, const fc_depositor &depositor) {
    if (!depositor.cells)
        return;
    __syncthreads();
    fc_publish_tallies(&depositor);
    fc_add_to_global_cell(&((fc_gpu_tally_notes *)job.tallies)->bulk, {depositor.bulk, 0});
}

FC_INLINE void fc_store_row(const fc_making_arguments &job, uint32_t n) {
    const double *columns = (const double *)job.columns.address + n;
    double *row = (double *)job.stored + (uint64_t)n * FC_COLUMN_COUNT;
#pragma unroll 1
    for (uint64_t k = 0; k < FC_COLUMN_COUNT; k++)
        row[k] = columns[k * job.columns.stride];
}

/* Its bounds and its arguments are as in user.cu, and for the same reasons. */
extern "C" __global__ void __launch_bounds__(FC_GPU_BLOCK_THREADS, 2)
    fc_user_kernel(const fc_round_keys keys, const fc_making_arguments job) {
    __shared__ fc_shared_cell shared[FC_SHARED_CELL_COUNT > 0 ? FC_SHARED_CELL_COUNT : 1];
    fc_depositor depositor = fc_start_deposits(job, shared);
    const fc_gpu_columns &columns = job.columns;
    uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
#pragma unroll 1
    for (uint32_t n = thread * gridDim.y + blockIdx.y; n < columns.count;
         n += threads * gridDim.y) {
        farcall_rng rng = fc_rng_start(&keys, columns.first + n);
        depositor.index = columns.first + n;
        fc_user_sample(&rng, job.params, (double *)columns.address + n, columns.stride, &depositor);
        if (__builtin_expect(n < job.stored_count, false))
            fc_store_row(job, n);
    }
    fc_finish_deposits(job, depositor);
}

/* Calls `use` with the number and the index of each row that falls to this thread and that the
 * measure takes. Every lane has the same number of rounds, as tally.cuh advises. */
template <typename Use>
FC_INLINE void fc_for_each_number(const fc_measure &measure, const fc_gpu_columns &columns,
                                  Use use) {
    const double *xs = (const double *)columns.address + (uint64_t)measure.column * columns.stride;
    const double *ys = (const double *)columns.address + (uint64_t)measure.other * columns.stride;
    uint32_t step = measure.replicates;
    uint32_t start = (measure.replicate + step - (uint32_t)(columns.first % step)) % step;
    uint32_t rows = start < columns.count ? (columns.count - start + step - 1) / step : 0;
#pragma unroll 1
    for (uint32_t left = blockIdx.x * blockDim.x; left < rows; left += gridDim.x * blockDim.x) {
        if (left + threadIdx.x < rows) {
            uint32_t n = start + (left + threadIdx.x) * step;
            double x = xs[n], y = ys[n];
            if (fc_measure_takes(&measure, measure.kind, x, y))
                use(fc_measure_number(&measure, measure.kind, x, y), columns.first + n);
        }
        __syncwarp();
    }
}

FC_INLINE fc_atomic64 *fc_count_of(const fc_gpu_measure &job) {
    return (fc_atomic64 *)job.records.address - 1;
}

FC_INLINE void fc_keep_numbers(const fc_gpu_measure &job, const fc_gpu_columns &columns) {
    fc_for_each_number(job.measure, columns, [&](double number, uint64_t) {
        uint64_t place = atomicAdd(fc_count_of(job), 1ULL);
        if (place < job.measure.most_kept)
            ((double *)job.records.address)[place] = number;
    });
}

template <unsigned WANTS>
FC_INLINE void fc_add_numbers(const fc_gpu_measure &job, const fc_gpu_columns &columns,
                              fc_shared_tally &shared, uint32_t *shared_slots) {
    fc_tally<double, WANTS> tally(shared, job.records, 0, job.binning, shared_slots);
    uint32_t taken = 0;
    tally.start();
    fc_for_each_number(job.measure, columns, [&](double number, uint64_t index) {
        tally.add(number, index);
        taken++;
    });
    tally.finish();
#pragma unroll 1
    for (int distance = FC_GPU_WARP_THREADS / 2; distance > 0; distance /= 2)
        taken += __shfl_xor_sync(~0U, taken, distance);
    if (threadIdx.x % FC_GPU_WARP_THREADS == 0 && taken)
        atomicAdd(fc_count_of(job), (fc_atomic64)taken);
}

/* A measure that wants a histogram wants nothing else. */
extern "C" __global__ void __launch_bounds__(FC_GPU_BLOCK_THREADS, 2)
    fc_measuring_kernel(const fc_gpu_measure *__restrict__ jobs, const fc_gpu_columns columns) {
    __shared__ fc_shared_tally shared;
    extern __shared__ uint32_t shared_slots[];
    const fc_gpu_measure job = jobs[blockIdx.y];
    if (job.measure.kind == FC_MEASURE_KEEP)
        fc_keep_numbers(job, columns);
    else if (job.measure.wants & FC_WANT_HISTOGRAM)
        fc_add_numbers<FC_WANT_HISTOGRAM>(job, columns, shared, shared_slots);
    else if (job.measure.wants & FC_WANT_EXTREMES)
        fc_add_numbers<FC_WANT_ALL & ~FC_WANT_HISTOGRAM>(job, columns, shared, shared_slots);
    else
        fc_add_numbers<FC_WANT_SUM | FC_WANT_SQUARES>(job, columns, shared, shared_slots);
}

/* Runs a user's kernel over a range of samples, and reduces its outputs in the same pass. It can
 * store samples as well, so those that are checked against a CPU are the very ones that are
 * reduced. The host defines FC_USER_WANTS, FC_PARAM_COUNT and FC_COLUMN_COUNT before this file, and
 * fc_user_sample after it. */
#include "kernels/gpu/double_window.cuh"
#include "kernels/gpu/draws.cuh"
#include "kernels/gpu/tally.cuh"

FC_INLINE void fc_user_sample(farcall_rng *rng, const double *params, double *out);

/* These do doubles at half the speed of floats, and all others at a 32nd or less. */
#if __CUDA_ARCH__ == 600 || __CUDA_ARCH__ == 700 || __CUDA_ARCH__ == 800 ||                        \
    __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
typedef fc_double_window<(FC_USER_WANTS & FC_WANT_SQUARES) != 0> fc_user_window;
#else
typedef fc_window<double, (FC_USER_WANTS & FC_WANT_SQUARES) != 0> fc_user_window;
#endif

/* The tallies of the outputs from K on. A chain, since an array of them would live in memory. */
template <int K> struct fc_tallies {
    fc_tally<double, FC_USER_WANTS, fc_user_window> tally;
    fc_tallies<K + 1> rest;

    FC_METHOD fc_tallies(fc_shared_tally *shared, const fc_user_arguments &job, uint32_t *slots)
        : tally(shared[K], job.records, blockIdx.y * FC_COLUMN_COUNT + K, job.binning, slots),
          rest(shared, job, slots + tally.histogram.shared_count()) {
    }
    FC_METHOD void start() {
        tally.start();
        rest.start();
    }
    FC_METHOD void add(const double *out, uint64_t index) {
        tally.add(out[K], index);
        rest.add(out, index);
    }
    FC_METHOD void carry() {
        tally.window.carry();
        rest.carry();
    }
    FC_METHOD void finish() {
        tally.finish();
        rest.finish();
    }
};

template <> struct fc_tallies<FC_COLUMN_COUNT> {
    FC_METHOD fc_tallies(fc_shared_tally *, const fc_user_arguments &, uint32_t *) {
    }
    FC_METHOD void start() {
    }
    FC_METHOD void add(const double *, uint64_t) {
    }
    FC_METHOD void carry() {
    }
    FC_METHOD void finish() {
    }
};

FC_INLINE void fc_store_sample(const fc_user_arguments &job, uint32_t n, const double *out) {
    double *place = (double *)job.stored + (blockIdx.y * job.stored_count + n) * FC_COLUMN_COUNT;
#pragma unroll
    for (int k = 0; k < FC_COLUMN_COUNT; k++)
        place[k] = out[k];
}

/* On sm_90 the lanes of these kernels were seen to stay together, and a barrier after each sample
 * cost 5 to 25%. Code for older GPUs lets lanes yield in the rare branch, as tally.cuh describes,
 * so there they meet now and then. */
FC_INLINE void fc_rejoin_warp() {
    if (__CUDA_ARCH__ < 900)
        __syncwarp();
}

/* Two blocks on a multiprocessor leave each thread 128 registers.
 *
 * The keys are an argument apart because a kernel that recurses takes their address, and the whole
 * of such an argument is copied to local memory. */
extern "C" __global__ void __launch_bounds__(FC_GPU_BLOCK_THREADS, 2)
    fc_user_kernel(const fc_round_keys keys, const fc_user_arguments job) {
    __shared__ fc_shared_tally shared[FC_COLUMN_COUNT];
    extern __shared__ uint32_t shared_slots[];
    fc_tallies<0> tallies(shared, job, shared_slots);
    tallies.start();
    const double *params = job.params + blockIdx.y * FC_PARAM_COUNT;
    uint32_t stride = gridDim.x * blockDim.x, run_length = FC_USER_CARRY_SAMPLES * stride;
#pragma unroll 1
    for (uint32_t start = blockIdx.x * blockDim.x; start < job.count; start += run_length) {
        uint32_t stop = min(start + run_length, job.count);
#pragma unroll 1
        for (uint32_t n = start + threadIdx.x; n < stop; n += stride) {
            farcall_rng rng = fc_rng_start(&keys, job.first + n);
            double out[FC_COLUMN_COUNT];
            fc_user_sample(&rng, params, out);
            if (__builtin_expect(n < job.stored_count, false))
                fc_store_sample(job, n, out);
            tallies.add(out, job.first + n);
        }
        tallies.carry();
        fc_rejoin_warp();
    }
    tallies.finish();
}

/* The benchmark's work as an expert would write it in CUDA: the baseline of `farcall bench` on a
 * GPU. Each thread keeps one Philox generator and uses every number that it makes. The math is
 * CUDA's own, and one output and its square go into ordinary sums, whose bits depend on the order.
 * It is compiled with nvcc's defaults. */
#include "kernels/philox.h"

struct by_hand_params {
    double values[6]; /* those of the example that a kernel stands for */
};

/* A thread's subsequence is its number. */
struct generator {
    uint64_t seed;
    uint64_t blocks; /* starts at 0 */

    __device__ fc_block words() {
        return fc_philox(seed, (uint32_t)blocks++, blockIdx.x * blockDim.x + threadIdx.x);
    }

    __device__ float4 uniform_floats() {
        fc_block block = words();
        return {to_float(block.w0), to_float(block.w1), to_float(block.w2), to_float(block.w3)};
    }

    __device__ double2 uniform_doubles() {
        fc_block block = words();
        return {to_double(block.w0, block.w1), to_double(block.w2, block.w3)};
    }

    /* With the GPU's approximate sine and cosine, as cuRAND's device functions have it. */
    __device__ float4 normal_floats() {
        float4 u = uniform_floats(), z;
        float front = sqrtf(-2 * logf(u.x)), back = sqrtf(-2 * logf(u.z));
        __sincosf(6.2831853F * u.y, &z.x, &z.y);
        __sincosf(6.2831853F * u.w, &z.z, &z.w);
        return {front * z.x, front * z.y, back * z.z, back * z.w};
    }

    __device__ double2 normal_doubles() {
        double2 u = uniform_doubles(), z;
        double radius = sqrt(-2 * log(u.x));
        sincospi(2 * u.y, &z.x, &z.y);
        return {radius * z.x, radius * z.y};
    }

    static __device__ float to_float(uint32_t word) {
        return (float)word * 0x1p-32F + 0x1p-33F;
    }

    static __device__ double to_double(uint32_t low, uint32_t high) {
        return (double)(low ^ (uint64_t)high << 21) * 0x1p-53 + 0x1p-54;
    }
};

struct moments {
    double sum = 0, squares = 0;

    __device__ void add(double x) {
        sum += x;
        squares += x * x;
    }

    __device__ void publish(double *totals) {
        for (int distance = 16; distance > 0; distance /= 2) {
            sum += __shfl_xor_sync(~0U, sum, distance);
            squares += __shfl_xor_sync(~0U, squares, distance);
        }
        if (threadIdx.x % 32 == 0) {
            atomicAdd(&totals[0], sum);
            atomicAdd(&totals[1], squares);
        }
    }
};

/* Each thread makes `rounds` times the samples that worker/bench/race.c lists for the kernel. */
#define BY_HAND(name)                                                                              \
    extern "C" __global__ void name(generator rng, uint32_t rounds, by_hand_params params,         \
                                    double *totals)

BY_HAND(uniform_f32) {
    float sum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        float4 u = rng.uniform_floats();
        sum += (u.x + u.y) + (u.z + u.w);
    }
    moments{sum}.publish(totals);
}

BY_HAND(normal_f32) {
    float sum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        float4 z = rng.normal_floats();
        sum += (z.x + z.y) + (z.z + z.w);
    }
    moments{sum}.publish(totals);
}

BY_HAND(uniform_f64) {
    double sum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        double2 u = rng.uniform_doubles();
        sum += u.x + u.y;
    }
    moments{sum}.publish(totals);
}

BY_HAND(normal_f64) {
    double sum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        double2 z = rng.normal_doubles();
        sum += z.x + z.y;
    }
    moments{sum}.publish(totals);
}

BY_HAND(pi) {
    moments estimate;
    for (uint32_t round = 0; round < rounds; round++) {
        double2 u = rng.uniform_doubles();
        estimate.add(u.x * u.x + u.y * u.y <= 1 ? 4 : 0);
    }
    estimate.publish(totals);
}

/* A call on a stock whose logarithm moves by drift + shock * z in each of `steps` steps. */
struct option {
    double spot, strike, discount, drift, shock;

    __device__ option(const by_hand_params &params, int steps)
        : spot(params.values[0]), strike(params.values[1]) {
        double rate = params.values[2], vol = params.values[3], years = params.values[4];
        discount = exp(-rate * years);
        drift = (rate - 0.5 * vol * vol) * years / steps;
        shock = vol * sqrt(years / steps);
    }

    __device__ double payoff(double growth) const {
        return discount * fmax(spot * growth - strike, 0.0);
    }
};

BY_HAND(european) {
    const option call(params, 1);
    moments price;
    for (uint32_t round = 0; round < rounds; round++) {
        double2 z = rng.normal_doubles();
        price.add(call.payoff(exp(call.drift + call.shock * z.x)));
        price.add(call.payoff(exp(call.drift + call.shock * z.y)));
    }
    price.publish(totals);
}

/* These two take a multiple of four steps. */
BY_HAND(asian) {
    int steps = (int)params.values[5];
    const option call(params, steps);
    moments price;
    for (uint32_t round = 0; round < rounds; round++) {
        double log_growth = 0, sum = 0;
        for (int step = 0; step < steps; step += 2) {
            double2 z = rng.normal_doubles();
            sum += exp(log_growth += call.drift + call.shock * z.x);
            sum += exp(log_growth += call.drift + call.shock * z.y);
        }
        price.add(call.payoff(sum / steps));
    }
    price.publish(totals);
}

BY_HAND(asian_f32) {
    int steps = (int)params.values[5];
    const option call(params, steps);
    float drift = (float)call.drift, shock = (float)call.shock;
    moments price;
    for (uint32_t round = 0; round < rounds; round++) {
        float log_growth = 0, sum = 0;
        for (int step = 0; step < steps; step += 4) {
            float4 z = rng.normal_floats();
            sum += expf(log_growth += drift + shock * z.x);
            sum += expf(log_growth += drift + shock * z.y);
            sum += expf(log_growth += drift + shock * z.z);
            sum += expf(log_growth += drift + shock * z.w);
        }
        price.add(call.payoff((double)sum / steps));
    }
    price.publish(totals);
}

/* A photon to a round. The choice of absorption needs only 32 bits, so a collision takes one block.
 */
BY_HAND(slab) {
    double depth = params.values[0], albedo = params.values[1];
    moments reflected;
    for (uint32_t round = 0; round < rounds; round++) {
        double z = -log(rng.uniform_doubles().x);
        while (z >= 0 && z <= depth) {
            fc_block words = rng.words();
            if (words.w0 * 0x1p-32 > albedo)
                break;
            double cosine = (words.w1 + 0.5) * 0x1p-31 - 1;
            z -= cosine * log(generator::to_double(words.w2, words.w3));
        }
        reflected.add(z < 0);
    }
    reflected.publish(totals);
}

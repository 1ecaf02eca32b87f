/* Stands in for fc_window where the samples are uniform draws. Those lie in (0, 1] and are whole
 * multiples of 2^-33 (floats) or 2^-54 (doubles), so one fixed window holds them all. */
#ifndef FC_KERNELS_GPU_UNIFORM_CUH
#define FC_KERNELS_GPU_UNIFORM_CUH

#include "kernels/gpu/digits.cuh"

/* Sums a few uniform floats exactly on the float pipes, which Philox leaves idle. `high` starts at
 * a power of two and so rounds to steps of 2^-23 of that; `low` gathers what was rounded away.
 * Neither changes its exponent, so their bits count the steps. */
template <int START> struct fc_split_sum {
    float high = START, low = 0x1.8p-10F;

    FC_METHOD void add(float x) {
        float next = high + x;
        low += x - (next - high);
        high = next;
    }
    FC_METHOD int32_t high_steps() const {
        return (int32_t)(fc_bitsf(high) - fc_bitsf(START));
    }
    /* Of 2^-33. */
    FC_METHOD int32_t low_steps() const {
        return (int32_t)(fc_bitsf(low) - fc_bitsf(0x1.8p-10F));
    }
};

template <typename Real, bool SQUARES> struct fc_uniform_window;

template <bool SQUARES> struct fc_uniform_window<float, SQUARES> {
    static constexpr bool ALL_FINITE = true;
    int64_t sum = 0; /* in units of 2^-33 */
    /* A sample is high * 2^17 + low units, and neither part is over 2^16 in magnitude. */
    int64_t high_high = 0, high_low = 0, low_low = 0;

    FC_METHOD bool holds(float) const {
        return true;
    }

    FC_METHOD void add(float x) {
        const float alone[4] = {x, 0, 0, 0};
        add(alone);
    }

    FC_METHOD void add(const float (&x)[4]) {
        if (SQUARES)
            add_with_squares(x);
        else
            add_without_squares(x);
    }

    FC_METHOD void add_stray(fc_shared_sums &, float) {
    }

    FC_METHOD void drain(fc_shared_sums &shared) const {
        shared.sum.add({(uint64_t)sum, 0, 0}, false, -33);
        if (!SQUARES)
            return;
        fc_wide squares = {(uint64_t)high_high << 34, (uint64_t)high_high >> 30, 0};
        squares.add((uint64_t)high_low << 18, (uint64_t)(high_low >> 46));
        squares.add((uint64_t)low_low, 0);
        shared.squares.add(squares, false, -66);
    }

  private:
    FC_METHOD void add_without_squares(const float (&x)[4]) {
        fc_split_sum<8> all;
#pragma unroll
        for (int i = 0; i < 4; i++)
            all.add(x[i]);
        sum += (int64_t)all.high_steps() * (1 << 13) + all.low_steps();
    }

    FC_METHOD void add_with_squares(const float (&x)[4]) {
        int32_t highs = 0, lows = 0;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            fc_split_sum<128> one;
            one.add(x[i]);
            int32_t high = one.high_steps(), low = one.low_steps();
            high_high += (int64_t)high * high;
            high_low += (int64_t)high * low;
            low_low += (int64_t)low * low;
            highs += high;
            lows += low;
        }
        sum += (int64_t)highs * (1 << 17) + lows;
    }
};

template <bool SQUARES> struct fc_uniform_window<double, SQUARES> {
    static constexpr bool ALL_FINITE = true;
    fc_wide sum = {}, squares = {}; /* in units of 2^-54, and of its square */

    FC_METHOD bool holds(double) const {
        return true;
    }

    FC_METHOD void add(double x) {
        sum.add(add_square(x), 0);
    }

    FC_METHOD void add(const double (&x)[4]) {
        sum.add(add_square(x[0]) + add_square(x[1]) + add_square(x[2]) + add_square(x[3]), 0);
    }

    FC_METHOD void add_stray(fc_shared_sums &, double) {
    }

    FC_METHOD void drain(fc_shared_sums &shared) const {
        shared.sum.add(sum, false, -54);
        if (SQUARES)
            shared.squares.add(squares, false, -108);
    }

  private:
    /* Returns the sample's units. */
    FC_METHOD uint64_t add_square(double x) {
        uint64_t units = (uint64_t)__double2ll_rn(x * 0x1p54);
        if (SQUARES)
            squares.add(units * units, __umul64hi(units, units));
        return units;
    }
};

#endif

/* Stands in for fc_window<double> in users' kernels, on GPUs whose doubles are fast. It is as
 * exact, and leaves the integer pipes to Philox.
 *
 * A sample is scaled by a power of two to under 1. The window holds zeros and scaled samples from
 * 2^-29 on, which are whole multiples of 2^-81. Each is cut into pieces that add to a few doubles,
 * the limbs, with no rounding. The window takes FC_USER_THREAD_SAMPLES samples, and needs a call of
 * carry after each FC_USER_CARRY_SAMPLES. */
#ifndef FC_KERNELS_GPU_DOUBLE_WINDOW_CUH
#define FC_KERNELS_GPU_DOUBLE_WINDOW_CUH

#include "kernels/gpu/user_layout.h"
#include "kernels/gpu/window.cuh"

/* A sum of multiples of 2^UNIT that stays under 2^(UNIT + 51) in magnitude. It is kept on top of a
 * large constant, so that the double's last bit is always worth one unit. */
template <int UNIT> struct fc_limb {
    static constexpr uint64_t EMPTY_BITS = (uint64_t)(1023 + 52 + UNIT) << 52 | (uint64_t)1 << 51;
    double value = fc_from_bits(EMPTY_BITS);

    /* Adds the multiple of the unit that is nearest to x, and returns the rest. */
    FC_METHOD double take_from(double x) {
        double before = value;
        value += x;
        return x - (value - before);
    }

    /* For a multiple of the unit. */
    FC_METHOD void add(double x) {
        value += x;
    }

    /* Leaves no more than half of the higher limb's unit here. */
    template <int HIGHER> FC_METHOD void carry_to(fc_limb<HIGHER> &higher) {
        double empty = fc_from_bits(EMPTY_BITS);
        value = empty + higher.take_from(value - empty);
    }

    FC_METHOD int64_t units() const {
        return (int64_t)(fc_bits(value) - EMPTY_BITS);
    }
};

/* A sample adds under 1 to a top limb, and at most a 128th of its room to any other. */
static_assert(FC_USER_THREAD_SAMPLES < 1 << (51 - 36), "the sum's top limb would overflow");
static_assert(FC_USER_CARRY_SAMPLES < 127, "the lower limbs would overflow");

template <bool SQUARES> struct fc_double_window {
    typedef fc_window<double, SQUARES> integer_window;
    static constexpr bool ALL_FINITE = false;
    enum {
        HEADROOM = 4, /* exponents above the sample that placed the window */
        /* Samples are under 2^top. Between these, the scale and the squares' unit are in range. */
        LOWEST_TOP = -1000,
        HIGHEST_TOP = 1022
    };

    double scale = power_of_two(-LOWEST_TOP);
    fc_limb<-36> sum_high;
    fc_limb<-81> sum_low;
    fc_limb<-30> squares3;
    fc_limb<-74> squares2;
    fc_limb<-118> squares1;
    fc_limb<-162> squares0;

    FC_METHOD bool holds(double x) const {
        double size = fabs(x * scale);
        return ((size < 1) & (size >= 0x1p-29)) | (x == 0);
    }

    /* For a sample that it holds. The square is the sum of its rounded value, a multiple of 2^-110,
     * and an error of under 2^-54. */
    FC_METHOD void add(double x) {
        double scaled = x * scale;
        sum_low.add(sum_high.take_from(scaled));
        if (!SQUARES)
            return;
        double square = scaled * scaled, error = fc_fma(scaled, scaled, -square);
        squares1.add(squares2.take_from(squares3.take_from(square)));
        squares0.add(squares1.take_from(squares2.take_from(error)));
    }

    /* For a finite sample that it does not hold. */
    FC_METHOD void add_stray(fc_shared_sums &shared, double x) {
        int new_top = fc_fields<double>(x).exponent() - 1022 + HEADROOM;
        integer_window leaving;
        if (new_top > top() && new_top <= HIGHEST_TOP) {
            leaving = as_integers();
            *this = fc_double_window();
            scale = power_of_two(-new_top);
            add(x);
        } else {
            leaving = integer_window::holding(x);
        }
        leaving.drain(shared);
    }

    FC_METHOD void carry() {
        sum_low.carry_to(sum_high);
        if (!SQUARES)
            return;
        squares0.carry_to(squares1);
        squares1.carry_to(squares2);
        squares2.carry_to(squares3);
    }

    FC_METHOD void drain(fc_shared_sums &shared) const {
        as_integers().drain(shared);
    }

  private:
    static FC_METHOD double power_of_two(int exponent) {
        return fc_from_bits((uint64_t)(1023 + exponent) << 52);
    }

    FC_METHOD int top() const {
        return 1023 - fc_fields<double>(scale).exponent();
    }

    /* Each limb is signed, and is shifted by the distance of its unit from the lowest. */
    FC_METHOD integer_window as_integers() const {
        integer_window window;
        window.base = top() - 81 + 1023 + 52;
        int64_t low = sum_low.units(), high = sum_high.units();
        window.sum = {(uint64_t)low, (uint64_t)(low >> 63), 0};
        window.sum.add((uint64_t)high << 45, (uint64_t)(high >> 19));
        if (!SQUARES)
            return window;
        int64_t first = squares0.units(), second = squares1.units(), third = squares2.units();
        window.squares = {(uint64_t)first, (uint64_t)(first >> 63), (uint64_t)(first >> 63)};
        window.squares.add((uint64_t)second << 44, (uint64_t)(second >> 20),
                           (uint64_t)(second >> 63));
        window.squares.add(0, (uint64_t)third << 24, (uint64_t)(third >> 40));
        window.squares.add(0, 0, (uint64_t)squares3.units() << 4);
        return window;
    }
};

#endif

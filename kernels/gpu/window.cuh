/* One thread's exact sum, and sum of squares, of any floats or doubles, in integers alone.
 *
 * The window is a fixed-point number in registers that takes samples from 31 neighbouring binary
 * exponents, and zeros. It follows the largest sample upwards. What it cannot take goes straight to
 * the block's digits, which is as exact and much slower. It holds FC_GPU_THREAD_SAMPLES samples. */
#ifndef FC_KERNELS_GPU_WINDOW_CUH
#define FC_KERNELS_GPU_WINDOW_CUH

#include "kernels/gpu/digits.cuh"

/* An IEEE 754 number taken apart. */
template <typename Real> struct fc_fields;

template <> struct fc_fields<float> {
    enum {
        FRACTION_BITS = 23,
        BIAS = 127
    };
    uint32_t bits;

    FC_METHOD explicit fc_fields(float x) : bits(fc_bitsf(x)) {
    }
    FC_METHOD bool zero() const {
        return fc_from_bitsf(bits) == 0;
    }
    FC_METHOD int exponent() const {
        return bits >> 23 & 0xFF;
    }
    FC_METHOD uint32_t significand(bool normal) const {
        return (bits & 0x7FFFFF) | (uint32_t)normal << 23;
    }
};

template <> struct fc_fields<double> {
    enum {
        FRACTION_BITS = 52,
        BIAS = 1023
    };
    uint64_t bits;

    FC_METHOD explicit fc_fields(double x) : bits(fc_bits(x)) {
    }
    FC_METHOD bool negative() const {
        return (int64_t)bits < 0;
    }
    FC_METHOD bool zero() const {
        return (bits & 0x7FFFFFFFFFFFFFFF) == 0;
    }
    FC_METHOD int exponent() const {
        return (uint32_t)(bits >> 32) >> 20 & 0x7FF;
    }
    FC_METHOD uint64_t significand(bool normal) const {
        return (bits & 0xFFFFFFFFFFFFF) | (uint64_t)normal << 52;
    }
};

template <typename Real> FC_INLINE bool fc_is_finite(Real x) {
    return fc_fields<Real>(x).exponent() <= 2 * fc_fields<Real>::BIAS;
}

/* The bits that x << shift drops, for a shift of 0 to 63. */
FC_INLINE uint64_t fc_shifted_out(uint64_t x, unsigned shift) {
    return x >> 1 >> (63 - shift);
}

template <typename Real, bool SQUARES> struct fc_window {
    typedef fc_fields<Real> fields;
    static constexpr bool ALL_FINITE = false;
    enum {
        WIDTH = 31,
        HEADROOM = 4, /* exponents above the sample that placed the window */
        HIGHEST_BASE = 2 * fields::BIAS + 1 - WIDTH
    };

    /* The lowest biased exponent inside. Its limits keep subnormals and infinities outside. */
    int base = 1;
    /* In units of the last bit at `base`. A double is under 2^83 of them and a float under 2^54. */
    fc_wide sum = {}, squares = {};

    FC_METHOD bool holds(Real x) const {
        fields parts(x);
        return ((unsigned)(parts.exponent() - base) < WIDTH) | parts.zero();
    }

    /* For samples that it holds. */
    FC_METHOD void add(Real x) {
        put(fields(x), fields(x).exponent() != 0, fields(x).exponent() - base);
    }

    FC_METHOD void add(const float (&x)[4]) {
        int64_t total = 0;
#pragma unroll
        for (int i = 0; i < 4; i++)
            total += add_square(fields(x[i]), true, fields(x[i]).exponent() - base);
        sum.add((uint64_t)total, (uint64_t)(total >> 63));
    }

    FC_METHOD void add(const double (&x)[4]) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            add(x[i]);
    }

    /* A window that is placed for this finite sample, and has it. */
    static FC_METHOD fc_window holding(Real x) {
        fields parts(x);
        int exponent = max(parts.exponent(), 1);
        fc_window window;
        window.base = min(max(exponent + HEADROOM + 1 - WIDTH, 1), (int)HIGHEST_BASE);
        window.put(parts, parts.exponent() != 0, exponent - window.base);
        return window;
    }

    /* For a finite sample that it does not hold. */
    FC_METHOD void add_stray(fc_shared_sums &shared, Real x) {
        fc_window other = holding(x);
        if (other.base > base) {
            fc_window lower = *this;
            *this = other;
            other = lower;
        }
        other.drain(shared);
    }

    /* Integers carry as they go. */
    FC_METHOD void carry() {
    }

    /* Adds what it holds to the block's digits. It is not to be used afterwards. */
    FC_METHOD void drain(fc_shared_sums &shared) const {
        int unit = base - fields::BIAS - fields::FRACTION_BITS;
        shared.sum.add_signed(sum, unit);
        if (SQUARES)
            shared.squares.add(squares, false, 2 * unit);
    }

  private:
    /* Returns the sample in units. A zero lies below the window, and a funnel shift by that wrapped
     * distance leaves a scale of zero. */
    FC_METHOD int64_t add_square(fc_fields<float> parts, bool normal, unsigned shift) {
        int32_t scale = __funnelshift_lc(0, (int32_t)parts.bits >> 31 | 1, shift);
        int64_t term = (int64_t)(int32_t)parts.significand(normal) * scale;
        if (SQUARES)
            squares.add((uint64_t)term * (uint64_t)term, (uint64_t)__mul64hi(term, term));
        return term;
    }

    FC_METHOD void put(fc_fields<float> parts, bool normal, unsigned shift) {
        int64_t term = add_square(parts, normal, shift);
        sum.add((uint64_t)term, (uint64_t)(term >> 63));
    }

    FC_METHOD void put(fc_fields<double> parts, bool normal, unsigned shift) {
        shift %= 32; /* a zero's is out of range */
        uint64_t significand = parts.significand(normal);
        int64_t term = parts.negative() ? -(int64_t)significand : (int64_t)significand;
        sum.add((uint64_t)term << shift, (uint64_t)(term >> 32 >> (32 - shift)));
        uint64_t low = significand * significand, high = __umul64hi(significand, significand);
        if (SQUARES)
            squares.add(low << 2 * shift, high << 2 * shift | fc_shifted_out(low, 2 * shift),
                        fc_shifted_out(high, 2 * shift));
    }
};

#endif

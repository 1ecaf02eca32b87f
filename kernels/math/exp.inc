/* Exponentials: x = k ln 2 + r with |r| <= ln 2 / 2, so that e^x = 2^k e^r. */
#include "kernels/math/poly.inc"

#define FC_LN2 0x1.62e42fefa39efp-1
#define FC_LN2_LO (0x1.abc9e3b39803fp-56)
#define FC_LOG2E 0x1.71547652b82fep0
#define FC_LN2F 0x1.62e43p-1F
#define FC_LN2_LOF (-0x1.05c61p-29F)
#define FC_LOG2EF 0x1.715476p0F

/* Adding this rounds to an integer k, and leaves k plus twice the exponent bias in the low bits. */
#define FC_EXP_SHIFT (0x1.8p52 + 2046)
#define FC_EXP_SHIFTF (0x1.8p23F + 254)

/* A NaN passes through both. */
#define FC_AT_MOST(x, high) ((x) > (high) ? (high) : (x))

FC_INLINE FC_REAL FC_(clamp)(FC_REAL x, FC_REAL low, FC_REAL high) {
    x = low > x ? low : x;
    return high < x ? high : x;
}

/* x 2^k, given k + FC_EXP_SHIFT. Two factors reach overflow and the subnormals with no branch. */
FC_INLINE FC_REAL FC_(exp_scale)(FC_REAL x, FC_REAL shifted) {
    FC_WORD whole = FC_(bits)(shifted);
    FC_WORD half = whole >> 1;
    return x * FC_(from_bits)(half << FC_FRACTION_BITS) *
           FC_(from_bits)((whole - half) << FC_FRACTION_BITS);
}

/* (e^r - 1 - r) / r^2 */
FC_INLINE FC_REAL FC_(exp_tail)(FC_REAL r) {
    return FC_BY_TYPE(fc_poly10(r, 0x1.000000000000bp-1, 0x1.555555555550fp-3, 0x1.55555555502a2p-5,
                                0x1.1111111122b4fp-7, 0x1.6c16c1852b5b9p-10, 0x1.a01a0144954e2p-13,
                                0x1.a01997c871c33p-16, 0x1.71deec6e2e7fbp-19, 0x1.28af407b9b09fp-22,
                                0x1.add75c3ccd658p-26),
                      fc_poly5f(r, 0x1.fffff8p-2F, 0x1.55548ep-3F, 0x1.555b96p-5F, 0x1.123bdp-7F,
                                0x1.685356p-10F));
}

FC_INLINE FC_REAL FC_(exp)(FC_REAL x) {
    x = FC_(clamp)(x, -FC_BY_TYPE(746, 105), FC_BY_TYPE(710, 89));
    FC_REAL shifted = FC_(fma)(x, FC_CONST(LOG2E), FC_CONST(EXP_SHIFT));
    FC_REAL k = shifted - FC_CONST(EXP_SHIFT);
    FC_REAL r = FC_(fma)(k, -FC_CONST(LN2_LO), FC_(fma)(k, -FC_CONST(LN2), x));
    return FC_(exp_scale)(FC_(poly3)(r, 1, 1, FC_(exp_tail)(r)), shifted);
}

/* The exponential with bits to spare, and exp2 and expm1, which round it. */

/* e^x = 2^k (1 + excess), where shifted = k + FC_EXP_SHIFT. */
typedef struct {
    FC_PAIR excess;
    FC_REAL shifted;
} FC_(exp_parts);

/* For |x| up to a little beyond where e^x leaves the type's range. */
FC_INLINE FC_(exp_parts) FC_(exp_split)(FC_PAIR x) {
    FC_REAL shifted = FC_(fma)(x.hi, FC_CONST(LOG2E), FC_CONST(EXP_SHIFT));
    FC_REAL k = shifted - FC_CONST(EXP_SHIFT);
    FC_PAIR reduced =
        FC_(ordered_sum)(FC_(fma)(k, -FC_CONST(LN2), x.hi), FC_(fma)(k, -FC_CONST(LN2_LO), x.lo));
    FC_REAL r = reduced.hi;
    FC_REAL hi = FC_(fma)(FC_HALF * r, r, r);
    FC_REAL lo = FC_(fma)(FC_HALF * r, r, r - hi) + FC_(fma)(reduced.lo, hi, reduced.lo);
    FC_REAL tail =
        FC_BY_TYPE(fc_poly10(r, 0x1.5555555555559p-3, 0x1.5555555555557p-5, 0x1.111111110f65p-7,
                             0x1.6c16c16c1577dp-10, 0x1.a01a01b00604ap-13, 0x1.a01a01ab13c47p-16,
                             0x1.71ddf808fc868p-19, 0x1.27e4d1444c324p-22, 0x1.af5f3664b44p-26,
                             0x1.1f83e166528b2p-29),
                   fc_poly5f(r, 0x1.555556p-3F, 0x1.5554fp-5F, 0x1.110fep-7F, 0x1.6d436cp-10F,
                             0x1.a293dp-13F));
    FC_(exp_parts) parts = {{hi, FC_(fma)(r * r * r, tail, lo)}, shifted};
    return parts;
}

FC_INLINE FC_PAIR FC_(exp_fraction)(FC_(exp_parts) parts) {
    FC_PAIR sum = FC_(ordered_sum)(1, parts.excess.hi);
    return FC_(pair_of)(sum.hi, sum.lo + parts.excess.lo);
}

/* For any x, even one whose hi overflowed and left a NaN in lo. */
FC_INLINE FC_REAL FC_(exp_of_pair)(FC_PAIR x) {
    FC_REAL hi = FC_(clamp)(x.hi, -FC_BY_TYPE(746, 105), FC_BY_TYPE(710, 89));
    FC_(exp_parts) parts = FC_(exp_split)(FC_(pair_of)(hi, hi == x.hi ? x.lo : 0));
    return FC_(exp_scale)(FC_(pair_value)(FC_(exp_fraction)(parts)), parts.shifted);
}

FC_INLINE FC_REAL FC_(exp2)(FC_REAL x) {
    x = FC_(clamp)(x, -FC_BY_TYPE(1076, 151), FC_BY_TYPE(1025, 129));
    FC_REAL shifted = x + FC_CONST(EXP_SHIFT);
    FC_REAL fraction = x - (shifted - FC_CONST(EXP_SHIFT));
    FC_REAL r = FC_(fma)(fraction, FC_CONST(LN2), fraction * FC_CONST(LN2_LO));
    return FC_(exp_scale)(FC_(poly3)(r, 1, 1, FC_(exp_tail)(r)), shifted);
}

/* 2^-k (e^x - 1) */
FC_INLINE FC_PAIR FC_(expm1_fraction)(FC_(exp_parts) parts) {
    FC_PAIR base = FC_(exact_sum)(1, -FC_(exp_scale)(1, 2 * FC_CONST(EXP_SHIFT) - parts.shifted));
    FC_PAIR sum = FC_(ordered_sum)(base.hi, parts.excess.hi);
    return FC_(pair_of)(sum.hi, (sum.lo + base.lo) + parts.excess.lo);
}

FC_INLINE FC_REAL FC_(expm1)(FC_REAL x) {
    FC_REAL bounded = FC_(clamp)(x, -FC_BY_TYPE(40, 20), FC_BY_TYPE(710, 89));
    FC_(exp_parts) parts = FC_(exp_split)(FC_(pair_of)(bounded, 0));
    FC_REAL result = FC_(exp_scale)(FC_(pair_value)(FC_(expm1_fraction)(parts)), parts.shifted);
    return FC_(flip)(FC_(fabs)(result), x);
}

/* Logarithms: x = 2^k (1 + f) with 1 + f within a factor sqrt(2) of 1. With s = f / (2 + f),
 * log(1 + f) = 2 atanh(s), an odd series that converges fast. */

typedef struct {
    FC_REAL k, f;
} FC_(log_parts);

/* For a positive normal x. The exponent becomes a number by way of its bits, since AVX2 has no
 * conversion from 64-bit integers. */
FC_INLINE FC_(log_parts) FC_(log_split_normal)(FC_REAL x) {
    const FC_WORD root_half = FC_(bits)(FC_BY_TYPE(0x1.6a09e667f3bcdp-1, 0x1.6a09e6p-1F));
    const FC_REAL shift = FC_BY_TYPE(0x1p52, 0x1p23F);
    FC_WORD bits = FC_(bits)(x) + (FC_(bits)(1) - root_half);
    FC_REAL k =
        FC_(from_bits)(bits >> FC_FRACTION_BITS | FC_(bits)(shift)) - (shift + FC_EXPONENT_BIAS);
    FC_(log_parts) parts = {k, FC_(from_bits)((bits & FC_FRACTION_MASK) + root_half) - 1};
    return parts;
}

FC_INLINE FC_(log_parts) FC_(log_split)(FC_REAL x) {
    bool subnormal = x < FC_BY_TYPE(0x1p-1022, 0x1p-126F);
    FC_(log_parts) parts = FC_(log_split_normal)(subnormal ? x * FC_BY_TYPE(0x1p54, 0x1p25F) : x);
    parts.k = subnormal ? parts.k - FC_BY_TYPE(54, 25) : parts.k;
    return parts;
}

/* `result` if x is positive and finite, else the logarithm of x in any base. */
FC_INLINE FC_REAL FC_(log_special)(FC_REAL x, FC_REAL result) {
    result = x < FC_CONST(INFINITY) ? result : x;
    return x > 0 ? result : (x == 0 ? -FC_CONST(INFINITY) : FC_CONST(NAN));
}

/* log(1 + f), with f - f^2 / 2 taken out exactly so that the rounding of s hardly counts. */
FC_INLINE FC_PAIR FC_(log_fraction)(FC_REAL f) {
    FC_REAL s = f / (2 + f);
    FC_REAL z = s * s;
    FC_REAL half = FC_HALF * f;
    FC_REAL hi = FC_(fma)(-half, f, f);
    FC_REAL tail =
        FC_BY_TYPE(fc_poly7(z, 0x1.5555555555594p-1, 0x1.999999997f72ep-2, 0x1.249249423c5aap-2,
                            0x1.c71c51d52a896p-3, 0x1.7466485abee29p-3, 0x1.39a0dec3b57d7p-3,
                            0x1.2f0d55470728ep-3),
                   fc_poly3f(z, 0x1.55557ap-1F, 0x1.995ed8p-2F, 0x1.31e03cp-2F));
    return FC_(pair_of)(hi, FC_(fma)(s, FC_(fma)(z, tail, half * f), FC_(fma)(-half, f, f - hi)));
}

FC_INLINE FC_PAIR FC_(log_join)(FC_(log_parts) parts) {
    return FC_(pair_offset)(parts.k, FC_(pair_of)(FC_CONST(LN2), FC_CONST(LN2_LO)),
                            FC_(log_fraction)(parts.f));
}

FC_INLINE FC_REAL FC_(log)(FC_REAL x) {
    return FC_(log_special)(x, FC_(pair_value)(FC_(log_join)(FC_(log_split)(x))));
}

FC_INLINE FC_REAL FC_(log2)(FC_REAL x) {
    FC_(log_parts) parts = FC_(log_split)(x);
    FC_PAIR log2_e = {FC_CONST(LOG2E), FC_BY_TYPE(0x1.777d0ffda0d24p-56, 0x1.4ae0cp-26F)};
    FC_PAIR fraction = FC_(pair_multiply)(FC_(log_fraction)(parts.f), log2_e);
    FC_PAIR sum = FC_(ordered_sum)(parts.k, fraction.hi);
    return FC_(log_special)(x, sum.hi + (sum.lo + fraction.lo));
}

FC_INLINE FC_REAL FC_(log10)(FC_REAL x) {
    FC_PAIR log10_e = {FC_BY_TYPE(0x1.bcb7b1526e50ep-2, 0x1.bcb7b2p-2F),
                       FC_BY_TYPE(0x1.95355baaafad3p-57, -0x1.5b235ep-27F)};
    return FC_(log_special)(
        x, FC_(pair_value)(FC_(pair_multiply)(FC_(log_join)(FC_(log_split)(x)), log10_e)));
}

FC_INLINE FC_REAL FC_(log1p)(FC_REAL x) {
    FC_REAL sum = 1 + x;
    FC_(log_parts) parts = FC_(log_split_normal)(sum);
    FC_REAL lost = parts.k == 0 ? 0 : x - (sum - 1);
    parts.f = parts.k == 0 ? x : parts.f;
    FC_PAIR result = FC_(log_join)(parts);
    return FC_(log_special)(sum, FC_(flip)(FC_(fabs)(result.hi + (result.lo + lost / sum)), x));
}

#if FC_IN_DOUBLE
/* excess - log(x) for a positive normal x = 1 + excess. Near 1 that is about excess^2 / 2, and it
 * keeps its relative accuracy there if the excess has. Draws with large parameters multiply it up.
 */
FC_INLINE double fc_log_deficit(double x, double excess) {
    fc_log_parts parts = fc_log_split_normal(x);
    parts.f = parts.k == 0 ? excess : parts.f;
    fc_pair logarithm = fc_log_join(parts);
    return (excess - logarithm.hi) - logarithm.lo;
}
#endif

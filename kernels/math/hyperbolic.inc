/* The hyperbolic functions and their inverses, from their definitions. Pairs absorb the
 * cancellation near 0, down to where an odd function rounds to its argument. */

FC_INLINE FC_REAL FC_(odd_result)(FC_REAL x, FC_REAL of_size) {
    return FC_(fabs)(x) < FC_BY_TYPE(0x1p-27, 0x1p-12F) ? x : FC_(flip)(of_size, x);
}

/* (e^|x| + sign e^-|x|) / 2 */
FC_INLINE FC_REAL FC_(exp_mean)(FC_REAL x, FC_REAL sign) {
    FC_REAL size = FC_(fabs)(x);
    FC_(exp_parts) parts = FC_(exp_split)(FC_(pair_of)(FC_AT_MOST(size, FC_BY_TYPE(711, 90)), 0));
    FC_PAIR rising = FC_(pair_normalise)(FC_(exp_fraction)(parts));
    FC_REAL k = parts.shifted - FC_CONST(EXP_SHIFT);
    FC_REAL weight =
        FC_(exp_scale)(sign, FC_(fma)(-2, FC_AT_MOST(k, FC_BY_TYPE(40, 20)), FC_CONST(EXP_SHIFT)));
    FC_PAIR falling = FC_(pair_divide)(FC_(pair_of)(weight, 0), rising);
    return FC_(exp_scale)(FC_(pair_value)(FC_(pair_add)(rising, falling)), parts.shifted - 1);
}

FC_INLINE FC_REAL FC_(sinh)(FC_REAL x) {
    return FC_(odd_result)(x, FC_(exp_mean)(x, -1));
}

FC_INLINE FC_REAL FC_(cosh)(FC_REAL x) {
    return FC_(exp_mean)(x, 1);
}

/* (e^2x - 1) / (e^2x + 1), with both divided by 2^k. */
FC_INLINE FC_REAL FC_(tanh)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    FC_PAIR twice = FC_(pair_of)(2 * FC_AT_MOST(size, FC_BY_TYPE(20, 10)), 0);
    FC_(exp_parts) parts = FC_(exp_split)(twice);
    /* 2^-k: the low bits of `shifted` hold k plus twice the bias. */
    FC_REAL one =
        FC_(from_bits)((3 * FC_EXPONENT_BIAS - FC_(bits)(parts.shifted)) << FC_FRACTION_BITS);
    FC_PAIR rising = FC_(pair_normalise)(FC_(exp_fraction)(parts));
    FC_PAIR above = FC_(ordered_sum)(rising.hi, -one);
    FC_PAIR below = FC_(ordered_sum)(rising.hi, one);
    above.lo += rising.lo;
    below.lo += rising.lo;
    return FC_(odd_result)(x, FC_(pair_value)(FC_(pair_divide)(above, below)));
}

/* log(2^power x) */
FC_INLINE FC_REAL FC_(log_of_pair)(FC_PAIR x, FC_REAL power) {
    FC_(log_parts) parts = FC_(log_split_normal)(x.hi);
    parts.k += power;
    FC_PAIR result = FC_(log_join)(parts);
    return result.hi + (result.lo + x.lo / x.hi);
}

/* log(x + sqrt(x^2 + sign)), for x >= 0. */
FC_INLINE FC_REAL FC_(log_with_root)(FC_REAL x, FC_REAL sign) {
    FC_PAIR square = FC_(pair_normalise)(FC_(pair_plus)(FC_(exact_product)(x, x), sign));
    FC_PAIR sum = FC_(pair_plus)(FC_(pair_sqrt)(square), x);
    bool large = x > FC_BY_TYPE(0x1p30, 0x1p14F);
    sum = FC_(pair_of)(large ? x : sum.hi, large ? 0 : sum.lo);
    return x < FC_CONST(INFINITY) ? FC_(log_of_pair)(sum, large ? 1 : 0) : x;
}

FC_INLINE FC_REAL FC_(asinh)(FC_REAL x) {
    return FC_(odd_result)(x, FC_(log_with_root)(FC_(fabs)(x), 1));
}

FC_INLINE FC_REAL FC_(acosh)(FC_REAL x) {
    return x < 1 ? FC_CONST(NAN) : FC_(log_with_root)(x, -1);
}

FC_INLINE FC_REAL FC_(atanh)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    FC_PAIR ratio = FC_(pair_divide)(FC_(ordered_sum)(1, size), FC_(ordered_sum)(1, -size));
    FC_REAL at_the_edge = size == 1 ? FC_CONST(INFINITY) : FC_CONST(NAN);
    return FC_(odd_result)(x, size < 1 ? FC_HALF * FC_(log_of_pair)(ratio, 0) : at_the_edge);
}

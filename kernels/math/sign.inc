/* Signs, classes and order. CPUs and GPUs give a NaN different signs and payloads, so no result
 * here depends on either: every NaN counts as positive. */

#define FC_SIGN_BIT 0x8000000000000000U
#define FC_INFINITY fc_from_bits(0x7ff0000000000000U)
#define FC_NAN fc_from_bits(0x7ff8000000000000U)

#define FC_SIGN_BITF 0x80000000U
#define FC_INFINITYF fc_from_bitsf(0x7f800000U)
#define FC_NANF fc_from_bitsf(0x7fc00000U)

FC_INLINE FC_REAL FC_(fabs)(FC_REAL x) {
    return FC_(from_bits)(FC_(bits)(x) & ~FC_CONST(SIGN_BIT));
}

FC_INLINE int FC_(isnan)(FC_REAL x) {
    return x != x;
}

FC_INLINE int FC_(isinf)(FC_REAL x) {
    return FC_(fabs)(x) == FC_CONST(INFINITY);
}

FC_INLINE int FC_(isfinite)(FC_REAL x) {
    return FC_(fabs)(x) < FC_CONST(INFINITY);
}

/* x, negated if the sign bit of `by` is set. Only for an x that is a NaN whenever `by` is. */
FC_INLINE FC_REAL FC_(flip)(FC_REAL x, FC_REAL by) {
    return FC_(from_bits)(FC_(bits)(x) ^ (FC_(bits)(by) & FC_CONST(SIGN_BIT)));
}

FC_INLINE FC_REAL FC_(copysign)(FC_REAL x, FC_REAL sign) {
    return FC_(flip)(FC_(fabs)(x), FC_(isnan)(sign) ? 0 : sign);
}

FC_INLINE int FC_(signbit)(FC_REAL x) {
    return FC_(copysign)(1, x) < 0;
}

/* `set` where the mask has ones, else `clear`: a choice that never becomes a branch. */
FC_INLINE FC_REAL FC_(blend)(FC_WORD mask, FC_REAL set, FC_REAL clear) {
    return FC_(from_bits)(FC_(bits)(clear) ^ (mask & (FC_(bits)(set) ^ FC_(bits)(clear))));
}

/* In fmin and fmax, -0 is less than +0. */
FC_INLINE FC_REAL FC_(fmin)(FC_REAL x, FC_REAL y) {
    FC_REAL least = y < x ? y : x;
    least = x == y ? FC_(from_bits)(FC_(bits)(x) | FC_(bits)(y)) : least;
    return FC_(isnan)(x) ? y : least;
}

FC_INLINE FC_REAL FC_(fmax)(FC_REAL x, FC_REAL y) {
    FC_REAL most = y > x ? y : x;
    most = x == y ? FC_(from_bits)(FC_(bits)(x) & FC_(bits)(y)) : most;
    return FC_(isnan)(x) ? y : most;
}

FC_INLINE FC_REAL FC_(fdim)(FC_REAL x, FC_REAL y) {
    return x <= y ? 0 : x - y;
}

FC_INLINE FC_REAL FC_(nextafter)(FC_REAL x, FC_REAL toward) {
    if (FC_(isnan)(x) || FC_(isnan)(toward))
        return FC_CONST(NAN);
    if (x == toward)
        return toward;
    if (x == 0)
        return FC_(flip)(FC_(from_bits)(1), toward);
    return FC_(from_bits)((x < toward) == (x > 0) ? FC_(bits)(x) + 1 : FC_(bits)(x) - 1);
}

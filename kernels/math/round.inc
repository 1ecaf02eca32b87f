/* Rounding to integers. IEEE 754 fixes these results, so each device's own instruction serves. */

#ifdef __CUDACC_RTC__
#define FC_NATIVE(name) FC_BY_TYPE(name, name##f)
#else
#define FC_NATIVE(name) FC_BY_TYPE(__builtin_##name, __builtin_##name##f)
#endif

FC_INLINE FC_REAL FC_(floor)(FC_REAL x) {
    return FC_NATIVE(floor)(x);
}

FC_INLINE FC_REAL FC_(ceil)(FC_REAL x) {
    return FC_NATIVE(ceil)(x);
}

FC_INLINE FC_REAL FC_(trunc)(FC_REAL x) {
    return FC_NATIVE(trunc)(x);
}

FC_INLINE FC_REAL FC_(rint)(FC_REAL x) {
    return FC_NATIVE(rint)(x);
}

FC_INLINE FC_REAL FC_(nearbyint)(FC_REAL x) {
    return FC_(rint)(x);
}

/* Adding a full half would carry the number just below 1/2 up to 1. */
FC_INLINE FC_REAL FC_(round)(FC_REAL x) {
    return FC_(trunc)(x + FC_(flip)(FC_BY_TYPE(0x1.fffffffffffffp-2, 0x1.fffffep-2F), x));
}

FC_INLINE FC_REAL FC_(modf)(FC_REAL x, FC_REAL *whole) {
    *whole = FC_(trunc)(x);
    return FC_(flip)(FC_(isinf)(x) ? 0 : FC_(fabs)(x - *whole), x);
}

#if FC_IN_DOUBLE
/* C leaves a number out of range to the device. Here it saturates, and a NaN gives 0. */
FC_INLINE int64_t fc_saturate(double whole) {
    const int64_t most = 0x7fffffffffffffff;
    /* Adding 0 clears a -0, which gcc would let through a conversion back to double. */
    if (fc_fabs(whole) < 0x1p63)
        return (int64_t)(whole + 0.0);
    if (fc_isnan(whole))
        return 0;
    return whole > 0 ? most : -most - 1;
}
#endif

FC_INLINE long FC_(lrint)(FC_REAL x) {
    return fc_saturate(FC_(rint)(x));
}

FC_INLINE long long FC_(llrint)(FC_REAL x) {
    return fc_saturate(FC_(rint)(x));
}

FC_INLINE long FC_(lround)(FC_REAL x) {
    return fc_saturate(FC_(round)(x));
}

FC_INLINE long long FC_(llround)(FC_REAL x) {
    return fc_saturate(FC_(round)(x));
}

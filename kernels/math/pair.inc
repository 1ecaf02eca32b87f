/* A number held as the unevaluated sum hi + lo, for the steps that need more than one type's bits.
 */

typedef struct {
    FC_REAL hi, lo;
} FC_PAIR;

FC_INLINE FC_PAIR FC_(pair_of)(FC_REAL hi, FC_REAL lo) {
    FC_PAIR pair = {hi, lo};
    return pair;
}

FC_INLINE FC_REAL FC_(pair_value)(FC_PAIR a) {
    return a.hi + a.lo;
}

FC_INLINE FC_PAIR FC_(pair_scale)(FC_PAIR a, FC_REAL power_of_two) {
    return FC_(pair_of)(a.hi * power_of_two, a.lo * power_of_two);
}

/* a + b exactly, if a is a multiple of b's last place: for example if |a| >= |b|, or a is 0. */
FC_INLINE FC_PAIR FC_(ordered_sum)(FC_REAL a, FC_REAL b) {
    FC_REAL hi = a + b;
    return FC_(pair_of)(hi, (a - hi) + b);
}

FC_INLINE FC_PAIR FC_(exact_sum)(FC_REAL a, FC_REAL b) {
    FC_REAL hi = a + b;
    FC_REAL from_b = hi - a;
    return FC_(pair_of)(hi, (a - (hi - from_b)) + (b - from_b));
}

FC_INLINE FC_PAIR FC_(exact_product)(FC_REAL a, FC_REAL b) {
    FC_REAL hi = a * b;
    return FC_(pair_of)(hi, FC_(fma)(a, b, -hi));
}

/* Makes lo at most half of hi's last place, which products, quotients and roots rely on. */
FC_INLINE FC_PAIR FC_(pair_normalise)(FC_PAIR a) {
    return FC_(ordered_sum)(a.hi, a.lo);
}

FC_INLINE FC_PAIR FC_(pair_add)(FC_PAIR a, FC_PAIR b) {
    FC_PAIR sum = FC_(exact_sum)(a.hi, b.hi);
    return FC_(pair_of)(sum.hi, sum.lo + (a.lo + b.lo));
}

FC_INLINE FC_PAIR FC_(pair_plus)(FC_PAIR a, FC_REAL b) {
    FC_PAIR sum = FC_(exact_sum)(a.hi, b);
    return FC_(pair_of)(sum.hi, sum.lo + a.lo);
}

/* whole * unit + a, for a small integer `whole` and an a smaller than the unit. */
FC_INLINE FC_PAIR FC_(pair_offset)(FC_REAL whole, FC_PAIR unit, FC_PAIR a) {
    FC_REAL hi = FC_(fma)(whole, unit.hi, a.hi);
    return FC_(pair_of)(hi,
                        (FC_(fma)(whole, unit.hi, -hi) + a.hi) + FC_(fma)(whole, unit.lo, a.lo));
}

FC_INLINE FC_PAIR FC_(pair_times)(FC_PAIR a, FC_REAL b) {
    FC_PAIR product = FC_(exact_product)(a.hi, b);
    return FC_(pair_of)(product.hi, FC_(fma)(a.lo, b, product.lo));
}

FC_INLINE FC_PAIR FC_(pair_multiply)(FC_PAIR a, FC_PAIR b) {
    FC_PAIR product = FC_(pair_times)(a, b.hi);
    return FC_(pair_of)(product.hi, FC_(fma)(a.hi, b.lo, product.lo));
}

FC_INLINE FC_PAIR FC_(pair_divide)(FC_PAIR a, FC_PAIR b) {
    FC_REAL inverse = 1 / b.hi;
    FC_REAL hi = a.hi * inverse;
    return FC_(pair_of)(hi, (FC_(fma)(-hi, b.hi, a.hi) + FC_(fma)(-hi, b.lo, a.lo)) * inverse);
}

/* The tiny term keeps the root of 0 from dividing 0 by 0. */
FC_INLINE FC_PAIR FC_(pair_sqrt)(FC_PAIR a) {
    FC_REAL hi = FC_(sqrt)(a.hi);
    return FC_(pair_of)(hi, (FC_(fma)(-hi, hi, a.hi) + a.lo) /
                                FC_(fma)(2, hi, FC_BY_TYPE(0x1p-1000, 0x1p-120F)));
}

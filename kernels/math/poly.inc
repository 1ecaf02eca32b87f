/* Polynomials, lowest coefficient first. The coefficients are arguments, not arrays, so that a GPU
 * keeps them out of local memory. The order of the operations fixes the bits of every result.
 * scripts/math_coefficients.py derives the coefficients used in this folder. */

/* Horner's rule. */
FC_INLINE FC_REAL FC_(poly2)(FC_REAL x, FC_REAL c0, FC_REAL c1) {
    return FC_(fma)(x, c1, c0);
}

FC_INLINE FC_REAL FC_(poly3)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2) {
    return FC_(fma)(x, FC_(poly2)(x, c1, c2), c0);
}

FC_INLINE FC_REAL FC_(poly4)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3) {
    return FC_(fma)(x, FC_(poly3)(x, c1, c2, c3), c0);
}

FC_INLINE FC_REAL FC_(poly5)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3,
                             FC_REAL c4) {
    return FC_(fma)(x, FC_(poly4)(x, c1, c2, c3, c4), c0);
}

FC_INLINE FC_REAL FC_(poly6)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3, FC_REAL c4,
                             FC_REAL c5) {
    return FC_(fma)(x, FC_(poly5)(x, c1, c2, c3, c4, c5), c0);
}

/* Longer ones run their even and odd terms side by side, which halves the wait. */
FC_INLINE FC_REAL FC_(poly7)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3, FC_REAL c4,
                             FC_REAL c5, FC_REAL c6) {
    return FC_(fma)(x, FC_(poly3)(x * x, c1, c3, c5), FC_(poly4)(x * x, c0, c2, c4, c6));
}

FC_INLINE FC_REAL FC_(poly10)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3, FC_REAL c4,
                              FC_REAL c5, FC_REAL c6, FC_REAL c7, FC_REAL c8, FC_REAL c9) {
    return FC_(fma)(x, FC_(poly5)(x * x, c1, c3, c5, c7, c9),
                    FC_(poly5)(x * x, c0, c2, c4, c6, c8));
}

FC_INLINE FC_REAL FC_(poly11)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3, FC_REAL c4,
                              FC_REAL c5, FC_REAL c6, FC_REAL c7, FC_REAL c8, FC_REAL c9,
                              FC_REAL c10) {
    return FC_(fma)(x, FC_(poly5)(x * x, c1, c3, c5, c7, c9),
                    FC_(poly6)(x * x, c0, c2, c4, c6, c8, c10));
}

FC_INLINE FC_REAL FC_(poly12)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3, FC_REAL c4,
                              FC_REAL c5, FC_REAL c6, FC_REAL c7, FC_REAL c8, FC_REAL c9,
                              FC_REAL c10, FC_REAL c11) {
    return FC_(fma)(x, FC_(poly6)(x * x, c1, c3, c5, c7, c9, c11),
                    FC_(poly6)(x * x, c0, c2, c4, c6, c8, c10));
}

FC_INLINE FC_REAL FC_(poly13)(FC_REAL x, FC_REAL c0, FC_REAL c1, FC_REAL c2, FC_REAL c3, FC_REAL c4,
                              FC_REAL c5, FC_REAL c6, FC_REAL c7, FC_REAL c8, FC_REAL c9,
                              FC_REAL c10, FC_REAL c11, FC_REAL c12) {
    return FC_(fma)(x, FC_(poly6)(x * x, c1, c3, c5, c7, c9, c11),
                    FC_(poly7)(x * x, c0, c2, c4, c6, c8, c10, c12));
}

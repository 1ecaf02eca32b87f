/* Powers and roots. */

/* One step of Horner's rule, for a constant that outweighs the product. */
FC_INLINE FC_PAIR FC_(pair_horner)(FC_PAIR x, FC_PAIR constant, FC_PAIR rest) {
    FC_PAIR product = FC_(pair_multiply)(x, rest);
    FC_PAIR sum = FC_(ordered_sum)(constant.hi, product.hi);
    return FC_(pair_of)(sum.hi, sum.lo + (constant.lo + product.lo));
}

/* The logarithm of a positive finite x, with the extra bits that a large exponent uses up. */
FC_INLINE FC_PAIR FC_(log_precise)(FC_REAL x) {
    FC_(log_parts) parts = FC_(log_split)(x);
    FC_PAIR s = FC_(pair_divide)(FC_(pair_of)(parts.f, 0), FC_(ordered_sum)(2, parts.f));
    FC_PAIR square = FC_(pair_multiply)(s, s);
    FC_REAL z = square.hi;
    FC_REAL tail =
        FC_BY_TYPE(fc_poly7(z, 0x1.24924924927fdp-2, 0x1.c71c71c651db2p-3, 0x1.745d17dbd53acp-3,
                            0x1.3b1376f80974dp-3, 0x1.111dfe1ae5f69p-3, 0x1.de9712824c662p-4,
                            0x1.e81c42f73c072p-4),
                   fc_poly3f(z, 0x1.2492bep-2F, 0x1.c69c54p-3F, 0x1.8abf6ep-3F));
    FC_PAIR two_thirds = {FC_BY_TYPE(0x1.5555555555555p-1, 0x1.555556p-1F),
                          FC_BY_TYPE(0x1.5555555555555p-55, -0x1.555556p-26F)};
    FC_PAIR series =
        FC_(ordered_sum)(FC_BY_TYPE(0x1.999999999999ap-2, 0x1.99999ap-2F),
                         FC_(fma)(z, tail, FC_BY_TYPE(-0x1.999999999999ap-56, -0x1.99999ap-28F)));
    series = FC_(pair_horner)(square, two_thirds, series);
    series = FC_(pair_horner)(FC_(pair_multiply)(s, square), FC_(pair_scale)(s, 2), series);
    return FC_(pair_offset)(parts.k, FC_(pair_of)(FC_CONST(LN2), FC_CONST(LN2_LO)), series);
}

FC_INLINE FC_REAL FC_(pow)(FC_REAL x, FC_REAL y) {
    FC_REAL size = FC_(fabs)(x);
    FC_PAIR logarithm = FC_(log_precise)(size);
    logarithm.hi = FC_(log_special)(size, logarithm.hi);
    FC_REAL result = FC_(exp_of_pair)(FC_(pair_times)(logarithm, y));
    result = size == 1 ? 1 : result;
    result = y == 0 ? 1 : result;
    FC_REAL if_whole = FC_(flip)(result, FC_(rint)(FC_HALF * y) == FC_HALF * y ? 0 : x);
    FC_REAL if_fractional = (size < FC_CONST(INFINITY) ? x : 0) < 0 ? FC_CONST(NAN) : result;
    return FC_(rint)(y) == y ? if_whole : if_fractional;
}

/* Halley's step triples the number of good bits. */
FC_INLINE FC_REAL FC_(cbrt_step)(FC_REAL root, FC_REAL x) {
    FC_PAIR square = FC_(exact_product)(root, root);
    FC_REAL excess = FC_(fma)(square.lo, root, FC_(fma)(square.hi, root, -x));
    return FC_(fma)(-root, excess / FC_(fma)(2, excess, 3 * x), root);
}

FC_INLINE FC_REAL FC_(cbrt)(FC_REAL x) {
    FC_(log_parts) parts = FC_(log_split)(FC_(fabs)(x));
    FC_REAL shifted = FC_(fma)(parts.k, FC_BY_TYPE(1.0, 1.0F) / 3, FC_CONST(EXP_SHIFT));
    FC_REAL left_over = FC_(fma)(-3, shifted - FC_CONST(EXP_SHIFT), parts.k);
    FC_REAL reduced = FC_(exp_scale)(1 + parts.f, left_over + FC_CONST(EXP_SHIFT));
    FC_REAL guess = FC_BY_TYPE(fc_poly6(reduced, 0x1.ada4df96e2ad8p-2, 0x1.0759da33d3dacp0,
                                        -0x1.6fbebb9228db6p-1, 0x1.69aa89f39d8e5p-2,
                                        -0x1.7b00b64a05efcp-4, 0x1.3ee9b85d0fd16p-7),
                               fc_poly6f(reduced, 0x1.ada4ep-2F, 0x1.0759dap0F, -0x1.6fbebcp-1F,
                                         0x1.69aa8cp-2F, -0x1.7b00bap-4F, 0x1.3ee9bcp-7F));
    /* A double takes two steps, and a float one. */
    FC_REAL root = FC_(cbrt_step)(FC_BY_TYPE(fc_cbrt_step(guess, reduced), guess), reduced);
    return x != 0 && FC_(isfinite)(x) ? FC_(flip)(FC_(exp_scale)(root, shifted), x) : x;
}

#if FC_IN_DOUBLE
FC_INLINE double fc_hypot(double x, double y) {
    double larger = fc_fmax(fc_fabs(x), fc_fabs(y));
    double scale = larger > 0x1p400 ? 0x1p-600 : (larger < 0x1p-400 ? 0x1p700 : 1);
    double unscale = larger > 0x1p400 ? 0x1p600 : (larger < 0x1p-400 ? 0x1p-700 : 1);
    x *= scale;
    y *= scale;
    fc_pair root = fc_pair_sqrt(fc_pair_add(fc_exact_product(x, x), fc_exact_product(y, y)));
    return larger == FC_INFINITY ? larger : fc_pair_value(root) * unscale;
}
#else
FC_INLINE float fc_hypotf(float x, float y) {
    float root = (float)fc_sqrt(fc_fma(x, x, (double)y * (double)y));
    return fc_isinff(x) || fc_isinff(y) ? FC_INFINITYF : root;
}
#endif

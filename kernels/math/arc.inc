/* The inverse trigonometric functions: some eighths of a turn plus an odd series in |t| <= 1/2. */

FC_INLINE FC_REAL FC_(add_eighths)(FC_REAL eighths, FC_PAIR angle) {
    FC_PAIR eighth = {FC_CONST(HALF_PI) / 2, FC_CONST(HALF_PI_LO) / 2};
    return FC_(pair_value)(FC_(pair_offset)(eighths, eighth, angle));
}

/* The angle of the point (side * x, y), for x, y >= 0 of moderate size and a side of 1 or -1.
 * Turning the point back by 0, 1 or 2 eighths brings it near the axis. */
FC_INLINE FC_REAL FC_(atan_of_point)(FC_REAL y, FC_REAL x, FC_REAL side) {
    FC_REAL keep = y > 2 * x ? 0 : 1;
    FC_REAL turn = 2 * y > x ? 1 : 0;
    FC_PAIR above = {FC_(fma)(keep, y, -turn * x), 0};
    FC_PAIR t = FC_(pair_divide)(above, FC_(exact_sum)(keep * x, turn * y));
    FC_REAL z = t.hi * t.hi;
    FC_REAL tail =
        FC_BY_TYPE(fc_poly12(z, -0x1.5555555555513p-2, 0x1.9999999990ccap-3, -0x1.249249214a0fp-3,
                             0x1.c71c708b3793fp-4, -0x1.745cf44eecf12p-4, 0x1.3b1136fd49c9fp-4,
                             -0x1.10f2e0b746017p-4, 0x1.dfe674938dd62p-5, -0x1.a38c0e2ded5a2p-5,
                             0x1.56d59c72d6b5dp-5, -0x1.c11f4f26f7471p-6, 0x1.4b051bba8711ap-7),
                   fc_poly5f(z, -0x1.55551p-2F, 0x1.997a96p-3F, -0x1.2245bap-3F, 0x1.9fdef4p-4F,
                             -0x1.a393dap-5F));
    FC_PAIR angle = {t.hi, FC_(fma)(t.hi * z, tail, FC_(fma)(-z, t.lo, t.lo))};
    return FC_(add_eighths)(FC_(fma)(side, turn - keep - 1, 2), FC_(pair_scale)(angle, side));
}

FC_INLINE FC_REAL FC_(atan)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    return FC_(flip)(FC_(atan_of_point)(FC_AT_MOST(size, FC_BY_TYPE(0x1p60, 0x1p60F)), 1, 1), x);
}

FC_INLINE FC_REAL FC_(atan2)(FC_REAL y, FC_REAL x) {
    FC_REAL up = FC_(fabs)(y);
    FC_REAL across = FC_(fabs)(x);
    FC_REAL sum = up + across;
    FC_REAL scale = sum < FC_BY_TYPE(0x1p500, 0x1p60F) ? FC_BY_TYPE(0x1p200, 0x1p60F)
                                                       : FC_BY_TYPE(0x1p-200, 0x1p-10F);
    /* Beside an infinity a finite number counts as 0, and the origin lies along the x axis. */
    scale = (up > across ? up : across) == FC_CONST(INFINITY) ? 0 : scale;
    up = up == FC_CONST(INFINITY) ? 1 : up * scale;
    across = across == FC_CONST(INFINITY) ? 1 : across * scale;
    across = sum == 0 ? 1 : across;
    return FC_(flip)(FC_(atan_of_point)(up, across, FC_(flip)(1, x)), y);
}

/* asin(x) for 0 <= x <= 1/2. Above that, asin(x) - pi / 2, which is -2 asin(sqrt((1 - x) / 2)). */
FC_INLINE FC_PAIR FC_(asin_reduced)(FC_REAL x) {
    FC_REAL z = x * x;
    FC_PAIR t = {x, 0};
    if (x > FC_HALF) {
        z = FC_(fma)(-FC_HALF, x, FC_HALF);
        t = FC_(pair_scale)(FC_(pair_sqrt)(FC_(pair_of)(z, 0)), -2);
    }
    FC_REAL tail =
        FC_BY_TYPE(fc_poly13(z, 0x1.5555555555577p-3, 0x1.333333332e1d7p-4, 0x1.6db6db72067c3p-5,
                             0x1.f1c71a9a612bcp-6, 0x1.6e8bde357e3ffp-6, 0x1.1c49fd309612cp-6,
                             0x1.ca1e4bde65f16p-7, 0x1.759020e3f57d1p-7, 0x1.60fff6c6f49f2p-7,
                             0x1.e995aa7ea282cp-9, 0x1.627f8e45fcf05p-6, -0x1.5667f5d274d99p-6,
                             0x1.0ac783d4e1577p-5),
                   fc_poly6f(z, 0x1.55554cp-3F, 0x1.33389ap-4F, 0x1.6cabap-5F, 0x1.04a60cp-5F,
                             0x1.d82adcp-7F, 0x1.339b94p-5F));
    return FC_(pair_of)(t.hi, FC_(fma)(t.hi * z, tail, t.lo));
}

FC_INLINE FC_REAL FC_(asin)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    return FC_(flip)(FC_(add_eighths)(size > FC_HALF ? 2 : 0, FC_(asin_reduced)(size)), x);
}

FC_INLINE FC_REAL FC_(acos)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    FC_REAL side = FC_(flip)(1, x);
    return FC_(add_eighths)(size > FC_HALF ? 2 - 2 * side : 2,
                            FC_(pair_scale)(FC_(asin_reduced)(size), -side));
}

/* sin, cos and tan. A vectorised loop pays for the reduction of huge angles in every lane. The
 * _near forms leave it out, and give the same bits for |x| <= FC_ANGLE_NEAR. */

/* These two are for |x| up to a little over pi / 4. */
FC_INLINE FC_PAIR FC_(sin_reduced)(FC_PAIR x) {
    FC_REAL z = x.hi * x.hi;
    FC_REAL tail = FC_BY_TYPE(
        fc_poly6(z, -0x1.5555555555548p-3, 0x1.111111110f74fp-7, -0x1.a01a019beea53p-13,
                 0x1.71de355a95e44p-19, -0x1.ae5e4ff5d7264p-26, 0x1.5d8ca36ded477p-33),
        fc_poly4f(z, -0x1.555556p-3F, 0x1.111166p-7F, -0x1.a04a64p-13F, 0x1.785bfcp-19F));
    return FC_(pair_of)(x.hi, FC_(fma)(x.hi * z, tail, x.lo * FC_(fma)(-FC_HALF * x.hi, x.hi, 1)));
}

FC_INLINE FC_PAIR FC_(cos_reduced)(FC_PAIR x) {
    FC_REAL z = x.hi * x.hi;
    FC_REAL hi = FC_(fma)(-FC_HALF * x.hi, x.hi, 1);
    FC_REAL lo = FC_(fma)(-x.hi, x.lo, FC_(fma)(-FC_HALF * x.hi, x.hi, 1 - hi));
    FC_REAL tail =
        FC_BY_TYPE(fc_poly6(z, 0x1.555555555554bp-5, -0x1.6c16c16c1502bp-10, 0x1.a01a019c91fc8p-16,
                            -0x1.27e4f7f39861ep-22, 0x1.1ee9dcfb2576ep-29, -0x1.8fa6f70cbee39p-37),
                   fc_poly3f(z, 0x1.55554ap-5F, -0x1.6c0c2ap-10F, 0x1.99e8c8p-16F));
    return FC_(pair_of)(hi, FC_(fma)(z * z, tail, lo));
}

FC_INLINE FC_REAL FC_(sin_of_angle)(FC_(angle) angle) {
    FC_REAL sine = FC_(pair_value)(FC_(sin_reduced)(angle.rest));
    FC_REAL cosine = FC_(pair_value)(FC_(cos_reduced)(angle.rest));
    return FC_(flip)(FC_(blend)(0 - (angle.quadrant & 1), cosine, sine),
                     FC_(from_bits)(angle.quadrant << FC_BY_TYPE(62, 30)));
}

FC_INLINE FC_REAL FC_(cos_of_angle)(FC_(angle) angle) {
    angle.quadrant += 1;
    return FC_(sin_of_angle)(angle);
}

FC_INLINE FC_REAL FC_(tan_of_angle)(FC_(angle) angle) {
    FC_PAIR sine = FC_(pair_normalise)(FC_(sin_reduced)(angle.rest));
    FC_PAIR cosine = FC_(pair_normalise)(FC_(cos_reduced)(angle.rest));
    FC_WORD odd = 0 - (angle.quadrant & 1);
    FC_PAIR above = {FC_(blend)(odd, cosine.hi, sine.hi), FC_(blend)(odd, cosine.lo, sine.lo)};
    FC_PAIR below = {FC_(blend)(odd, sine.hi, cosine.hi), FC_(blend)(odd, sine.lo, cosine.lo)};
    return FC_(flip)(FC_(pair_value)(FC_(pair_divide)(above, below)),
                     FC_(from_bits)(odd & FC_CONST(SIGN_BIT)));
}

FC_INLINE FC_REAL FC_(sin)(FC_REAL x) {
    return FC_(flip)(FC_(sin_of_angle)(FC_(angle_any)(FC_(fabs)(x))), x);
}

FC_INLINE FC_REAL FC_(cos)(FC_REAL x) {
    return FC_(cos_of_angle)(FC_(angle_any)(FC_(fabs)(x)));
}

FC_INLINE FC_REAL FC_(tan)(FC_REAL x) {
    return FC_(flip)(FC_(tan_of_angle)(FC_(angle_any)(FC_(fabs)(x))), x);
}

FC_INLINE FC_REAL FC_(sin_near)(FC_REAL x) {
    return FC_(flip)(FC_(sin_of_angle)(FC_(angle_near)(FC_(fabs)(x))), x);
}

FC_INLINE FC_REAL FC_(cos_near)(FC_REAL x) {
    return FC_(cos_of_angle)(FC_(angle_near)(FC_(fabs)(x)));
}

FC_INLINE FC_REAL FC_(tan_near)(FC_REAL x) {
    return FC_(flip)(FC_(tan_of_angle)(FC_(angle_near)(FC_(fabs)(x))), x);
}

/* The error function and its complement. */

/* erf(x) / x - 1, for z = x^2 <= 1. */
FC_INLINE FC_REAL FC_(erf_series)(FC_REAL z) {
    return FC_BY_TYPE(fc_poly13(z, 0x1.06eba8214db69p-3, -0x1.812746b0379fdp-2,
                                0x1.ce2f21a04362dp-4, -0x1.b82ce312abefep-6, 0x1.565bcd1298e84p-8,
                                -0x1.c02db49afb8cbp-11, 0x1.f9a335368c5f6p-14,
                                -0x1.f4d3335ad34d6p-17, 0x1.b9ee92f3c52p-20, -0x1.5f9810fc0cc3fp-23,
                                0x1.fc77ba102e001p-27, -0x1.4675d488fef9fp-30,
                                0x1.296e609a1cbd9p-34),
                      fc_poly7f(z, 0x1.06eba8p-3F, -0x1.81274p-2F, 0x1.ce2d5p-4F, -0x1.b7fe8ep-6F,
                                0x1.542deep-8F, -0x1.a5099ep-11F, 0x1.4c2f4cp-14F));
}

/* log(erfc(1 + u)), fitted only as closely as 1 - erfc needs. */
FC_INLINE FC_REAL FC_(log_erfc)(FC_REAL u) {
    return FC_BY_TYPE(
        fc_poly13(u, -0x1.d97fbf27aa2a1p0, -0x1.51c9b0006c226p1, -0x1.afabc11a2aaa3p-1,
                  -0x1.5477f099f84c8p-5, 0x1.48c9d386ba1d6p-7, -0x1.033f5a846b154p-9,
                  0x1.f1b05ca7639a1p-13, 0x1.b92cf0f3ae639p-16, -0x1.c851d1f338f03p-16,
                  0x1.4483ed59c3b6bp-17, -0x1.1e2847d246157p-19, 0x1.b82f48bd1735p-23,
                  fc_poly6(u, 0x1.f13b9571c9441p-25, -0x1.1e519fe3ebda7p-25, 0x1.24152a89e77dep-27,
                           -0x1.69a45094fe9a7p-30, 0x1.0590c4a37ae5cp-33, -0x1.5510a3cca9dc6p-38)),
        fc_poly7f(u, -0x1.d97fcp0F, -0x1.51c99ep1F, -0x1.afaec8p-1F, -0x1.53a786p-5F,
                  0x1.423d3cp-7F, -0x1.d4edap-10F, 0x1.7290eap-13F));
}

FC_INLINE FC_REAL FC_(erf)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    if (size < 1)
        return FC_(fma)(x, FC_(erf_series)(x * x), x);
    return FC_(flip)(1 - FC_(exp)(FC_(log_erfc)(FC_AT_MOST(size, FC_BY_TYPE(6, 4)) - 1)), x);
}

/* (1 + 2x) e^(x^2) erfc(x) - 1, which stays between 0 and 0.3 for x >= 0. */
FC_INLINE FC_REAL FC_(erfc_excess)(FC_REAL x) {
    FC_REAL share = x / (x + FC_BY_TYPE(4, 2));
    FC_REAL t = FC_(fma)(2, share, -1);
    return share *
           FC_BY_TYPE(
               fc_poly13(
                   t, 0x1.dd2c8b74febf6p-2, -0x1.7d8f1c4524743p-1, 0x1.8d4ecb405c60fp-1,
                   -0x1.47938f4c730cbp-1, 0x1.c0398cb6f171bp-2, -0x1.00428c8fe9e99p-2,
                   0x1.e1a9564314321p-4, -0x1.625ed0984afdap-5, 0x1.63f2605089d2p-7,
                   -0x1.a2bede910c37bp-11, -0x1.77d6580ca81d4p-11, 0x1.4dcd9f6e98e05p-12,
                   fc_poly11(t, -0x1.1ed3fce92c5c4p-16, -0x1.09f16da85a964p-15,
                             0x1.36ace587e4ec7p-17, 0x1.2234c3e4b2d61p-19, -0x1.a68f846afe18ep-20,
                             -0x1.51f6bd5416201p-24, 0x1.e72882d2ef39cp-23, -0x1.7995dc96e4046p-28,
                             -0x1.f4ffe0d29070dp-26, 0x1.c8fec77817eb8p-31, 0x1.455918760a663p-29)),
               fc_poly7f(t, 0x1.1ba038p-1F, -0x1.7a9db2p-1F, 0x1.a133bep-2F, -0x1.44e76ep-4F,
                         -0x1.dd17ccp-6F, 0x1.abef9p-7F,
                         fc_poly5f(t, 0x1.1f51cap-8F, -0x1.ec4732p-10F, -0x1.0993p-10F,
                                   0x1.991042p-13F, 0x1.796a38p-13F)));
}

FC_INLINE FC_REAL FC_(erfc)(FC_REAL x) {
    FC_REAL size = FC_(fabs)(x);
    size = FC_AT_MOST(size, FC_BY_TYPE(27.5, 10.5F));
    FC_(exp_parts) parts = FC_(exp_split)(FC_(exact_product)(-size, size));
    FC_PAIR above =
        FC_(pair_multiply)(FC_(exp_fraction)(parts), FC_(ordered_sum)(1, FC_(erfc_excess)(size)));
    FC_PAIR ratio = FC_(pair_divide)(above, FC_(exact_sum)(1, 2 * size));
    FC_REAL result = FC_(exp_scale)(FC_(pair_value)(ratio), parts.shifted);
    return x < 0 ? 2 - result : result;
}

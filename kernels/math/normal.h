/* The standard normal's distribution function, its inverse, and the inverse of erf. The float forms
 * round the double ones. */
#ifndef FC_KERNELS_MATH_NORMAL_H
#define FC_KERNELS_MATH_NORMAL_H

#include "kernels/math/generic.h"

/* erfc(-x / sqrt 2) / 2, but with e^(-x^2 / 2) taken from x itself. Rounding x / sqrt 2 first would
 * cost x^2 ulps. */
FC_INLINE double fc_normcdf(double x) {
    const fc_pair root_two = {0x1.6a09e667f3bcdp0, -0x1.bdd3413b26456p-54};
    double size = fc_fabs(x);
    size = FC_AT_MOST(size, 38.75);
    fc_pair scaled = fc_pair_times(root_two, size);
    fc_exp_parts parts = fc_exp_split(fc_exact_product(-0.5 * size, size));
    fc_pair above = fc_pair_multiply(fc_exp_fraction(parts),
                                     fc_ordered_sum(1, fc_erfc_excess(0.5 * scaled.hi)));
    fc_pair ratio = fc_pair_divide(above, fc_pair_plus(scaled, 1));
    double lower = fc_exp_scale(0.5 * fc_pair_value(ratio), parts.shifted);
    return x > 0 ? 1 - lower : lower;
}

/* With w = -log(1 - x^2), (erfinv(x) / x)^2 is pi / 4 + w (1 - deficit). The deficit falls from
 * 0.59 towards 0, so its own errors count for little. It is a ratio of polynomials in w. */
typedef struct {
    double above, below;
} fc_erfinv_deficit;

/* For 1 - |x| >= 2^-25. */
FC_INLINE fc_erfinv_deficit fc_erfinv_middle(double w) {
    fc_erfinv_deficit deficit = {
        fc_poly13(w, 0x1.2d72cced67c16p-1, 0x1.36e4215a16536p-4, 0x1.ad35720dcd552p-6,
                  0x1.fba69085cd213p-9, 0x1.b0317fb5bb9eap-12, 0x1.1d3662ee0ba2dp-14,
                  0x1.90ebb107c1659p-19, 0x1.c60703a41ad53p-22, 0x1.b1658c4e4e951p-27,
                  0x1.161132682009fp-30, 0x1.7deffe26ce9eap-36, 0x1.e6dfe214b8834p-41,
                  0x1.2e75ef01d94d7p-51),
        fc_poly13(w, 0x1p0, 0x1.053c6d2d82ebbp-2, 0x1.429bd0c2b4e62p-4, 0x1.ed1236d6f5c7dp-7,
                  0x1.205bc9f5be2dep-9, 0x1.3b30ad85039bfp-12, 0x1.c105a169ab62p-16,
                  0x1.45166f06a841cp-19, 0x1.3e0a165b1cdcap-23, 0x1.2368ddcd00819p-27,
                  0x1.7d0551a90d2afp-32, 0x1.92d877c675994p-37, 0x1.28741772ea01ap-42)};
    return deficit;
}

/* Beyond that, w is -log(1 - |x|), and the result is not divided by x. */
FC_INLINE fc_erfinv_deficit fc_erfinv_tail(double w) {
    fc_erfinv_deficit deficit = {
        fc_poly12(w, 0x1.2dc7011c6a2e2p3, 0x1.57511dbfaebe8p3, 0x1.3e2461a97332p1,
                  0x1.987113d2d630bp-3, 0x1.b789d84cc8257p-8, 0x1.aeb70aead1a08p-14,
                  0x1.8b006de9b1ffbp-21, 0x1.4e1015704dc98p-29, 0x1.e976562128d25p-39,
                  0x1.0d284e16722abp-49, 0x1.388a35c4bd83ap-62, 0x1.314069d8341e4p-80),
        fc_poly12(w, 0x1p0, 0x1.1bbc6e5a5a329p3, 0x1.6e9a8461972d9p2, 0x1.04c7dfbb9a6edp0,
                  0x1.19fe9a22e93b3p-4, 0x1.0a58c8d62c002p-9, 0x1.d3fc0680789c4p-16,
                  0x1.850fe04c2dd2bp-23, 0x1.2b941ca1178f7p-31, 0x1.8ec9203209e97p-41,
                  0x1.89a789c0f7d0fp-52, 0x1.899d927c8e9f7p-65)};
    return deficit;
}

/* sqrt(scale) erfinv(x), given rest = 1 - |x|, which may hold bits that x has lost. */
FC_INLINE double fc_erfinv_scaled(double x, double rest, double scale) {
    bool in_tail = rest < 0x1p-25;
    double w = -fc_log(in_tail ? rest : rest * (2 - rest));
    fc_erfinv_deficit deficit = in_tail ? fc_erfinv_tail(w) : fc_erfinv_middle(w);
    double square = fc_fma(-w, deficit.above / deficit.below, w) + 0.5 * FC_HALF_PI;
    double size = rest == 0 ? FC_INFINITY : fc_sqrt(scale * square);
    return size * (in_tail ? fc_flip(1, x) : x);
}

FC_INLINE double fc_erfinv(double x) {
    return fc_erfinv_scaled(x, 1 - fc_fabs(x), 1);
}

FC_INLINE double fc_normcdfinv(double p) {
    double nearer_end = p < 0.5 ? p : 1 - p;
    return fc_erfinv_scaled(2 * p - 1, 2 * nearer_end, 2);
}

FC_INLINE float fc_normcdff(float x) {
    return (float)fc_normcdf(x);
}

FC_INLINE float fc_erfinvf(float x) {
    return (float)fc_erfinv(x);
}

FC_INLINE float fc_normcdfinvf(float p) {
    return (float)fc_normcdfinv(p);
}

#endif

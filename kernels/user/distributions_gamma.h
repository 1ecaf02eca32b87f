/* Draws from the exponential and gamma distributions, and from two that are ratios of gammas. */
#ifndef FC_KERNELS_USER_DISTRIBUTIONS_GAMMA_H
#define FC_KERNELS_USER_DISTRIBUTIONS_GAMMA_H

#include "kernels/math/math.h"

/* A uniform is positive and normal, so fc_log's other cases are left out. One of 1 gives +0. */
FC_INLINE double farcall_exponential(farcall_rng *rng) {
    return 0 - fc_pair_value(fc_log_join(fc_log_split_normal(farcall_uniform(rng))));
}

/* Marsaglia and Tsang's method, for a finite shape of at least 1: d (1 + t)^3 for a normal t. */
FC_INLINE double fc_gamma_by_rejection(farcall_rng *rng, double shape) {
    double d = shape - 1.0 / 3;
    double spread = 1 / (3 * fc_sqrt(d));
    for (;;) {
        double z = farcall_normal(rng);
        double u = farcall_uniform(rng);
        double t = spread * z;
        if (t <= -1)
            continue;
        /* With a large shape, 1 + t has lost most of t. */
        double cube = (1 + t) * (1 + t) * (1 + t);
        double excess = t * fc_poly3(t, 3, 3, 1);
        double square = z * z;
        if (u < 1 - 0.0331 * square * square ||
            u < fc_exp(0.5 * square - d * fc_log_deficit(cube, excess)))
            return cube < 0.5 ? d * cube : fc_fma(d, excess, d);
    }
}

/* A gamma draw as base e^(-decay / shape). With a small shape that mostly underflows, while a ratio
 * of two need not. The decay is 0 for a shape of 1 or more. */
struct fc_gamma_draw {
    double base, decay;
};

FC_INLINE struct fc_gamma_draw fc_gamma_in_parts(farcall_rng *rng, double shape) {
    struct fc_gamma_draw draw = {fc_gamma_by_rejection(rng, shape < 1 ? shape + 1 : shape), 0};
    if (shape < 1)
        draw.decay = farcall_exponential(rng);
    return draw;
}

/* x e^power, in two steps so that it leaves the range of doubles only where the product does. */
FC_INLINE double fc_times_exp(double x, double power) {
    double root = fc_exp(0.5 * power);
    return x * root * root;
}

FC_INLINE bool fc_is_shape(double x) {
    return x > 0 && x < FC_INFINITY;
}

FC_INLINE double farcall_gamma(farcall_rng *rng, double shape) {
    if (!fc_is_shape(shape))
        return shape == 0 ? 0 : FC_NAN;
    struct fc_gamma_draw draw = fc_gamma_in_parts(rng, shape);
    return shape < 1 ? fc_times_exp(draw.base, -draw.decay / shape) : draw.base;
}

/* x / (x + y) for two gamma draws, by way of the odds x / y. */
FC_INLINE double farcall_beta(farcall_rng *rng, double a, double b) {
    if (!fc_is_shape(a) || !fc_is_shape(b))
        return FC_NAN;
    struct fc_gamma_draw x = fc_gamma_in_parts(rng, a);
    struct fc_gamma_draw y = fc_gamma_in_parts(rng, b);
    double odds = x.base / y.base;
    double least = a < b ? a : b;
    /* Each decay over its own shape could overflow, and their difference would be a NaN. */
    if (least < 1)
        odds = fc_times_exp(odds, (y.decay * (least / b) - x.decay * (least / a)) / least);
    double from_nearer_end = (odds < 1 ? odds : 1) / (1 + odds);
    return odds < 1 ? from_nearer_end : 1 - from_nearer_end;
}

/* z sqrt(shape / x) for a gamma draw x, whose shape is half the degrees of freedom. */
FC_INLINE double farcall_student_t(farcall_rng *rng, double df) {
    if (!(df > 0))
        return FC_NAN;
    /* At these ends the result is already an infinity, or z itself. */
    double shape = 0.5 * fc_clamp(df, 0x1p-900, 0x1p900);
    double z = farcall_normal(rng);
    struct fc_gamma_draw x = fc_gamma_in_parts(rng, shape);
    double t = z * fc_sqrt(shape / x.base);
    return shape < 1 && t != 0 ? fc_times_exp(t, 0.5 * x.decay / shape) : t;
}

#endif

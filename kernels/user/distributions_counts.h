/* Draws from the Poisson and binomial distributions. One method serves both, since the first is the
 * second with endless trials. Counts are doubles, so that they hold any mean and a NaN. */
#ifndef FC_KERNELS_USER_DISTRIBUTIONS_COUNTS_H
#define FC_KERNELS_USER_DISTRIBUTIONS_COUNTS_H

#include "kernels/math/math.h"

/* Smaller means are inverted. The hat holds only from here on. */
#define FC_LEAST_MEAN_FOR_REJECTION 20

#define FC_ROOT_TWO_PI 0x1.40d931ff62706p1

struct fc_count_law {
    bool is_binomial;
    double trials; /* the largest double for Poisson's */
    double chance; /* at most 1/2, and 0 for Poisson's */
    fc_pair mean;  /* exact, since with many trials its rounding could move it by a half */
};

FC_INLINE struct fc_count_law fc_poisson_law(double mean) {
    struct fc_count_law law = {false, 0x1.fffffffffffffp1023, 0, {mean, 0}};
    return law;
}

FC_INLINE struct fc_count_law fc_binomial_law(double trials, double chance) {
    struct fc_count_law law = {true, trials, chance, fc_exact_product(trials, chance)};
    return law;
}

/* Adds up the probabilities until they reach u. Rounding may leave their total short of it, so the
 * search also ends where they no longer count. */
FC_INLINE double fc_count_by_inversion(struct fc_count_law law, double u) {
    double odds = law.chance / (1 - law.chance);
    double term = fc_exp(law.is_binomial ? law.trials * fc_log1p(-law.chance) : -law.mean.hi);
    double total = term, count = 0;
    while (total < u) {
        term *= (law.is_binomial ? (law.trials - count) * odds : law.mean.hi) / (count + 1);
        if (total + term == total)
            break;
        total += term;
        count++;
    }
    return count;
}

/* A probability as factor e^-exponent, so that a product of several takes one exponential. */
struct fc_probability {
    double factor, exponent;
};

/* mean^count e^-mean / count!, given surplus = count - mean. The logarithms of those three are huge
 * and nearly cancel, so Stirling's series is used to cancel them on paper, as Loader does. */
FC_INLINE struct fc_probability fc_poisson_probability(double count, double mean, double surplus) {
    struct fc_probability result = {1, mean};
    if (count < 10) {
        for (double k = 1; k <= count; k++)
            result.factor *= mean / k;
        return result;
    }
    result.factor = 1 / (FC_ROOT_TWO_PI * fc_sqrt(count));
    result.exponent =
        count * fc_log_deficit(mean / count, -surplus / count) + fc_stirling_tail(count);
    return result;
}

/* For a mean of 10 or more. A binomial's is that of its successes times that of its failures, over
 * that of their sum, with all three as Poisson counts. */
FC_INLINE double fc_count_probability(struct fc_count_law law, double count, double surplus) {
    struct fc_probability result = fc_poisson_probability(count, law.mean.hi, surplus);
    if (law.is_binomial) {
        struct fc_probability failures =
            fc_poisson_probability(law.trials - count, law.trials - law.mean.hi, -surplus);
        result.factor *= failures.factor * (FC_ROOT_TWO_PI * fc_sqrt(law.trials));
        result.exponent += failures.exponent - fc_stirling_tail(law.trials);
    }
    return result.factor * fc_exp(-result.exponent);
}

/* Hoermann's transformed rejection. A uniform s in [-1/2, 1/2], at a distance `rim` from the nearer
 * end, is taken to (2 a / rim + b) s beyond the mean. A count's probability times that map's slope
 * is nearly level: under `top` everywhere, and over `bottom` where rim >= 0.07.
 *
 * a and b are from his BTRS. Its bounds are relative to the mode's probability, which would have to
 * be worked out, so these two are absolute. tests/kernels/test_distributions.py checks them. */
struct fc_count_hat {
    double a, b, top, bottom;
};

FC_INLINE struct fc_count_hat fc_count_hat_of(struct fc_count_law law) {
    double b = 1.15 + 2.53 * fc_sqrt(law.mean.hi * (1 - law.chance));
    double inverse = 1 / b;
    struct fc_count_hat hat = {0.0248 * b + (0.01 * law.chance - 0.0873), b, 1.13 + 1.6 * inverse,
                               1.03 - 3.6 * inverse};
    return hat;
}

struct fc_count_proposal {
    double count;
    double surplus; /* count - mean, kept even where the count is rounded */
    double slope;
    bool is_inner; /* the hat's bottom holds here */
};

FC_INLINE struct fc_count_proposal fc_propose_count(struct fc_count_law law,
                                                    struct fc_count_hat hat, double u) {
    double s = u - 0.5;
    double rim = 0.5 - fc_fabs(s);
    double inverse = 1 / rim;
    /* The mean's whole part stays out of the sum, where it would round the fraction away. */
    double whole = fc_floor(law.mean.hi);
    double fraction = (law.mean.hi - whole) + law.mean.lo;
    double steps = fc_floor((2 * hat.a * inverse + hat.b) * s + (fraction + 0.5));
    struct fc_count_proposal proposal = {whole + steps, steps - fraction,
                                         hat.a * inverse * inverse + hat.b, rim >= 0.07};
    return proposal;
}

/* The proposal's probability times its slope. */
FC_INLINE double fc_count_height(struct fc_count_law law, struct fc_count_proposal proposal) {
    if (proposal.count < 0 || proposal.count > law.trials)
        return 0;
    return proposal.slope * fc_count_probability(law, proposal.count, proposal.surplus);
}

FC_INLINE double fc_draw_count(farcall_rng *rng, struct fc_count_law law) {
    double u = farcall_uniform(rng);
    if (law.mean.hi < FC_LEAST_MEAN_FOR_REJECTION)
        return fc_count_by_inversion(law, u);
    struct fc_count_hat hat = fc_count_hat_of(law);
    for (;; u = farcall_uniform(rng)) {
        struct fc_count_proposal proposal = fc_propose_count(law, hat, u);
        double height = hat.top * farcall_uniform(rng);
        if ((proposal.is_inner && height <= hat.bottom) || height <= fc_count_height(law, proposal))
            return proposal.count;
    }
}

FC_INLINE double farcall_poisson(farcall_rng *rng, double mean) {
    if (!(mean >= 0 && mean < FC_INFINITY))
        return FC_NAN;
    return fc_draw_count(rng, fc_poisson_law(mean));
}

FC_INLINE double farcall_binomial(farcall_rng *rng, double n, double p) {
    bool is_count = n >= 0 && n < FC_INFINITY && fc_floor(n) == n;
    if (!(is_count && p >= 0 && p <= 1))
        return FC_NAN;
    double rarer = fc_draw_count(rng, fc_binomial_law(n, p > 0.5 ? 1 - p : p));
    return p > 0.5 ? n - rarer : rarer;
}

#endif

/* Each sampler and each function of the normal law, over the ranges where their methods differ. */
#include <farcall/kernel.h>

FARCALL_OUTPUTS(below, exponential, gamma, beta, student, poisson, binomial, choice, cdf, inverse,
                erfinv);

static const double cumulative[] = {0.1, 0.1, 0.7, 2};

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double size = exp2(-4 + 44 * farcall_uniform(rng)), share = farcall_uniform(rng);
    out->below = (double)farcall_below(rng, (uint64_t)size + 1);
    out->exponential = farcall_exponential(rng);
    out->gamma = farcall_gamma(rng, size);
    out->beta = farcall_beta(rng, size, 3 * share);
    out->student = farcall_student_t(rng, 1 + size);
    out->poisson = (double)farcall_poisson(rng, size);
    out->binomial = (double)farcall_binomial(rng, (uint64_t)size, share);
    out->choice = (double)farcall_choice(rng, cumulative, 4);
    out->cdf = farcall_normcdf(40 * share - 30);
    out->inverse = farcall_normcdfinv(share / (1 + size));
    out->erfinv = farcall_erfinv(1.99 * share - 1);
}

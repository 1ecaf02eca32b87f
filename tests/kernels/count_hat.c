/* One proposal for a random Poisson or binomial law, with all that decides whether it is taken. */
#include <farcall/kernel.h>

FARCALL_PARAMS(doublings);
FARCALL_OUTPUTS(trials, chance, mean, count, probability, over_top, under_bottom);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double mean = FC_LEAST_MEAN_FOR_REJECTION * exp2(p->doublings * farcall_uniform(rng));
    double chance = fmin(0.6 * farcall_uniform(rng), 0.5);
    struct fc_count_law law = farcall_index(rng) % 2 ? fc_binomial_law(ceil(mean / chance), chance)
                                                     : fc_poisson_law(mean);
    struct fc_count_hat hat = fc_count_hat_of(law);
    struct fc_count_proposal proposal = fc_propose_count(law, hat, farcall_uniform(rng));
    double height = fc_count_height(law, proposal);
    out->trials = law.trials;
    out->chance = law.chance;
    out->mean = mean;
    out->count = proposal.count;
    out->probability = height / proposal.slope;
    out->over_top = height / hat.top;
    out->under_bottom = proposal.is_inner ? hat.bottom / height : 0;
}

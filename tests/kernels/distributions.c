/* Sample i makes the draw that row i / each of cases.h names. The test writes that file. */
#include <farcall/kernel.h>

FARCALL_PARAMS(each);
FARCALL_OUTPUTS(x);

enum draw {
    BELOW,
    BELOW_MOD_3,
    CHOICE,
    EXPONENTIAL,
    GAMMA,
    BETA,
    STUDENT_T,
    POISSON,
    BINOMIAL
};

/* `whole` is a number that a double may not hold. */
struct row {
    enum draw draw;
    double a, b;
    uint64_t whole;
};

#include "cases.h"

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    struct row row = rows[farcall_index(rng) / (uint64_t)p->each];
    uint64_t index;
    switch (row.draw) {
    case BELOW:
    case BELOW_MOD_3:
        index = farcall_below(rng, row.whole);
        out->x = row.draw == BELOW ? index : index % 3;
        break;
    case CHOICE:
        out->x = farcall_choice(rng, totals + (int)row.a, row.whole);
        break;
    case EXPONENTIAL:
        out->x = farcall_exponential(rng);
        break;
    case GAMMA:
        out->x = farcall_gamma(rng, row.a);
        break;
    case BETA:
        out->x = farcall_beta(rng, row.a, row.b);
        break;
    case STUDENT_T:
        out->x = farcall_student_t(rng, row.a);
        break;
    case POISSON:
        out->x = farcall_poisson(rng, row.a);
        break;
    case BINOMIAL:
        out->x = farcall_binomial(rng, row.a, row.b);
        break;
    }
}

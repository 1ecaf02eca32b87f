/* The loss of a portfolio whose returns have heavy tails. The quantile is its value at risk, and
 * the tail mean its expected shortfall.
 *
 *   farcall reduce quantile,tailmean --at 0.999 --kernel examples/risk.c --count 1e7 \
 *       --param value=1e6 --param vol=0.01 --param df=4
 */
#include <farcall/kernel.h>

FARCALL_PARAMS(value, vol, df);
FARCALL_OUTPUTS(loss);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double scale = p->vol * sqrt((p->df - 2) / p->df);
    out->loss = -p->value * scale * farcall_student_t(rng, p->df);
}

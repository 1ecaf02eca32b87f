/* A sample takes as long as `steps` says. */
#include <farcall/kernel.h>

FARCALL_PARAMS(steps);
FARCALL_OUTPUTS(x);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    for (int k = 0; k < p->steps; k++)
        out->x += farcall_uniform(rng);
}

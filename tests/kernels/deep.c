/* Recurses as deep as it is told, which a CPU's stack allows for longer than a GPU's. */
#include <farcall/kernel.h>

FARCALL_PARAMS(depth);
FARCALL_OUTPUTS(x);

static double descend(double x, int depth) {
    return depth ? sqrt(x + descend(x, depth - 1)) : x;
}

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->x = descend(farcall_uniform(rng), (int)p->depth);
}

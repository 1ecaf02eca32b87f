/* Has 64 KiB of locals, which a GPU sets aside for every thread that it can hold. */
#include <farcall/kernel.h>

FARCALL_OUTPUTS(x);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double table[8192], scale = farcall_uniform(rng);
    for (int k = 0; k < 8192; k++)
        table[k] = k * scale;
    out->x = table[farcall_u32(rng) % 8192];
}

/* Deposits of every size and sign, some of them dropped, with arrays and skipped samples. */
#include <farcall/kernel.h>

FARCALL_OUTPUTS(first, sometimes, row[3][5]);
FARCALL_TALLY(shared, 7);
FARCALL_TALLY(global, 70, 70);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->first = farcall_normal(rng);
    out->sometimes = out->first > 1 ? FARCALL_SKIP : exp(out->first);
    for (int k = 0; k < 15; k++) {
        double sign = farcall_normal(rng);
        double weight = sign * exp2(-66 + 97 * farcall_uniform(rng));
        out->row[k / 5][k % 5] = fmax(sign, 0);
        farcall_add(out, shared, farcall_below(rng, 8), weight);
        farcall_add(out, global, farcall_below(rng, 4901), weight);
    }
}

/* Sixteen deposits a sample into CELLS cells. With PLAIN they are CUDA's atomicAdd on doubles in
 * global memory, whose sum depends on their order; a CPU then leaves them out. */
#include <farcall/kernel.h>

FARCALL_OUTPUTS(total);

FARCALL_TALLY(cells, CELLS);

#if defined PLAIN && defined __CUDA_ARCH__
static double plain_cells[CELLS];
#endif

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    for (int k = 0; k < 16; k++) {
        int cell = (int)farcall_below(rng, CELLS);
        double weight = 0.3 * farcall_uniformf(rng);
        out->total += weight;
#ifndef PLAIN
        farcall_add(out, cells, cell, weight);
#elif defined __CUDA_ARCH__
        atomicAdd(&plain_cells[cell], weight);
#endif
    }
}

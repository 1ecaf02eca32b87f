/* Gillespie's method for a molecule that is made at a steady rate and decays. The output is the
 * number of molecules at evenly spaced times, from none at time 0.
 *
 *   farcall reduce mean,std --kernel examples/gillespie.c --count 1e6 --param birth=10 \
 *       --param decay=0.5 --param duration=10
 *
 * At time t that number is Poisson, with the mean birth / decay * (1 - exp(-decay * t)). */
#include <farcall/kernel.h>

#ifndef TIMES
#define TIMES 21
#endif

FARCALL_PARAMS(birth, decay, duration);
FARCALL_OUTPUTS(molecules[TIMES]);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double time = 0, molecules = 0, interval = p->duration / (TIMES - 1);
    for (int next = 0; next < TIMES;) {
        double rate = p->birth + p->decay * molecules;
        time += farcall_exponential(rng) / rate;
        for (; next < TIMES && next * interval < time; next++)
            out->molecules[next] = molecules;
        molecules += farcall_uniform(rng) * rate < p->birth ? 1 : -1;
    }
}

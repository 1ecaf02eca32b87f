/* The arithmetic Asian call of asian.c, with its paths in floats. Most GPUs are far faster in
 * those.
 *
 *     farcall reduce mean,stderr --kernel examples/asian_f32.c --count 1e7 --param spot=100 \
 *         --param strike=100 --param rate=0.05 --param vol=0.2 --param years=1 --param steps=252
 */
#include <farcall/kernel.h>

FARCALL_PARAMS(spot, strike, rate, vol, years, steps);
FARCALL_OUTPUTS(price);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    int steps = (int)p->steps;
    float dt = p->years / steps;
    float drift = (p->rate - 0.5 * p->vol * p->vol) * dt, shock = p->vol * sqrtf(dt);
    float log_growth = 0, sum = 0;
    for (int step = 0; step < steps; step++) {
        log_growth += drift + shock * farcall_normalf(rng);
        sum += expf(log_growth);
    }
    out->price = exp(-p->rate * p->years) * fmax(p->spot * sum / steps - p->strike, 0.0);
}

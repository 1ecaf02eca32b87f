/* Keister's integral of cos(|x|) exp(-|x|^2) over all of space: 2.168309102165 in three dimensions.
 * It is smooth, so Sobol's points do far better on it than random ones.
 *
 *     farcall reduce mean,stderr --kernel examples/keister.c --param dimensions=3 \
 *         --generator sobol --count 2^20
 */
#include <farcall/kernel.h>

FARCALL_PARAMS(dimensions);
FARCALL_OUTPUTS(integral);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    /* exp(-x^2) is sqrt(pi) times the density of a normal with variance 1/2. */
    double squares = 0, weight = 1;
    for (int k = 0; k < p->dimensions; k++) {
        double z = farcall_normal(rng);
        squares += z * z;
        weight *= sqrt(M_PI);
    }
    out->integral = weight * cos(sqrt(squares / 2));
}

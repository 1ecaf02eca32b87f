/* Light in a slab of tissue, by weighted photons. The faces do not reflect, and lengths are in cm.
 *
 *   farcall reduce mean,stderr --kernel examples/photons.c --count 1e7 -o photons.npz \
 *       --param mu_a=10 --param mu_s=90 --param g=0.75 --param depth=0.02 --param radius=0.05
 *
 * For these values van de Hulst's tables have a reflectance of 0.09739 and a transmittance of
 * 0.66096. `absorbed` is the share of the light that ends in each ring, by depth and then radius.
 */
#include <farcall/kernel.h>

#ifndef CELLS
#define CELLS 500
#endif

FARCALL_PARAMS(mu_a, mu_s, g, depth, radius);
FARCALL_OUTPUTS(reflectance, transmittance);
FARCALL_TALLY(absorbed, CELLS, CELLS);

struct vector {
    double x, y, z;
};

/* The cosine of a deflection, by Henyey and Greenstein's phase function. */
static double draw_deflection(farcall_rng *rng, double g) {
    double u = farcall_uniformf(rng);
    if (g == 0)
        return 2 * u - 1;
    double ratio = (1 - g * g) / (1 - g + 2 * g * u);
    return fmin(fmax((1 + g * g - ratio * ratio) / (2 * g), -1), 1);
}

/* A point in a disc gives the angle about the old direction, with no sine or cosine. */
static struct vector scatter(farcall_rng *rng, struct vector way, double g) {
    double along = draw_deflection(rng, g), a, b, squared;
    do {
        a = 2.0 * farcall_uniformf(rng) - 1;
        b = 2.0 * farcall_uniformf(rng) - 1;
        squared = a * a + b * b;
    } while (squared > 1 || squared == 0);
    double level = 1 - way.z * way.z;
    if (level < 1e-12) {
        double across = sqrt((1 - along * along) / squared);
        return (struct vector){across * a, across * b, copysign(1, way.z) * along};
    }
    double across = sqrt((1 - along * along) / (squared * level));
    return (struct vector){along * way.x + across * (a * way.x * way.z - b * way.y),
                           along * way.y + across * (a * way.y * way.z + b * way.x),
                           along * way.z - across * a * level};
}

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double free_path = 1 / (p->mu_a + p->mu_s), weight = 1;
    double layers_per_cm = CELLS / p->depth, rings_per_cm = CELLS / p->radius;
    struct vector at = {0, 0, 0}, way = {0, 0, 1};
    for (;;) {
        double step = -free_path * logf(farcall_uniformf(rng));
        at = (struct vector){at.x + step * way.x, at.y + step * way.y, at.z + step * way.z};
        if (at.z < 0 || at.z >= p->depth)
            break;

        /* The last ring also takes all that is further out. */
        int layer = (int)fmin(at.z * layers_per_cm, CELLS - 1);
        int ring = (int)fmin(sqrt(at.x * at.x + at.y * at.y) * rings_per_cm, CELLS - 1);
        double lost = weight * p->mu_a * free_path;
        farcall_add(out, absorbed, layer * CELLS + ring, lost);
        weight -= lost;

        /* One faint photon in ten goes on, with the weight of ten. */
        if (weight < 1e-4) {
            if (farcall_uniformf(rng) > 0.1)
                return;
            weight *= 10;
        }
        way = scatter(rng, way, p->g);
    }
    if (at.z < 0)
        out->reflectance = weight;
    else
        out->transmittance = weight;
}

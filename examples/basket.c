/* Calls on several correlated assets: one on their average, with its Greeks, and one on the
 * greatest.
 *
 *   farcall reduce mean,stderr --kernel examples/basket.c --count 1e7 --control average=100 \
 *       --data correlation=examples/correlation.csv --param spot=100 --param strike=100 \
 *       --param rate=0.05 --param vol=0.3 --param years=1
 *
 * `average` is discounted, so its true mean is the spot, which makes it a control variate. For
 * these values Stulz's formula prices `greatest` at 21.619192. For a larger matrix, add --define
 * ASSETS=N.
 */
#include <farcall/kernel.h>

#ifndef ASSETS
#define ASSETS 2
#endif

FARCALL_PARAMS(spot, strike, rate, vol, years);
FARCALL_DATA(double, correlation);
FARCALL_OUTPUTS(basket, delta[ASSETS], vega[ASSETS], greatest, average);

/* Cholesky's method. With many assets, pass the factor itself as the data. */
static void factorise(double lower[ASSETS][ASSETS]) {
    for (int row = 0; row < ASSETS; row++) {
        for (int column = 0; column <= row; column++) {
            double rest = correlation.at[row * ASSETS + column];
            for (int k = 0; k < column; k++)
                rest -= lower[row][k] * lower[column][k];
            lower[row][column] = row == column ? sqrt(rest) : rest / lower[column][column];
        }
    }
}

static void draw_shocks(farcall_rng *rng, double shocks[ASSETS]) {
    double lower[ASSETS][ASSETS], normals[ASSETS];
    factorise(lower);
    for (int asset = 0; asset < ASSETS; asset++) {
        normals[asset] = farcall_normal(rng);
        shocks[asset] = 0;
        for (int k = 0; k <= asset; k++)
            shocks[asset] += lower[asset][k] * normals[k];
    }
}

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    if (correlation.shape[0] != ASSETS || correlation.shape[1] != ASSETS) {
        out->basket = out->greatest = NAN;
        return;
    }
    double shocks[ASSETS], prices[ASSETS], greatest = 0;
    double root = sqrt(p->years), strike = p->strike * exp(-p->rate * p->years);
    draw_shocks(rng, shocks);
    for (int asset = 0; asset < ASSETS; asset++) {
        prices[asset] = p->spot * exp(p->vol * (root * shocks[asset] - p->vol * p->years / 2));
        out->average += prices[asset] / ASSETS;
        greatest = fmax(greatest, prices[asset]);
    }
    out->basket = fmax(out->average - strike, 0);
    out->greatest = fmax(greatest - strike, 0);

    /* Each Greek is the derivative of this path's payoff. */
    for (int asset = 0; asset < ASSETS && out->basket > 0; asset++) {
        out->delta[asset] = prices[asset] / p->spot / ASSETS;
        out->vega[asset] = prices[asset] * (root * shocks[asset] - p->vol * p->years) / ASSETS;
    }
}

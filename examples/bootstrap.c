/* A 95% interval for the mean of a column of numbers. Each sample is one resample of the column.
 *
 *   farcall reduce quantile --at 0.025,0.975 --kernel examples/bootstrap.c --count 1e4 \
 *       --data x=incomes.csv
 */
#include <farcall/kernel.h>

FARCALL_DATA(double, x);
FARCALL_OUTPUTS(mean);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    double sum = 0;
    for (int64_t k = 0; k < x.count; k++)
        sum += x.at[farcall_below(rng, x.count)];
    out->mean = sum / (double)x.count;
}

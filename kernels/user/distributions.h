/* Draws from the usual distributions, which docs/reference/distributions.md describes. They are
 * made from farcall_u32, farcall_uniform and farcall_normal alone, so whoever includes this has
 * chosen those. Every constant and the order of every operation is part of numerics 1.
 *
 * On a GPU each call of a draw brings its own copy of Philox, so a loop draws in one place. Bad
 * parameters are turned away before any loop, since a NaN would never be accepted. */
#ifndef FC_KERNELS_USER_DISTRIBUTIONS_H
#define FC_KERNELS_USER_DISTRIBUTIONS_H

#include "kernels/user/distributions_counts.h"
#include "kernels/user/distributions_gamma.h"
#include "kernels/user/distributions_indexes.h"

#endif

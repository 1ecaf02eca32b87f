/* The header of a user's kernel: one C function that makes one sample. docs/kernels.md is its
 * manual.
 *
 *     FARCALL_PARAMS(radius);
 *     FARCALL_OUTPUTS(inside);
 *
 *     FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
 *         double x = farcall_uniform(rng);
 *         double y = farcall_uniform(rng);
 *         out->inside = hypot(x, y) <= p->radius;
 *     }
 *
 * It brings these draws, each of which takes the kernel's `rng`:
 *
 *     uint32_t farcall_u32        32 random bits
 *     double   farcall_uniform    in (0, 1]; farcall_uniformf gives a float
 *     double   farcall_normal     standard normal; farcall_normalf gives a float
 *     uint64_t farcall_index      the sample's index; not a draw
 *
 * and C's math, with the same bits on every device. */
#ifndef FARCALL_KERNEL_H
#define FARCALL_KERNEL_H

#ifdef FC_BATCHED_DRAWS
#include "kernels/user/batched_draws.h"
#else
#include "kernels/gpu/draws.cuh"
#endif
#include "kernels/user/checks.h"
#include "kernels/user/constants.h"
#include "kernels/user/cuda_marks.h"
#include "kernels/user/distributions.h"
#include "kernels/user/functions.h"

typedef struct farcall_params farcall_params;
typedef struct farcall_outputs farcall_outputs;

/* Each name becomes a member of type double. A kernel with no parameters leaves the first out. */
#define FARCALL_PARAMS(...)                                                                        \
    struct farcall_params {                                                                        \
        double __VA_ARGS__;                                                                        \
    }
#define FARCALL_OUTPUTS(...)                                                                       \
    struct farcall_outputs {                                                                       \
        double __VA_ARGS__;                                                                        \
    }

#define FARCALL_KERNEL(...) static inline void farcall_kernel(__VA_ARGS__)

#endif

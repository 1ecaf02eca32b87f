/* The header of a user's kernel: one C function that makes one sample. docs/reference/kernels.md is
 * its manual.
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
#include "kernels/user/deposits.h"
#else
#include "kernels/gpu/deposits.cuh"
#include "kernels/gpu/draws.cuh"
#endif
#include "kernels/skip.h"
#include "kernels/user/checks.h"
#include "kernels/user/constants.h"
#include "kernels/user/cuda_marks.h"
#include "kernels/user/data.h"
#include "kernels/user/distributions.h"
#include "kernels/user/functions.h"

typedef struct farcall_params farcall_params;
typedef struct farcall_outputs farcall_outputs;

/* Each name becomes a member of type double. A kernel with no parameters leaves the first out. */
#define FARCALL_PARAMS(...)                                                                        \
    struct farcall_params {                                                                        \
        double __VA_ARGS__;                                                                        \
    }

/* An output is a double, or an array of them such as delta[10]. */
#define FARCALL_OUTPUTS(...)                                                                       \
    struct farcall_outputs {                                                                       \
        double __VA_ARGS__;                                                                        \
    }

/* An output that is set to this leaves the sample out. */
#define FARCALL_SKIP fc_skip()

/* An array from --data, to be read as name.at[i], with name.count, .rank and .shape[k]. */
#define FARCALL_DATA(type, name)                                                                   \
    static struct fc_data_named_##name { FC_DATA_MEMBERS(type); } name

/* Cells in one to four extents. farcall_add takes a cell's number in row-major order. */
#define FARCALL_TALLY(name, ...) typedef char fc_cells_of_##name FC_EXTENTS(__VA_ARGS__, 1, 1, 1, 1)
#define farcall_add(out, name, cell, weight)                                                       \
    fc_deposit(fc_depositor_of(out), FC_PLACE(fc_place_of_##name),                                 \
               (int)sizeof(fc_cells_of_##name), cell, weight)

#define FC_EXTENTS(a, b, c, d, ...) [a][b][c][d]

/* A worker puts this pointer just before the outputs that it hands to a kernel with tallies. */
FC_INLINE struct fc_depositor *fc_depositor_of(farcall_outputs *out) {
    return *(struct fc_depositor **)((char *)out - sizeof(struct fc_depositor *));
}

FC_INLINE struct fc_tally_place fc_place(int number, int first, int first_shared) {
    struct fc_tally_place place = {number, first, first_shared};
    return place;
}

/* A worker defines this for the kernel that it compiles. Here it is for editors. */
#ifndef FC_PLACE
#define FC_PLACE(place) fc_place(0, 0, 0)
#endif

#define FARCALL_KERNEL(...) static inline void farcall_kernel(__VA_ARGS__)

#endif

/* An array that a kernel reads. Valid as C and as CUDA C++. */
#ifndef FC_KERNELS_USER_DATA_H
#define FC_KERNELS_USER_DATA_H

#include "kernels/base.h"
#include "kernels/user/limits.h"

/* Extents past the rank are 1, so that a single column is also a table of one column. */
#define FC_DATA_MEMBERS(type)                                                                      \
    const type *at;                                                                                \
    int64_t count, rank, shape[FC_MAX_DATA_RANK]

/* The worker's view of the variable that FARCALL_DATA declares. */
struct fc_data_view {
    FC_DATA_MEMBERS(void);
};

/* Byte by byte, since the variable is of another type than the view. */
FC_INLINE void fc_set_data(void *variable, const struct fc_data_view *view) {
    for (unsigned k = 0; k < sizeof *view; k++)
        ((char *)variable)[k] = ((const char *)view)[k];
}

/* On a GPU, one thread of this kernel sets those variables. Its argument is a struct of views. */
#define FC_BINDING_KERNEL "fc_binding_kernel"

struct fc_data_views {
    struct fc_data_view items[FC_MAX_DATA];
};

#endif

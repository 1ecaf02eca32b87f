/* What the host hands kernels/gpu/user.cu. Valid as C and as CUDA C++. */
#ifndef FC_KERNELS_GPU_USER_LAYOUT_H
#define FC_KERNELS_GPU_USER_LAYOUT_H

#include "kernels/gpu/layout.h"
#include "kernels/user/limits.h"

#define FC_USER_KERNEL "fc_user_kernel"

/* The most samples of one thread in a launch, and between two carries of its sums. */
#define FC_USER_THREAD_SAMPLES (1 << 14)
#define FC_USER_CARRY_SAMPLES 64

/* The most samples of one point in a launch, so that they can be counted in 32 bits. */
#define FC_USER_POINT_SAMPLES ((uint32_t)1 << 31)

/* A launch makes the same samples for each of its points, which differ only in their parameters.
 * The blocks of point p have p as their y, and its output k has record p * outputs + k. */
struct fc_user_arguments {
    uint64_t first;
    uint32_t count;

    /* So many of each point's samples are also written to the device address `stored`: point after
     * point, and sample after sample. */
    uint32_t stored_count;
    uint64_t stored;

    struct fc_gpu_binning binning;
    struct fc_gpu_records records;
    double params[FC_MAX_PARAM_VALUES]; /* point after point */
};

#endif

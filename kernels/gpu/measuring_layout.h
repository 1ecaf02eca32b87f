/* What the host hands kernels/gpu/measuring.cu. Valid as C and as CUDA C++. */
#ifndef FC_KERNELS_GPU_MEASURING_LAYOUT_H
#define FC_KERNELS_GPU_MEASURING_LAYOUT_H

#include "kernels/deposit.h"
#include "kernels/gpu/user_layout.h"
#include "kernels/measure.h"

#define FC_MEASURING_KERNEL "fc_measuring_kernel"

/* The most samples of a launch. No block's counters can overflow within it. */
#define FC_MEASURED_SAMPLES ((uint32_t)1 << 25)

/* They take the 48 KiB of shared memory that every GPU grants a block. */
#define FC_SHARED_CELLS 3072

/* What stands before the tallies' cells on the device. It starts as zero bytes. */
struct fc_gpu_tally_notes {
    struct fc_dropped dropped[FC_MAX_TALLIES][FC_DROPS];
    struct fc_cell bulk; /* as one wide integer */
};

/* Column k of sample first + n is at address + 8 (k * stride + n). */
struct fc_gpu_columns {
    uint64_t address, first;
    uint32_t count, stride;
};

/* The grid's height is the number of the tallies' replicates. */
struct fc_making_arguments {
    struct fc_gpu_columns columns;
    uint64_t tallies; /* the notes and then the cells; or 0, to throw deposits away */

    /* So many of the samples are also written to this address, each with its columns in a row. */
    uint64_t stored, stored_count;

    double params[FC_MAX_PARAMS];
};

/* The blocks of a measure have its place in the launch's list of these as their y. At the address
 * of its records is its one record, or else the numbers that it keeps. Just before that address is
 * a uint64_t, the count of the rows that it took. */
struct fc_gpu_measure {
    struct fc_measure measure;
    struct fc_gpu_binning binning;
    struct fc_gpu_records records;
};

#endif

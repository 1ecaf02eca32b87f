/* The limits of a user's kernel. */
#ifndef FC_KERNELS_USER_LIMITS_H
#define FC_KERNELS_USER_LIMITS_H

#define FC_MAX_PARAMS 64
#define FC_MAX_OUTPUTS 64
#define FC_MAX_COLUMNS 4096 /* the numbers of all of a sample's outputs */
#define FC_MAX_EXTENTS 4    /* of an array output or a tally */

/* A kernel with no more outputs than this can add them up as it makes them. Their accumulators fill
 * most of a GPU block's shared memory. */
#define FC_FEW_OUTPUTS 16

#define FC_MAX_TALLIES 16
#define FC_MAX_CELLS (1 << 27)            /* of all tallies together */
#define FC_MAX_REPLICATED_CELLS (1 << 28) /* and with a copy for each replicate */

#define FC_MAX_DATA 16
#define FC_MAX_DATA_RANK 8

#define FC_MAX_POINTS 64 /* of a sweep, in one launch */

/* The parameters of all of a launch's points. Every GPU takes 4 KiB of arguments. */
#define FC_MAX_PARAM_VALUES 448

#define FC_MAX_REPLICATES 1024
#define FC_USUAL_REPLICATES 16

#endif

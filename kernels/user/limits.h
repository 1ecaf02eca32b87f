/* The limits of a user's kernel. */
#ifndef FC_KERNELS_USER_LIMITS_H
#define FC_KERNELS_USER_LIMITS_H

#define FC_MAX_PARAMS 64
#define FC_MAX_OUTPUTS 16 /* their accumulators fill most of a GPU block's shared memory */
#define FC_MAX_POINTS 64  /* of a sweep, in one launch */

/* The parameters of all of a launch's points. Every GPU takes 4 KiB of arguments. */
#define FC_MAX_PARAM_VALUES 448

#define FC_MAX_REPLICATES 1024
#define FC_USUAL_REPLICATES 16

#endif

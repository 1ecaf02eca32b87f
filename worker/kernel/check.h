/* The known-answer check that a GPU passes before it runs users' kernels. The comparison of samples
 * does not see the accumulators, and cannot tell a broken GPU from a broken kernel. This does both,
 * with a built-in kernel that needs no C compiler. */
#ifndef FC_WORKER_KERNEL_CHECK_H
#define FC_WORKER_KERNEL_CHECK_H

#include "worker/cuda/gpu.h"

#define FC_KERNEL_CHECK_WANTS (FC_WANT_ALL & ~FC_WANT_HISTOGRAM)

extern const char fc_kernel_check_source[];

/* A mismatch is FARCALL_GPU_BROKEN. */
bool fc_kernel_check_gpu(struct fc_gpu *gpu, farcall_error **error);

#endif

/* A user's kernel on the GPU back end. Errors have the statuses that worker/cuda/gpu.h lists, and
 * FARCALL_BAD_INPUT for a source that does not compile. */
#ifndef FC_WORKER_KERNEL_ON_GPU_H
#define FC_WORKER_KERNEL_ON_GPU_H

#include "proto/signature.h"
#include "worker/cuda/gpu.h"
#include "worker/kernel/gpu_memory.h"

struct fc_gpu_kernel;

/* Compiles the kernel for these wants, which fc_gpu_wants gave. It has to be closed before the
 * context is released. */
struct fc_gpu_kernel *fc_gpu_kernel_open(struct fc_gpu *gpu, const char *source,
                                         const struct fc_signature *signature, unsigned wants,
                                         farcall_error **error);
void fc_gpu_kernel_close(struct fc_gpu_kernel *kernel);

/* Whether its launches borrow stack from the device, which the caller is to return. */
bool fc_gpu_kernel_borrows_stack(const struct fc_gpu_kernel *kernel);

/* `memory` may be NULL for a kernel that has no data and takes no measures. */
bool fc_gpu_kernel_run(struct fc_gpu_kernel *kernel, struct fc_gpu_memory *memory,
                       const struct fc_kernel_job *jobs, unsigned points,
                       const struct fc_kernel_range *range, farcall_error **error);

/* After a failed run, on a GPU that has given known answers. Sets the error if the kernel's own
 * code is the likely cause. */
void fc_gpu_kernel_blame(const struct fc_gpu_kernel *kernel, farcall_error **error);

/* The known-answer check that a GPU passes before it runs users' kernels. The comparison of samples
 * does not see the accumulators, and cannot tell a broken GPU from a broken kernel. This does both,
 * with a built-in kernel that needs no C compiler. */
#define FC_KERNEL_CHECK_WANTS (FC_WANT_ALL & ~FC_WANT_HISTOGRAM)

extern const char fc_kernel_check_source[];

/* A mismatch is FARCALL_GPU_BROKEN. */
bool fc_kernel_check_gpu(struct fc_gpu *gpu, farcall_error **error);

#endif

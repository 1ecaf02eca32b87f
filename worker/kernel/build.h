/* From a kernel's source, as proto/signature.h describes it, to something that runs. An error in
 * the source is FARCALL_BAD_INPUT, with the user's file and line. */
#ifndef FC_WORKER_KERNEL_BUILD_H
#define FC_WORKER_KERNEL_BUILD_H

#include "worker/cuda/compile.h"

/* A shared object for the caller to free: from the cache, or else from this host's C compiler.
 * With neither it fails with FARCALL_LAUNCH_FAILED. */
void *fc_build_for_cpu(const char *source, const char *simd, size_t *size, farcall_error **error);

/* The same, but as a last resort from the coordinator's host. */
void *fc_obtain_for_cpu(const char *source, const char *simd, size_t *size, farcall_error **error);

/* The wants to compile a kernel for, when a job has these. A host with no NVRTC may have only what
 * was compiled ahead, and so takes the cheapest of fc_ahead_wants that serves. */
unsigned fc_gpu_wants(unsigned wants, bool has_nvrtc);

#define FC_AHEAD_BUILDS 4
extern const unsigned fc_ahead_wants[FC_AHEAD_BUILDS];

/* The text for NVRTC, for the caller to free. */
char *fc_gpu_text_of(const char *source, unsigned wants, farcall_error **error);

static inline struct fc_cuda_program fc_program_of(const char *gpu_text) {
    return (struct fc_cuda_program){.main = {"the-kernel.cu", gpu_text}};
}

#endif

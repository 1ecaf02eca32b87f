/* Turns CUDA C++ into code that a driver loads. It needs no driver and no GPU, and the result is
 * plain bytes that can run on another host. */
#ifndef FC_WORKER_COMPILE_H
#define FC_WORKER_COMPILE_H

#include "worker/cache/cache.h"
#include "worker/cuda/nvrtc.h"

struct fc_cuda_program {
    struct fc_source main; /* it may include the embedded sources */
    bool may_contract;     /* a * b + c into one operation, which no result of Farcall's allows */
};

struct fc_cuda_code {
    void *bytes; /* a cubin, or PTX with its final NUL */
    size_t size;
    char *log; /* warnings and each kernel's registers and spills; NULL if it came from the cache */
};

/* An error in the source is FARCALL_BAD_INPUT, with the compiler's words. Any other failure of the
 * compiler is FARCALL_NO_GPU. */
bool fc_cuda_compile(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                     struct fc_cuda_target target, struct fc_cuda_code *code,
                     farcall_error **error);

/* The same, through the compile cache. */
bool fc_cuda_compile_cached(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                            struct fc_cuda_target target, struct fc_cuda_code *code,
                            farcall_error **error);

void fc_cuda_code_release(struct fc_cuda_code *code);

/* Cubins that are built ahead of time are in the cache under a name that leaves the compiler out,
 * so that a host without one can find them. The architecture is one that this NVRTC knows. */
bool fc_prebuilt_make(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program, int arch,
                      farcall_error **error);

/* False where there is none that runs on the platform. */
bool fc_prebuilt_find(const struct fc_cuda_program *program, struct fc_cuda_platform platform,
                      struct fc_cuda_code *code);

/* For a host that has no NVRTC, for the reason `lack`: a prebuilt cubin, or else code from the
 * coordinator's host. */
bool fc_prebuilt_obtain(const struct fc_cuda_program *program, struct fc_cuda_platform platform,
                        const farcall_error *lack, struct fc_cuda_code *code,
                        farcall_error **error);

#endif

/* The inside of struct fc_gpu, for code that runs kernels of its own on the back end's GPU. */
#ifndef FC_WORKER_BACKEND_H
#define FC_WORKER_BACKEND_H

#include "proto/support/list.h"
#include "worker/cuda/compile.h"
#include "worker/cuda/entry.h"
#include "worker/cuda/results.h"

/* Its context exists from fc_gpu_prepare until fc_gpu_release_context. */
struct fc_device *fc_gpu_device(struct fc_gpu *gpu);

/* All zero for NULL, which stands for any GPU. */
struct fc_cuda_platform fc_gpu_platform(const struct fc_gpu *gpu);

/* For one round of launches at a time. */
struct fc_results *fc_gpu_results(struct fc_gpu *gpu);

/* Modules or memory that are kept in the context, and freed just before that is released. */
struct fc_gpu_resource {
    void (*release)(void *context);
    void *context;

    double expires_at; /* 0 for one that stays as long as the context */
    struct fc_list link;
};

/* The resource stays where it is until fc_list_remove takes its link. */
void fc_gpu_add_resource(struct fc_gpu *gpu, struct fc_gpu_resource *resource);

/* For a resource that takes much memory, after each use: fc_gpu_tidy frees it unless it is used
 * again soon. */
void fc_gpu_keep_briefly(struct fc_gpu_resource *resource);

struct fc_module {
    fc_cu_module handle;
    bool may_recurse; /* then the driver cannot know how much stack to give it */
};

/* Compiles for this GPU through the cache or, with no NVRTC, takes code that was built elsewhere.
 * Loads the result into the context, which it makes if need be. The caller unloads the module. */
bool fc_gpu_load(struct fc_gpu *gpu, const struct fc_cuda_program *program,
                 struct fc_module *module, farcall_error **error);

/* The same for one of Farcall's own programs, in which it also finds the named kernel. If that does
 * not compile, the toolkit is at fault and not the user, so it fails with FARCALL_NO_GPU. */
fc_cu_module fc_gpu_load_built_in(struct fc_gpu *gpu, struct fc_cuda_program program,
                                  const char *name, struct fc_entry *entry, farcall_error **error);

#endif

/* One GPU: choosing it among the visible ones, its facts, and its primary context. */
#ifndef FC_WORKER_DEVICE_H
#define FC_WORKER_DEVICE_H

#include "worker/cuda/driver.h"
#include "worker/cuda/gpu.h"

struct fc_device {
    struct fc_driver driver;
    int handle;
    int compute_mode;
    fc_cu_context context;   /* NULL until it is entered */
    bool is_held;            /* then leaving the context does not end it */
    size_t usual_stack;      /* of a thread, while more is borrowed; else 0 */
    struct fc_gpu_info info; /* its texts point into this struct, so it must not move */
    char name[256], uuid[48];
};

/* Leaves CUDA_VISIBLE_DEVICES naming this GPU alone, unless the request keeps all or it fails. */
bool fc_device_open(struct fc_device *device, const struct fc_gpu_request *request,
                    farcall_error **error);

/* Makes the context if there is none, and makes it this thread's. */
bool fc_device_enter(struct fc_device *device, farcall_error **error);
void fc_device_leave(struct fc_device *device);

/* Enters the context, and keeps it for the life of the process. */
bool fc_device_hold(struct fc_device *device, farcall_error **error);

/* The driver sets a thread's stack aside for all the threads that the GPU can hold. It enlarges
 * that for a kernel with large locals, and never shrinks it. So borrow before launching such a
 * kernel, and return the stack when it is done with. One that may recurse gets as much as can be
 * spared, and that size is returned; else 0. */
size_t fc_device_borrow_stack(struct fc_device *device, bool may_recurse);
void fc_device_return_stack(struct fc_device *device);

/* Whether a call in the context succeeded; FARCALL_GPU_FAULT if not. `doing` follows "while". */
bool fc_device_check(const struct fc_device *device, fc_cu_result result, const char *doing,
                     farcall_error **error);

#endif

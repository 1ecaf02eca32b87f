/* The table that a plug-in is handed, and the call that its entries act on. A call owns every value
 * that it makes, and only its result outlives it. There is one call at a time. */
#ifndef FC_WORKER_HOST_H
#define FC_WORKER_HOST_H

#include "worker/call/loader.h"
#include "worker/cuda/device.h"

#include <stdarg.h>

struct fc_caller {
    struct fc_device *device; /* NULL on a CPU worker */
    uint32_t worker, threads;
    bool has_restarted;
};

/* Runs the function, and returns a reference to its result, which is within the limits. */
farcall_value *fc_host_call(const struct fc_caller *caller, const struct fc_callee *callee,
                            const farcall_value *arguments, farcall_error **error);

/* The table's `unpack`, which <farcall/plugin.h> describes. */
bool fc_unpack(const farcall_value *list, const char *letters, va_list *places,
               farcall_error **error);

/* The host-only rule: whatever a plug-in's pointer points at, only a copy of it enters a value. */
#define FC_HOST_ONLY_RULE                                                                          \
    "Only host data leaves a worker: a pointer means nothing on another machine, so Farcall "      \
    "copies what it points at"

/* Waits for all the work of the GPU, if there is one. FARCALL_GPU_FAULT if the context is lost. */
bool fc_memory_settle(struct fc_device *device, farcall_error **error);

/* Settles, then copies from any kind of memory. FARCALL_TASK_FAILED for a bad pointer. */
bool fc_memory_copy(struct fc_device *device, void *into, const void *from, size_t size,
                    farcall_error **error);

/* Whether the host can read this byte. */
bool fc_memory_is_readable(const void *address);

#endif

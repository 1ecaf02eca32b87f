/* The table that a plug-in is handed, and the call that its entries act on. */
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

#endif

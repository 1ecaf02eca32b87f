/* Reads how much of the worker's GPUs is in use, when the coordinator asks. A short-lived child
 * does that, since the supervisor must never wait for a driver. */
#ifndef FC_WORKER_GAUGE_H
#define FC_WORKER_GAUGE_H

#include "worker/cuda/nvml.h"
#include "worker/link.h"

#include <sys/types.h>

/* As fork, but it returns -1 while the last child still lives. */
pid_t fc_gauge_fork(pid_t *child);

/* In that child. `request` is the body of FC_GAUGE. */
_Noreturn void fc_gauge_read(const farcall_value *request, struct fc_gpu_readings *readings);

/* Once that child has succeeded. */
bool fc_gauge_send(struct fc_link *link, const struct fc_gpu_readings *readings);

#endif

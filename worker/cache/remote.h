/* Code from the coordinator's host, for a worker that has no compiler. The coordinator runs
 * `farcall-worker --compile WORDS...` on a text, and sends back what that prints. Each request has
 * a connection of its own, since tasks go on arriving on the executor's. */
#ifndef FC_WORKER_CACHE_REMOTE_H
#define FC_WORKER_CACHE_REMOTE_H

#include "proto/ticket.h"

struct fc_compile_request {
    const char *kind;      /* "cpu" or "gpu" */
    const char *target[2]; /* the SIMD path and the machine, or the GPU's and driver's numbers */
    const char *text;
};

/* For the whole process. Until then every request fails. */
void fc_remote_enable(struct fc_ticket *ticket);

/* Returns bytes for the caller to free. An error in the text is FARCALL_BAD_INPUT. Any other has
 * the status and the words of `lack`, which says why this host cannot compile, and then the
 * other's. */
void *fc_remote_compile(const struct fc_compile_request *request, const farcall_error *lack,
                        size_t *size, farcall_error **error);

#endif

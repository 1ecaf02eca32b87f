/* The supervisor owns a worker's control connection, its lease and its executor. It never touches
 * CUDA or a task, so it can always answer the coordinator, end an executor, and start another when
 * told to. It has one thread and at most one executor, and no process of a task outlives that. */
#ifndef FC_WORKER_SUPERVISOR_SUPERVISOR_H
#define FC_WORKER_SUPERVISOR_SUPERVISOR_H

#include "proto/ticket.h"
#include "worker/providers/place.h"

/* Forks off from its watchdog and joins the pool, again whenever it has been cut off. Returns when
 * it is dismissed, when the coordinator stays away, or when a signal ends the worker. */
bool fc_supervisor_run(struct fc_ticket *ticket, const struct fc_place *place,
                       farcall_error **error);

#endif

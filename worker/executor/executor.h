/* The executor is the supervisor's child. It owns the device, the assets and a connection of its
 * own, and acts on that connection's messages strictly in order. Whatever goes wrong in it costs
 * this process and not the allocation. It knows kinds of task only by their handlers: see
 * task.h. */
#ifndef FC_WORKER_EXECUTOR_H
#define FC_WORKER_EXECUTOR_H

#include "proto/ticket.h"
#include "worker/providers/place.h"
#include "worker/shared.h"

_Noreturn void fc_executor_run(struct fc_ticket *ticket, const struct fc_place *place,
                               const farcall_value *settings, struct fc_shared *shared);

#endif

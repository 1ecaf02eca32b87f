/* The executor is the supervisor's child that owns the device and runs tasks, one at a time, from
 * its own connection. Whatever goes wrong in it costs this process and not the allocation. */
#ifndef FC_WORKER_EXECUTOR_H
#define FC_WORKER_EXECUTOR_H

#include "proto/ticket.h"
#include "worker/providers/place.h"
#include "worker/shared.h"

_Noreturn void fc_executor_run(struct fc_ticket *ticket, const struct fc_place *place,
                               const farcall_value *settings, struct fc_shared *shared);

#endif

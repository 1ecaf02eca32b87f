#ifndef FC_WORKER_SUPERVISOR_FAREWELL_H
#define FC_WORKER_SUPERVISOR_FAREWELL_H

#include "worker/board.h"

#include <sys/types.h>

/* Kills the executor of a supervisor that is leaving. An idle one first gets a moment to notice
 * that its own connection has closed, and to destroy its plug-ins' state. */
void fc_end_executor(pid_t executor, const struct fc_board *board);

#endif

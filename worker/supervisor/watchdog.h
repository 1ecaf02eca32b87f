/* The watchdog is the supervisor's parent. It ends a worker's tasks when the supervisor cannot,
 * because that was killed or is frozen past the end of its lease.
 *
 * It also holds a copy of the supervisor's socket. The coordinator therefore sees that connection
 * close only after the tasks are dead, and can hand them out again at once. */
#ifndef FC_WORKER_SUPERVISOR_WATCHDOG_H
#define FC_WORKER_SUPERVISOR_WATCHDOG_H

#include "worker/shared.h"

#include <signal.h>

/* Forks, and returns only in the child: a channel to the watchdog, or -1 with errno. The caller has
 * blocked the `handled` signals. The watchdog ends in the way that the child did. */
int fc_watchdog_start(struct fc_shared *shared, const sigset_t *handled);

/* Replaces the socket that the watchdog holds, and makes it read the lease again. -1 for none. */
void fc_watchdog_hold(int channel, int socket);

#endif

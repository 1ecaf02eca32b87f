/* The time for which a janitor leaves a dead coordinator's batch jobs in the queue. */
#ifndef FC_WORKER_JANITOR_GRACE_H
#define FC_WORKER_JANITOR_GRACE_H

#include <stdbool.h>

/* `order` is the coordinator's last FC_GRACE_ORDER, or empty. Waits until the grace period is over,
 * a signal comes or the folder loses its owner. True if another coordinator has taken the jobs. */
bool fc_await_successor(const char *folder, const char *order, int signals);

#endif

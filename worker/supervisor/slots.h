/* The slots that a supervisor has started. Each is a whole worker with its own watchdog, lease and
 * connections, and is a child of this process, so that none outlives it or its lease. */
#ifndef FC_WORKER_SUPERVISOR_SLOTS_H
#define FC_WORKER_SUPERVISOR_SLOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* All zero is none. */
struct fc_slots {
    pid_t *processes;
    size_t count, capacity;
};

/* As fork. */
pid_t fc_slots_fork(struct fc_slots *slots);

/* Forgets those that have ended, and says whether any is left. */
bool fc_slots_remain(struct fc_slots *slots);
void fc_slots_signal(struct fc_slots *slots, int number);

#endif

/* Ending the processes below this one, which is a subreaper: also those that left their process
 * group. All calls give up on a process that is stuck in the kernel. */
#ifndef FC_WORKER_DESCENDANTS_H
#define FC_WORKER_DESCENDANTS_H

#include "proto/support/words.h"

#include <sys/types.h>

/* Kills and reaps all of them. */
void fc_end_descendants(void);

/* The same, but for some children and all that is below those. */
void fc_end_descendants_except(const pid_t *spared, size_t count);

/* Kills those of another process, which is frozen and so reaps none. Should it wake and take a new
 * lease in place of the `lapsed` one, what it then starts is spared. */
void fc_end_descendants_of(pid_t subreaper, const _Atomic double *lease_end, double lapsed);

/* Spares those in this process's own session. A command starts a new one, and none of its
 * descendants can come back. */
void fc_end_detached_descendants(void);

/* Whether a child of those runs. Unless `names` is NULL, it gets the names of the first few. */
bool fc_find_detached_children(struct fc_words *names);

#endif

/* What a task prints goes through the supervisor, and its result does not. So that the result never
 * overtakes it, the executor asks the supervisor to send a mark behind it, and waits for the
 * coordinator to have seen that. */
#ifndef FC_WORKER_PRINTS_H
#define FC_WORKER_PRINTS_H

#include "worker/board.h"

#include <signal.h>

#define FC_MARK_SIGNAL SIGURG

/* Standard output must be the supervisor's pipe. */
void fc_prints_init(struct fc_board *board);

/* Costs one system call when nothing was printed, and else a round trip. */
void fc_prints_await(void);

#endif

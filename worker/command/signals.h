/* The executor's end of `struct fc_command_control`: it sends a running command the signals that
 * the supervisor asks for.
 *
 * A batch system may signal only a worker's first process, or all of its processes. The command is
 * to get the signal once either way. The executor is out of the worker's process group as the
 * command is, so a signal that has reached it directly has reached the command too. */
#ifndef FC_COMMAND_SIGNALS_H
#define FC_COMMAND_SIGNALS_H

#include "worker/shared.h"

#include <sys/types.h>

/* Once, in a new executor. From then on a warning does not end it. */
void fc_signals_init(struct fc_shared *shared);

/* Around one command. Signals write to the eventfd `wake_up`. The second returns whether the
 * command was to stop, in which case its result does not count. */
void fc_signals_begin(int wake_up, double kill_after);
bool fc_signals_end(void);

/* Sends what is due, and returns the time by which to call again. `command` is 0 once it has been
 * reaped. A signal to end that only the executor has had takes its usual course here. A command
 * that has timed out has had its SIGTERM, and another would hit what its handler has started. */
double fc_signals_deliver(pid_t command, bool has_timed_out);

bool fc_signals_is_stop_asked(void);

/* Whether the batch system is left to kill the command, however long that takes. */
bool fc_signals_is_patient(void);

#endif

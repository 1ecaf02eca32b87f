/* The janitor stands between a coordinator and the command that starts its workers, and ends that
 * command however the coordinator ends, `kill -9` included. It runs in a session of its own, out of
 * reach of the terminal's signals.
 *
 * Its standard input is a socket to the coordinator. The first line is the ticket, which it hands
 * to each copy of the command. The end of that input means stop; a byte before the end means that
 * the workers are leaving by themselves and may be given a moment. It exits when all is over. */
#ifndef FC_WORKER_JANITOR_JANITOR_H
#define FC_WORKER_JANITOR_JANITOR_H

#include <stdbool.h>

/* Arguments: the first copy's rank, the number of copies, the number of words in a command that
 * cleans up unless all copies succeeded, those words, and the command. Returns the exit status. */
int fc_janitor_run(int argc, char **argv);

/* Runs a command that submits a job, and reads no ticket. Arguments: the number of words in a
 * command that cleans up if the coordinator has ended meanwhile, those words, and the command.
 * Where jobs have a grace period, a coordinator that has died does not count. */
int fc_janitor_call(int argc, char **argv, bool has_grace);

/* Cleans up after jobs that have been submitted, and reads no ticket. Arguments: a folder of files
 * to remove at the end, and the command that cleans up. The last line of its input, if any, is a
 * further argument for that. A line may instead set a grace period (proto/handover.h). */
int fc_janitor_hold(int argc, char **argv);

#endif

/* The ranks of a task as one Open MPI program.
 *
 * Each rank's command is `farcall-worker --mpi-node COMMAND...`. That of rank 0 runs mpirun, with
 * an agent in place of ssh, which only notes how each daemon is to be started. The first rank of
 * each other node fetches that from rank 0 (mpi_handout.h) and starts the daemon itself. The
 * commands of all other ranks end at once, and their daemon starts the program for them.
 *
 * So every process of the program is below a slot of the task, and ends with it. No batch system is
 * asked for anything, and any number of such tasks can run side by side. */
#ifndef FC_WORKER_MPI_TASK_H
#define FC_WORKER_MPI_TASK_H

#include "proto/support/words.h"

/* Adds the words that go before the user's command. */
void fc_mpi_task_begin_command(struct fc_words *arguments);

/* These are farcall-worker's --mpi-node and --mpi-rank, given the words after that.
 * They return the exit status. */
int fc_mpi_task_run_node(char **command);
int fc_mpi_task_run_rank(char **command);

#endif

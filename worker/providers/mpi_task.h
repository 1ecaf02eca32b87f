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

#include "proto/error.h"
#include "proto/support/words.h"

#define FC_MPI_FOLDER_BYTES 64

/* Adds the words that go before the user's command. */
void fc_mpi_task_begin_command(struct fc_words *arguments);

/* For the first rank of a node, makes a private folder for Open MPI's files and names it in the
 * environment. The caller removes it, since the command may be killed. Else `folder` stays "". */
bool fc_mpi_task_make_folder(char folder[FC_MPI_FOLDER_BYTES], struct fc_words *environment,
                             farcall_error **error);

/* These are farcall-worker's --mpi-node and --mpi-rank, given the words after that.
 * They return the exit status. */
int fc_mpi_task_run_node(char **command);
int fc_mpi_task_run_rank(char **command);

#endif

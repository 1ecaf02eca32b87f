/* A program that mpirun or srun started several times over: rank 0 coordinates, and every rank runs
 * a worker. Only farcall-mpi, a child of each, ever calls MPI. */
#ifndef FC_PROVIDERS_MPI_RANKS_H
#define FC_PROVIDERS_MPI_RANKS_H

#include "launcher/providers/request.h"

/* The last word on a request. If ranks are waiting for a pool, they become this one's workers. */
bool fc_ranks_adjust(struct fc_request *request, farcall_error **error);

bool fc_ranks_are_waiting(void);

/* Whether this process was told to keep to itself, as are the commands that workers start. */
bool fc_ranks_are_independent(const struct fc_request *request);

#endif

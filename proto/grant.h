/* What the coordinator tells a slot's executor of the rank that it is about to send.
 *
 * FC_GRANT has the numbers of cores and of GPUs, and whether the task is an MPI program. Its body
 * is packed like an environment. The first word lists the cores to bind to between commas, and is
 * empty if there is no binding. The others are variables for the task. */
#ifndef FC_PROTO_GRANT_H
#define FC_PROTO_GRANT_H

/* The rank's own GPUs. CUDA_VISIBLE_DEVICES may also have those of its neighbours. */
#define FC_GRANT_GPUS "FARCALL_GPUS"

/* For the ranks of an MPI program. See worker/providers/mpi_task.c. */
#define FC_MPI_KEY "FARCALL_MPI_KEY"     /* in hexadecimal, and new for each attempt */
#define FC_MPI_NODES "FARCALL_MPI_NODES" /* how many ranks each has, between commas */
#define FC_MPI_NODE "FARCALL_MPI_NODE"   /* this one's place among them */
#define FC_MPI_RANK "FARCALL_MPI_RANK_"  /* and a rank of this node: "CORES;GPUS" */

#define FC_MPI_KEY_BYTES 32

#endif

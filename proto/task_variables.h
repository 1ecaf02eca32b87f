/* The variables by which a worker tells a task where it runs. A launcher that the task starts,
 * Farcall included, reads them to keep within the task's share. */
#ifndef FC_PROTO_TASK_VARIABLES_H
#define FC_PROTO_TASK_VARIABLES_H

#define FC_TASK_WORKER "FARCALL_WORKER_ID"
#define FC_TASK_POOL "FARCALL_WORKER_POOL" /* the pool's FARCALL_LAUNCH, which no other has */
#define FC_TASK_CPUS "FARCALL_WORKER_CPUS"
#define FC_TASK_GPU "FARCALL_WORKER_GPU" /* for interpreters: the card's name, or empty */

/* The id of the batch system's job that the worker is in. A job that the task submits may inherit
 * this, and knows by its own id that it is no task. */
#define FC_TASK_JOB "FARCALL_WORKER_JOB"

/* Equal to OMP_NUM_THREADS where the worker, and not the user, has set that. */
#define FC_TASK_DEFAULT_THREADS "FARCALL_WORKER_OMP"

#endif

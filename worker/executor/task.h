/* The kinds of task, one function each. A function returns the result, or NULL with an error whose
 * status decides what follows: FARCALL_NO_GPU and FARCALL_GPU_BROKEN take the worker out,
 * FARCALL_GPU_FAULT replaces the executor, FARCALL_CANCELLED does so without blaming the task, and
 * any other fails the task. */
#ifndef FC_WORKER_TASK_H
#define FC_WORKER_TASK_H

#include "worker/executor/hardware.h"

struct fc_work {
    struct fc_hardware *hardware;
    const farcall_value *spec;
    uint64_t first, count; /* the units of the job that this task covers */
    double started;        /* a task moves this on to leave one-time set-up out of its timing */
    bool may_stop; /* early, if it proves long. It then lowers `count` to what it has done */
};

typedef farcall_value *fc_task_function(struct fc_work *work, farcall_error **error);

fc_task_function fc_task_reduce, fc_task_call, fc_task_bench;
fc_task_function fc_task_reduce_curand, fc_task_sample;
fc_task_function fc_task_exec, fc_task_checkup;

/* How many reductions with this spec, but for their parameters, can run together. */
unsigned fc_task_most_points(const struct fc_hardware *hardware, const farcall_value *spec);

/* Runs so many, and gives a result for each or for none. The work stands for them all. */
bool fc_task_reduce_points(struct fc_work *work, const farcall_value *const *specs, unsigned points,
                           farcall_value **results, farcall_error **error);

/* Stores an environment that later commands name. */
bool fc_exec_receive(const farcall_value *asset);

#endif

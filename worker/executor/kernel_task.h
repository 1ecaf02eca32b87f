/* For the kinds of task whose samples may come from a user's kernel. */
#ifndef FC_WORKER_KERNEL_TASK_H
#define FC_WORKER_KERNEL_TASK_H

#include "proto/sampling.h"
#include "worker/executor/task.h"
#include "worker/kernel/runner.h"

bool fc_kernel_job_read(struct fc_kernel_job *job, const farcall_value *spec, uint64_t seed,
                        farcall_error **error);

/* Makes the job's kernel ready for fc_runner_run on the hardware's runner, and restarts the task's
 * clock. Returns the number of outputs, or 0. */
unsigned fc_work_prepare_kernel(struct fc_work *work, const struct fc_kernel_job *job,
                                unsigned wants, farcall_error **error);

#endif

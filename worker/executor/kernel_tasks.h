/* The parts of the handlers for reductions and `sample` that run a user's kernel. */
#ifndef FC_WORKER_KERNEL_TASKS_H
#define FC_WORKER_KERNEL_TASKS_H

#include "worker/executor/task.h"

farcall_value *fc_reduce_kernel(struct fc_work *work, farcall_error **error);
farcall_value *fc_sample_kernel(struct fc_work *work, uint64_t seed, farcall_error **error);

unsigned fc_count_most_points(const struct fc_hardware *hardware, const farcall_value *spec);
bool fc_reduce_points(struct fc_work *work, const farcall_value *const *specs, unsigned points,
                      farcall_value **results, farcall_error **error);

void fc_drop_partial(void *partial);

#endif

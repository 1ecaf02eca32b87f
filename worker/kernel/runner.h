/* Runs users' kernels on a worker's device, and keeps the last few loaded. One thread at a time may
 * use a runner.
 *
 * A source that does not compile is FARCALL_BAD_INPUT, and a CPU for which no code can be had is
 * FARCALL_LAUNCH_FAILED. A GPU adds the errors of worker/cuda/gpu.h. */
#ifndef FC_WORKER_KERNEL_RUNNER_H
#define FC_WORKER_KERNEL_RUNNER_H

#include "proto/signature.h"
#include "worker/cpu/cpu.h"
#include "worker/cuda/gpu.h"
#include "worker/kernel/job.h"

struct fc_runner;

/* With a `gpu`, the CPU only checks it. Both must outlive the runner. NULL when out of memory. */
struct fc_runner *fc_runner_create(struct fc_cpu *cpu, struct fc_gpu *gpu);
void fc_runner_destroy(struct fc_runner *runner);

/* Compiles and loads the kernel for the parts of a summary that are wanted, for
 * FC_WANT_MEASURES, or with none to store samples. Cheap when that is done already. The signature
 * lives until the runner is given another source. */
const struct fc_signature *fc_runner_prepare(struct fc_runner *runner, const char *source,
                                             unsigned wants, farcall_error **error);

/* Runs the kernel that was last prepared. It stores all of the range or adds it up. There is one
 * job, or on a GPU up to fc_most_points of them. */
bool fc_runner_run(struct fc_runner *runner, const struct fc_kernel_job *jobs, unsigned points,
                   const struct fc_kernel_range *range, farcall_error **error);

#endif

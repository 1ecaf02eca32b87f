/* A user's kernel on the CPU back end. */
#ifndef FC_WORKER_KERNEL_ON_CPU_H
#define FC_WORKER_KERNEL_ON_CPU_H

#include "proto/signature.h"
#include "worker/cpu/cpu.h"
#include "worker/kernel/job.h"

struct fc_cpu_kernel;

/* Fails as fc_obtain_for_cpu does. */
struct fc_cpu_kernel *fc_cpu_kernel_open(struct fc_cpu *cpu, const char *source,
                                         const struct fc_signature *signature,
                                         farcall_error **error);
void fc_cpu_kernel_close(struct fc_cpu_kernel *kernel);

/* A kernel that has failed is of no more use. */
bool fc_cpu_kernel_run(struct fc_cpu_kernel *kernel, const struct fc_kernel_job *job,
                       const struct fc_kernel_range *range, farcall_error **error);

/* Whether the last run found that all samples make the same draws, and so could use tables. */
bool fc_cpu_kernel_is_planned(const struct fc_cpu_kernel *kernel);

#endif

/* Checks a kernel's first samples on a GPU against its build for the CPU. The CPU goes first. The
 * GPU then stores as many samples in the launch that reduces them, so the check needs no launch. */
#ifndef FC_WORKER_KERNEL_COMPARISON_H
#define FC_WORKER_KERNEL_COMPARISON_H

#include "worker/kernel/on_cpu.h"

#define FC_MOST_COMPARED 512
#define FC_MOST_COMPARED_NUMBERS (FC_MOST_COMPARED * FC_FEW_OUTPUTS)

struct fc_comparison {
    const struct fc_signature *signature; /* the caller sets this; it has at least one column */
    uint64_t first;
    unsigned points;
    unsigned each, room; /* samples of each point: those made, and its place in `expected` */
    double expected[FC_MOST_COMPARED_NUMBERS];
};

/* Makes the range's first samples for each job: `budget` of them in all, or one for each job if
 * that is more. It stops after a moment, but makes at least one for each. */
bool fc_comparison_prepare(struct fc_comparison *comparison, struct fc_cpu_kernel *on_cpu,
                           const struct fc_kernel_job *jobs, unsigned points,
                           const struct fc_kernel_range *range, unsigned budget,
                           farcall_error **error);

/* A difference is FARCALL_TASK_FAILED, since a kernel is likelier at fault than a GPU. */
bool fc_comparison_check(const struct fc_comparison *comparison, const double *found,
                         farcall_error **error);

#endif

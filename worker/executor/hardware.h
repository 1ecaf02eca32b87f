/* What an executor computes on: one GPU, or its share of the CPUs. It lasts for the process. */
#ifndef FC_WORKER_HARDWARE_H
#define FC_WORKER_HARDWARE_H

#include "proto/value.h"
#include "worker/command/command.h"
#include "worker/cpu/cpu.h"
#include "worker/cuda/gpu.h"
#include "worker/executor/grant.h"
#include "worker/executor/share.h"

struct fc_hardware {
    struct fc_cpu *cpu;
    struct fc_gpu *gpu;       /* NULL on a CPU worker */
    struct fc_runner *runner; /* of users' kernels; NULL until the first */
    struct fc_stored *stored; /* NULL until a task needs it */
    unsigned threads;
    const char *simd, *cuda_home; /* as the user pinned them, or NULL */
    const char *why_no_gpu;
    struct fc_gpu_share gpu_share;
    struct fc_surroundings surroundings;
    const farcall_value *init; /* the function of --init until it has succeeded; else NULL */
    bool has_restarted;        /* an earlier executor of this worker ran tasks */
};

/* The settings must outlive the device. Their "device" is one of:
 *   cpu      the CUDA driver is never opened; "reason" says why
 *   gpu      a GPU or failure
 *   granted  as gpu where this worker was granted GPUs, else as cpu */
bool fc_hardware_open(struct fc_hardware *hardware, const farcall_value *settings,
                      const struct fc_place *place, farcall_error **error);

/* Once it is open, and before any task runs. */
bool fc_hardware_settle(struct fc_hardware *hardware, const farcall_value *settings,
                        const struct fc_place *place, uint32_t worker, farcall_error **error);

/* In a slot, before a task that runs within the executor. The GPU is opened once, since the
 * coordinator gives such an executor no others. */
bool fc_hardware_take_grant(struct fc_hardware *hardware, const struct fc_task_grant *grant,
                            farcall_error **error);

/* Plain data for the coordinator: the keys that `farcall devices` prints. */
farcall_value *fc_hardware_describe(const struct fc_hardware *hardware);

#endif

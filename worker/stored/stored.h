/* Samples that pass through memory: cuRAND's, and any that go back to the coordinator. It owns the
 * generators and their buffers, and is for one thread at a time. Errors are those of
 * worker/cuda/gpu.h, and FARCALL_TASK_FAILED where cuRAND is missing or fails. */
#ifndef FC_WORKER_STORED_H
#define FC_WORKER_STORED_H

#include "kernels/summary.h"
#include "proto/engine.h"
#include "worker/cpu/cpu.h"
#include "worker/cuda/gpu.h"

/* Elements first .. first + count - 1 are added to `summary` or, if that is NULL, written to
 * `values`, which is host memory. */
struct fc_stored_request {
    enum fc_engine engine;
    struct fc_reduction reduction;
    uint64_t first, count;
    struct fc_summary *summary;
    void *values;
};

struct fc_stored;

/* With a `gpu`, the CPU only checks it. NULL when out of memory. */
struct fc_stored *fc_stored_create(struct fc_cpu *cpu, struct fc_gpu *gpu, const char *cuda_home);
void fc_stored_destroy(struct fc_stored *stored);

/* Moves `started` to the end of any set-up. A fused request has no summary. */
bool fc_stored_run(struct fc_stored *stored, const struct fc_stored_request *request,
                   double *started, farcall_error **error);

#endif

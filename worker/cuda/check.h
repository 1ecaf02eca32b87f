/* The known-answer check: a kernel must give the CPU's bits before its results are believed. */
#ifndef FC_WORKER_CHECK_H
#define FC_WORKER_CHECK_H

#include "worker/cuda/fused.h"
#include "worker/cuda/variant.h"

/* A mismatch is FARCALL_GPU_BROKEN. */
bool fc_check_variant(struct fc_variant variant, struct fc_fused *fused, farcall_error **error);

/* The error for a GPU whose answer is not the known one. Returns false. */
bool fc_fail_known_answer(const struct fc_device *device, farcall_error **error);

#endif

/* Running one loaded variant of the fused kernel over a range, in as many launches as it takes. */
#ifndef FC_WORKER_FUSED_H
#define FC_WORKER_FUSED_H

#include "worker/cuda/entry.h"
#include "worker/cuda/results.h"
#include "worker/cuda/variant.h"

struct fc_fused {
    const struct fc_device *device;
    struct fc_results *results;
    struct fc_entry entry;
    unsigned wants; /* the variant's */
};

bool fc_fused_run(struct fc_fused *fused, const struct fc_reduction *reduction,
                  struct fc_stream_range range, struct fc_summary *summary, farcall_error **error);

/* The known-answer check: a kernel must give the CPU's bits before its results are believed. A
 * mismatch is FARCALL_GPU_BROKEN. */
bool fc_check_variant(struct fc_variant variant, struct fc_fused *fused, farcall_error **error);

/* The error for a GPU whose answer is not the known one. Returns false. */
bool fc_fail_known_answer(const struct fc_device *device, farcall_error **error);

#endif

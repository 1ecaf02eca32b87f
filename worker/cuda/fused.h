/* Running one loaded variant of the fused kernel over a range, in as many launches as it takes. */
#ifndef FC_WORKER_FUSED_H
#define FC_WORKER_FUSED_H

#include "worker/cuda/entry.h"
#include "worker/cuda/results.h"

struct fc_fused {
    const struct fc_device *device;
    struct fc_results *results;
    struct fc_entry entry;
    unsigned wants; /* the variant's */
};

bool fc_fused_run(struct fc_fused *fused, const struct fc_reduction *reduction,
                  struct fc_stream_range range, struct fc_summary *summary, farcall_error **error);

#endif

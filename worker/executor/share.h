/* What a worker knows of its node, for the coordinator's inventory of that. */
#ifndef FC_WORKER_SHARE_H
#define FC_WORKER_SHARE_H

#include "proto/value.h"
#include "worker/providers/place.h"

/* GPUs, named as in CUDA_VISIBLE_DEVICES. It lasts for the process. */
struct fc_gpu_share {
    struct fc_buffer visible, own; /* the second begins with the one that the executor uses */
    unsigned own_count;
};

/* `list` is CUDA_VISIBLE_DEVICES as it was before the GPU in this place of it was opened, or NULL.
 * `count` is how many the driver has shown, or 0. */
void fc_gpu_share_find(struct fc_gpu_share *share, const farcall_value *settings,
                       const struct fc_place *place, const char *list, unsigned count,
                       unsigned own_place);

farcall_value *fc_share_describe(const struct fc_gpu_share *gpus, const farcall_value *settings,
                                 const struct fc_place *place);

#endif

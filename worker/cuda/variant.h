/* The specialisations of kernels/gpu/fused.cu. Nothing here needs a driver. */
#ifndef FC_WORKER_VARIANT_H
#define FC_WORKER_VARIANT_H

#include "kernels/reduction.h"
#include "worker/cuda/compile.h"

#define FC_FUSED_KERNEL "fc_fused"

struct fc_variant {
    enum fc_dist dist;
    enum fc_dtype dtype;
    unsigned wants;
};

/* Above every variant's number. Not every number has a variant. */
#define FC_VARIANT_NUMBERS (3 * 2 * (FC_WANT_ALL + 1))

/* Parts that cost next to nothing beside a wanted one are added, so that fewer kernels exist. */
unsigned fc_variant_wants(unsigned wants);
struct fc_variant fc_variant_of(const struct fc_reduction *reduction);

unsigned fc_variant_number(struct fc_variant variant);

struct fc_variant_source {
    char text[160];
};

/* The program points into `source`. */
struct fc_cuda_program fc_variant_program(struct fc_variant variant,
                                          struct fc_variant_source *source);

#endif

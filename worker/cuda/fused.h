/* The fused kernel, which makes and reduces a stream in one pass: its variants, and running one. */
#ifndef FC_WORKER_FUSED_H
#define FC_WORKER_FUSED_H

#include "kernels/reduction.h"
#include "worker/cuda/compile.h"
#include "worker/cuda/entry.h"
#include "worker/cuda/results.h"

/* The specialisations of kernels/gpu/fused.cu. These need no driver. */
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

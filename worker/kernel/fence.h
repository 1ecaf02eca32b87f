/* A read-only copy of a kernel's data that ends where unmapped memory begins. Under --check a
 * pointer that runs off the data then crashes at once, where it would have read something else. */
#ifndef FC_WORKER_KERNEL_FENCE_H
#define FC_WORKER_KERNEL_FENCE_H

#include "proto/signature.h"

#include <stddef.h>

/* All zero is empty. */
struct fc_fence {
    char name[FC_NAME_BYTES];
    char *mapping;
    const char *copy;
    size_t size, mapped_size;
};

/* Returns the copy, which lasts until the next call. Where the data is too large for one, or memory
 * is short, it returns the data itself. */
const void *fc_fence_enclose(struct fc_fence *fence, const char *name, const void *data,
                             size_t size);
void fc_fence_release(struct fc_fence *fence);

/* What a kernel that has crashed at this address did to the data: "has left" or "is used to write
 * to". NULL if the address is not near it. */
const char *fc_fence_explain(const struct fc_fence *fence, const void *address);

#endif

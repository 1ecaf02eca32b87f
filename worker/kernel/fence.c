#include "worker/kernel/fence.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* On each side. It takes addresses, but no memory. */
#define GAP_BYTES ((size_t)256 << 20)

/* Each task compares the copy with its data. */
#define MOST_COPIED_BYTES ((size_t)256 << 20)

static bool make_copy(struct fc_fence *fence, const void *data, size_t size) {
    size_t open_size = roundup(size, (size_t)sysconf(_SC_PAGESIZE));
    size_t mapped_size = open_size + 2 * GAP_BYTES;
    char *mapping = mmap(NULL, mapped_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    char *open = mapping + GAP_BYTES, *copy = open + open_size - size;
    *fence = (struct fc_fence){
        .mapping = mapping, .copy = copy, .size = size, .mapped_size = mapped_size};
    if (mprotect(open, open_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    memcpy(copy, data, size);
    return mprotect(open, open_size, PROT_READ) == 0;
}

const void *fc_fence_enclose(struct fc_fence *fence, const char *name, const void *data,
                             size_t size) {
    if (fence->mapping && fence->size == size && memcmp(fence->copy, data, size) == 0)
        return fence->copy;
    fc_fence_release(fence);
    if (size > MOST_COPIED_BYTES || !make_copy(fence, data, size)) {
        fc_fence_release(fence);
        return data;
    }
    snprintf(fence->name, sizeof fence->name, "%s", name);
    return fence->copy;
}

void fc_fence_release(struct fc_fence *fence) {
    if (fence->mapping)
        munmap(fence->mapping, fence->mapped_size);
    *fence = (struct fc_fence){0};
}

const char *fc_fence_explain(const struct fc_fence *fence, const void *address) {
    if ((uintptr_t)address - (uintptr_t)fence->copy < fence->size)
        return "is used to write to";
    return (uintptr_t)address - (uintptr_t)fence->mapping < fence->mapped_size ? "has left" : NULL;
}

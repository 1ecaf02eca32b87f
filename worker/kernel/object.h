/* A kernel's shared object: checking it, loading it from memory, and watching its variables. */
#ifndef FC_WORKER_KERNEL_OBJECT_H
#define FC_WORKER_KERNEL_OBJECT_H

#include "kernels/user/interface.h"
#include "proto/error.h"

#include <stddef.h>

struct fc_object {
    const struct fc_entries *entries; /* NULL unless it is loaded */
    void *library;
    int descriptor;
    const char *variables; /* its writable memory */
    char *initial;         /* a copy from when it was loaded */
    size_t variables_size;
};

/* Refuses one that needs a function from outside whose results could differ between hosts. */
bool fc_object_check(const void *bytes, size_t size, farcall_error **error);

bool fc_object_load(struct fc_object *object, const void *bytes, size_t size,
                    farcall_error **error);
void fc_object_unload(struct fc_object *object);

/* Fails if the kernel has written to a global or static variable. */
bool fc_object_is_unchanged(const struct fc_object *object, farcall_error **error);

#endif

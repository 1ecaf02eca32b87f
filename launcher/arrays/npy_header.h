/* The header of a NumPy .npy file, in both directions. After the magic, a version and a length, it
 * is a Python dictionary that gives the type, the order and the shape. */
#ifndef FC_ARRAYS_NPY_HEADER_H
#define FC_ARRAYS_NPY_HEADER_H

#include "launcher/arrays/elements.h"
#include "proto/support/buffer.h"

#define FC_NPY_MAGIC "\x93NUMPY"

struct fc_npy_header {
    struct fc_element_type type;
    bool is_swapped;      /* the bytes are not in this host's order */
    bool is_column_major; /* the first index changes fastest */
    size_t rank;
    uint64_t shape[FARCALL_MAX_RANK];
};

bool fc_npy_header_parse(const char *dictionary, struct fc_npy_header *header, const char *path,
                         farcall_error **error);

/* Adds all that stands before the elements. `type` is NumPy's without a byte order, such as f8. */
void fc_npy_header_add(struct fc_buffer *bytes, const char *type, size_t rank,
                       const uint64_t *shape);

#endif

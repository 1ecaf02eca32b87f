/* Reads a NumPy .npy file once from front to back, so that it may be a pipe, and with no more
 * memory than the array itself and a few pieces. */
#ifndef FC_ARRAYS_NPY_H
#define FC_ARRAYS_NPY_H

#include "launcher/arrays/npy_header.h"

#include <stdio.h>

/* The file stands at its start, and begins with as much of FC_NPY_MAGIC as it has bytes. */
farcall_value *fc_npy_read(FILE *file, const char *path, farcall_dtype dtype,
                           farcall_error **error);

#endif

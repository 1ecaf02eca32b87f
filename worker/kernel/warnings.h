/* Warns of C that is valid, and has the same bits everywhere, but is seldom what its writer meant:
 * abs of a real number, which drops the fraction. */
#ifndef FC_WORKER_KERNEL_WARNINGS_H
#define FC_WORKER_KERNEL_WARNINGS_H

#include "proto/support/buffer.h"

/* Adds a line of text for each line of the source that deserves one. It takes a C compiler to know
 * the types, so with none it adds nothing. The cache plays no part. */
void fc_find_warnings(const char *source, struct fc_buffer *lines);

#endif

/* Puts a check around each index into a kernel's data. `x.at` is a pointer, so no compiler knows
 * where it ends. */
#ifndef FC_WORKER_KERNEL_INDEXES_H
#define FC_WORKER_KERNEL_INDEXES_H

#include "proto/support/buffer.h"

/* Takes a preprocessed unit, in which macros have done their work, and adds it to `checked` with
 * fc_check_data_index in each x.at[...]. Every line keeps its number. */
void fc_add_index_checks(const char *text, struct fc_buffer *checked);

#endif

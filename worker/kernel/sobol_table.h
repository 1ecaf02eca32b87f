/* The direction numbers that kernels/sobol.h reads. Written out they take 360 KB, so they are no
 * embedded header: the worker makes them from Joe and Kuo's numbers for the kernels that need them.
 */
#ifndef FC_WORKER_KERNEL_SOBOL_TABLE_H
#define FC_WORKER_KERNEL_SOBOL_TABLE_H

#include "proto/support/buffer.h"

/* Adds the definition of fc_sobol_directions, which is both C and C++ and needs no header. */
void fc_sobol_add_table(struct fc_buffer *unit);

#endif

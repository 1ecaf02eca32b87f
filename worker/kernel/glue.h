/* The code that is written for each kernel, to join its own names to Farcall's loops. It is valid
 * as C and as CUDA C++, and since it follows the user's macros, all of its names begin with fc_. */
#ifndef FC_WORKER_KERNEL_GLUE_H
#define FC_WORKER_KERNEL_GLUE_H

#include "proto/signature.h"
#include "proto/support/buffer.h"

/* For before Farcall's headers: the counts, and the places of the tallies. */
void fc_glue_add_definitions(struct fc_buffer *unit, const struct fc_signature *signature);

/* For after those headers: the user's source, fc_make_sample and fc_bind_data. */
void fc_glue_add_source(struct fc_buffer *unit, const char *source,
                        const struct fc_signature *signature);

/* fc_publish_tallies, for kernels/gpu/measuring.cu. */
void fc_glue_add_publishing(struct fc_buffer *unit, const struct fc_signature *signature);

#endif

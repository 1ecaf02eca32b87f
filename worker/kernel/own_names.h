/* Names that Farcall has given a meaning since its first release, which left them free. A kernel
 * that defines one keeps its own. */
#ifndef FC_WORKER_KERNEL_OWN_NAMES_H
#define FC_WORKER_KERNEL_OWN_NAMES_H

#include "proto/support/buffer.h"

/* Adds the directives that keep those of this source apart from Farcall's. They go before it. */
void fc_own_names_set_apart(struct fc_buffer *unit, const char *source);

/* Adds each of them to a list for fc_span_is_among. */
void fc_own_names_list(struct fc_buffer *names, const char *source);

#endif

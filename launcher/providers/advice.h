/* What to try when a launcher or a job has failed in words that are not Farcall's. */
#ifndef FC_PROVIDERS_ADVICE_H
#define FC_PROVIDERS_ADVICE_H

#include "proto/error.h"
#include "proto/support/buffer.h"

/* Adds the output's distinct lines and, if it tells of a known mistake, a line with the fix. */
void fc_add_output_and_advice(struct fc_buffer *text, const char *output);

/* The status that a failure with this output has, which is usually the one given. */
farcall_status fc_status_of_output(const char *output, farcall_status usual);

#endif

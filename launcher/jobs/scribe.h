/* Writes arrays into a draft from a thread of its own, so that the pool's thread can meanwhile
 * decrypt the next ones. All calls come from one thread. */
#ifndef FC_JOBS_SCRIBE_H
#define FC_JOBS_SCRIBE_H

#include "launcher/jobs/draft.h"
#include "proto/value.h"

struct fc_scribe;

struct fc_scribe *fc_scribe_start(struct fc_draft *draft, farcall_error **error);

/* Shares the array until it is written. It waits while the disk is several arrays behind, and fails
 * if an earlier one could not be written. */
bool fc_scribe_write(struct fc_scribe *scribe, uint64_t offset, const farcall_value *array,
                     farcall_error **error);

/* Waits until all is written. The draft may then be used directly, until the next write. */
bool fc_scribe_catch_up(struct fc_scribe *scribe, farcall_error **error);

void fc_scribe_end(struct fc_scribe *scribe); /* which may be NULL */

#endif

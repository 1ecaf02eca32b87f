/* Writes arrays into a draft from a thread of its own, so that the pool's thread can meanwhile
 * decrypt the next ones. All calls come from one thread. */
#ifndef FC_JOBS_DRAFT_WRITER_H
#define FC_JOBS_DRAFT_WRITER_H

#include "launcher/jobs/draft.h"
#include "proto/value.h"

struct fc_draft_writer;

struct fc_draft_writer *fc_draft_writer_start(struct fc_draft *draft, farcall_error **error);

/* Shares the array until it is written. It waits while the disk is several arrays behind, and fails
 * if an earlier one could not be written. */
bool fc_draft_writer_add(struct fc_draft_writer *writer, uint64_t offset,
                         const farcall_value *array, farcall_error **error);

/* Waits until all is written. The draft may then be used directly, until the next write. */
bool fc_draft_writer_catch_up(struct fc_draft_writer *writer, farcall_error **error);

void fc_draft_writer_end(struct fc_draft_writer *writer); /* which may be NULL */

#endif

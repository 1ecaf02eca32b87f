/* Putting together what the ranks of one attempt give, so that the submitter sees one task.
 *
 * The results of a call's ranks become a list. A command's ranks write to the same two streams, a
 * line at a time, and its result is that of the first rank to fail, or else of rank 0. */
#ifndef FC_COORDINATOR_GATHERING_H
#define FC_COORDINATOR_GATHERING_H

#include "launcher/coordinator/backend.h"

/* Before an attempt's first rank is sent. */
void fc_gathering_begin(struct fc_submission *submission, const struct fc_worker *first_slot);

/* The output may be NULL. */
void fc_gathering_take_answer(struct fc_submission *submission, unsigned rank, bool has_failed,
                              const farcall_value *output);
void fc_gathering_take_output(struct fc_submission *submission, unsigned rank, uint64_t stream,
                              uint64_t offset, const farcall_value *body);

/* Ends the gathering. Returns the task's output, or NULL if it has none or memory has run out. */
farcall_value *fc_gathering_finish(struct fc_submission *submission, const farcall_error *cause);

static inline bool fc_job_is_gathered(const struct fc_job *job) {
    return job->plan.needs.grouping != FC_ALONE;
}

#endif

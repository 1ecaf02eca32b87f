/* Finds the sample at which an executor has crashed or is stuck, from the positions that it shares.
 *
 * The coordinator asks for a search when a job's time is up. A thread is stuck if it is at the same
 * samples at several looks in a row. If those are a batch, it is told to make them one at a time.
 */
#ifndef FC_WORKER_SUPERVISOR_SEARCH_H
#define FC_WORKER_SUPERVISOR_SEARCH_H

#include "proto/support/buffer.h"
#include "worker/link.h"
#include "worker/shared.h"

struct fc_search {
    struct fc_shared *shared;
    double due; /* of the next look; infinite unless a search is on */
    uint64_t task;
    unsigned looks;

    const struct fc_position *suspect; /* or NULL */
    struct fc_sample_range samples;    /* where it was at the last look */
    unsigned same_looks;
};

/* Call this before an executor starts. */
void fc_search_reset(struct fc_search *search, struct fc_shared *shared);

void fc_search_begin(struct fc_search *search, uint64_t task);

/* Takes a look if one is due, and sends FC_LOCATED when the search is over. False if that fails. */
bool fc_search_continue(struct fc_search *search, pid_t executor, struct fc_link *link);

/* If a kernel's crash has ended the executor, adds words such as " in sample 7". */
void fc_search_describe_crash(const struct fc_search *search, struct fc_buffer *cause);

#endif

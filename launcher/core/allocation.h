/* An allocation is what a provider has granted, or is asked to grant, for some workers:
 *
 *     PLANNED --> SUBMITTING --> [UNCONFIRMED -->] SUBMITTED --> LOST --> ENDED
 *
 * A pool that grows by allocations has many, which come and go. Any other has one or none. The
 * provider owns the record, moves it as far as SUBMITTED, and keeps its first part up to date. Only
 * the core ends it, which it may do at any stage. */
#ifndef FC_CORE_ALLOCATION_H
#define FC_CORE_ALLOCATION_H

#include "launcher/core/needs.h"
#include "proto/support/list.h"

#include <stdint.h>

enum fc_allocation_stage {
    FC_ALLOCATION_PLANNED,
    FC_ALLOCATION_SUBMITTING,
    FC_ALLOCATION_UNCONFIRMED, /* the submission got no answer, so the queue must tell */
    FC_ALLOCATION_SUBMITTED,
    FC_ALLOCATION_LOST, /* its workers are gone, and the provider is to find out why */
    FC_ALLOCATION_ENDED
};

/* What the provider has last heard of it. */
enum fc_allocation_news {
    FC_NO_NEWS,
    FC_IN_QUEUE,
    FC_RUNNING,
    FC_FINISHED,  /* and its processes are dead */
    FC_PREEMPTED, /* the same, through no fault of its own */
    FC_NODE_LOST  /* so its processes may still run */
};

struct fc_allocation {
    enum fc_allocation_stage stage;
    enum fc_allocation_news news;
    const char *id, *queue_reason; /* empty until they are known */
    struct fc_request *request;    /* if it is not the usual one; the core does not read it */
    char *ticket_file;             /* where its workers find the next coordinator; or NULL */
    bool has_started;              /* its workers should now come within the start time-out */
    bool is_inherited;             /* from an earlier coordinator */
    double deadline;               /* by which to leave it; 0 until known */
    bool is_deadline_confirmed;    /* cleared when the deadline moves */
    struct fc_needs made_for;      /* all zero unless it was shaped to hold one such task */
    bool is_added;                 /* by `farcall grow`, with a request of its own */

    /* The core's part. */
    struct fc_list link;
    unsigned first_worker, workers;
    bool has_joined, has_answered;
    double ready_at; /* of its first worker; 0 until then */
    double seconds_queued, seconds_started, seconds_idle;
    double checked_deadline; /* the last that the provider was asked to confirm before a warning */
    bool wants_successor, has_successor; /* for a command to go on in */
    bool has_expired;
    bool is_awaited;         /* by a task that it was made for */
    unsigned ticks_unchosen; /* in which the submitter that it was made for could not use it */
    uint64_t tasks_seen;
};

static inline struct fc_allocation *fc_allocation_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_allocation, link);
}

#endif

/* Sends an executor's replies, many to a frame when tasks are short. A short task may turn out
 * long, so a thread sends whatever has been held for a few milliseconds.
 *
 * What a task prints goes through the supervisor. So that its reply never overtakes that, the
 * executor asks the supervisor to send a mark behind it, and waits until the coordinator has seen
 * the mark. */
#ifndef FC_WORKER_REPLIES_H
#define FC_WORKER_REPLIES_H

#include "worker/link.h"
#include "worker/shared.h"

#include <pthread.h>

struct fc_replies {
    struct fc_link *link;
    struct fc_shared *shared;
    int prints; /* a copy of the supervisor's pipe, as a plug-in may redirect standard output */
    pthread_mutex_t lock; /* over the link's sending side and all below */
    pthread_cond_t holding;
    unsigned held;
    uint64_t flushes;
    enum {
        FC_NO_WATCHER,
        FC_WATCHER_AWAKE,
        FC_WATCHER_ASLEEP
    } watcher;
};

void fc_replies_init(struct fc_replies *replies, struct fc_link *link, struct fc_shared *shared);

/* Queues a message and frees its body. */
bool fc_replies_add(struct fc_replies *replies, struct fc_message message, farcall_error **error);

/* Before a short task: lets what is queued wait for company, unless there is enough. */
void fc_replies_hold(struct fc_replies *replies);

void fc_replies_flush(struct fc_replies *replies);

#endif

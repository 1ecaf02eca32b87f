/* A supervisor's right to run tasks. It lasts for the heartbeat time-out from the sending of the
 * last heartbeat that is known to have arrived. The coordinator counts from that one's arrival, so
 * the lease is over before the tasks are handed out again. */
#ifndef FC_WORKER_SUPERVISOR_LEASE_H
#define FC_WORKER_SUPERVISOR_LEASE_H

#include "worker/link.h"
#include "worker/shared.h"

#include <limits.h>

/* Times are in seconds. */
struct fc_lease {
    struct fc_shared *shared; /* which holds its end, for the watchdog */

    /* The coordinator's terms; see FC_START. All zero until it has given them. */
    double timeout, redial, grace;
    bool is_direct;
    char key_file[PATH_MAX]; /* where a new coordinator leaves its ticket; empty if none is seen */

    double last_sent, next_heartbeat;
    unsigned unanswered; /* heartbeats in a row */
};

/* For a new connection, just before its first message. */
void fc_lease_begin(struct fc_lease *lease);
void fc_lease_take_terms(struct fc_lease *lease, const farcall_value *settings);

/* Has TCP probe a quiet connection as often as heartbeats would. */
void fc_lease_probe(const struct fc_lease *lease, const struct fc_link *link);

/* The coordinator has sent a heartbeat's number back. */
void fc_lease_confirm(struct fc_lease *lease, uint64_t heartbeat);

/* Sends a heartbeat if one is due, which is next at fc_lease_due. False once the lease is over. */
bool fc_lease_maintain(struct fc_lease *lease, struct fc_link *link);
double fc_lease_due(const struct fc_lease *lease);

/* The first connection. A supervisor whose coordinator has died while it started waits for the
 * next, and then ends as after fc_lease_redial. */
bool fc_lease_dial(struct fc_lease *lease, struct fc_link *link, struct fc_ticket *ticket,
                   farcall_error **error);

/* Dials for as long as the terms say. `was_closed` tells that the last connection was closed in
 * good order. There is no error if the coordinator has simply ended. */
bool fc_lease_redial(const struct fc_lease *lease, struct fc_link *link, struct fc_ticket *ticket,
                     bool was_closed, farcall_error **error);

#endif

/* Connecting to a coordinator, for workers and for processes that attach to its pool. */
#ifndef FC_PROTO_DIAL_H
#define FC_PROTO_DIAL_H

#include "proto/ticket.h"

/* Starts as all zero, but for its first member. The caller releases `tried`. */
struct fc_dial_report {
    /* A suspended coordinator's kernel takes a connection, which then stays silent. With this, such
     * a connection is waited for past the deadline, for as long as it lasts. */
    bool outwaits_silence;

    struct fc_buffer tried; /* each address, and what went wrong there */
    bool was_refused;       /* nothing listens at any of them */
    bool was_hung_up_on;    /* one of them took the connection, and closed it without a word */
};

/* Tries all the ticket's addresses once, and keeps only the one that worked. Returns a blocking
 * socket on which both ends have proved the key, or -1 and a report. */
int fc_dial(struct fc_ticket *ticket, struct fc_channel *channel, double deadline,
            struct fc_dial_report *report);

#endif

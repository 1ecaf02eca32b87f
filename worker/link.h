/* A worker's connection to the coordinator. It blocks, and one thread may send while one
 * receives. */
#ifndef FC_WORKER_LINK_H
#define FC_WORKER_LINK_H

#include "proto/ticket.h"

struct fc_link {
    int socket;
    bool was_closed; /* by the coordinator, in good order */
    struct fc_channel channel;
};

/* Tries all of the ticket's addresses at once and keeps the first that proves the key, which is
 * then the ticket's only address. The error lists what happened at each. */
bool fc_link_dial(struct fc_link *link, struct fc_ticket *ticket, farcall_error **error);

/* One round of that, for at most `seconds`. `was_refused` tells that nothing listens there. */
bool fc_link_try(struct fc_link *link, struct fc_ticket *ticket, double seconds, bool *was_refused);

/* This end's port. */
unsigned fc_link_port(const struct fc_link *link);

/* Sends all that is in the outbox. False once the coordinator is gone. */
bool fc_link_flush(struct fc_link *link);

/* Queues a message, whose body it frees, and flushes. */
bool fc_link_send(struct fc_link *link, struct fc_message message);

/* Whether there is something to receive by this time of fc_now, which may have passed. */
bool fc_link_await(const struct fc_link *link, double deadline);

/* Waits for bytes and delivers the messages that they complete. False at the connection's end. */
bool fc_link_receive(struct fc_link *link, fc_deliver *deliver, void *context,
                     farcall_error **error);

void fc_link_close(struct fc_link *link);

/* Closes it with a reset. */
void fc_link_abandon(struct fc_link *link);

#endif

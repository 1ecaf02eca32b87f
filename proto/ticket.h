/* All that a worker needs to join a pool. It holds the key, so it is never in arguments. A worker
 * reads it as one line on standard input; docs/reference/faults.md says how it gets there. */
#ifndef FC_PROTO_TICKET_H
#define FC_PROTO_TICKET_H

#include "proto/channel.h"

#define FC_TICKET_BYTES 2048
#define FC_ADDRESS_LIST_BYTES 1536

struct fc_ticket {
    uint8_t key[FC_KEY_BYTES];
    unsigned first_worker; /* the id of the launch's rank 0 */
    unsigned port;
    char addresses[FC_ADDRESS_LIST_BYTES]; /* of the coordinator, between commas */
};

void fc_ticket_write(const struct fc_ticket *ticket, char line[FC_TICKET_BYTES]);
bool fc_ticket_parse(const char *line, struct fc_ticket *ticket);

/* Reads one line and nothing beyond it. False at the end of the input or past the deadline. */
bool fc_ticket_read_line(int descriptor, double deadline, char line[FC_TICKET_BYTES]);

#endif

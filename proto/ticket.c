#include "proto/ticket.h"

#include "proto/support/clock.h"
#include "proto/support/text.h"

#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char prefix[] = "farcall-ticket ";

void fc_ticket_write(const struct fc_ticket *ticket, char line[FC_TICKET_BYTES]) {
    char key[2 * FC_KEY_BYTES + 1];
    sodium_bin2hex(key, sizeof key, ticket->key, sizeof ticket->key);
    snprintf(line, FC_TICKET_BYTES, "%s%s %u %u %s\n", prefix, key, ticket->first_worker,
             ticket->port, ticket->addresses);
    sodium_memzero(key, sizeof key);
}

static bool read_number(const char **at, unsigned long limit, unsigned *number) {
    char *end;
    unsigned long value = strtoul(*at, &end, 10);
    if (end == *at || *end != ' ' || value > limit)
        return false;
    *number = (unsigned)value;
    *at = end + 1;
    return true;
}

bool fc_ticket_parse(const char *line, struct fc_ticket *ticket) {
    size_t key_size;
    const char *at = line;
    if (!fc_skip_start(&at, prefix) ||
        sodium_hex2bin(ticket->key, FC_KEY_BYTES, at, strlen(at), NULL, &key_size, &at) != 0 ||
        key_size != FC_KEY_BYTES || !read_number(&at, INT32_MAX, &ticket->first_worker) ||
        !read_number(&at, UINT16_MAX, &ticket->port))
        return false;
    size_t size = strcspn(at, "\r\n");
    if (!size || size >= sizeof ticket->addresses)
        return false;
    memcpy(ticket->addresses, at, size);
    ticket->addresses[size] = '\0';
    return true;
}

bool fc_ticket_read_line(int descriptor, double deadline, char line[FC_TICKET_BYTES]) {
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    for (size_t size = 0; size + 1 < FC_TICKET_BYTES; size++) {
        if (poll(&input, 1, fc_milliseconds_until(deadline)) != 1 ||
            read(descriptor, &line[size], 1) != 1)
            return false;
        if (line[size] == '\n') {
            line[size + 1] = '\0';
            return true;
        }
    }
    return false;
}

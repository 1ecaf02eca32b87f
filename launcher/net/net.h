/* The coordinator's listener and connections. Only the loop's thread may use them.
 *
 * A connection is heard of only after it has proved the pool's key. From then on it gives messages
 * until it is closed: by its owner, with no further call, or else with exactly one call of `lost`.
 */
#ifndef FC_NET_H
#define FC_NET_H

#include "proto/hello.h"
#include "proto/support/list.h"

#include <uv.h>

struct fc_connection {
    struct fc_net *net;
    void *owner;              /* NULL until the first message has been handled */
    struct fc_client *client; /* in its place, for an attached process */
    bool proven, closing, writing, is_held, was_closed_by_peer;

    uv_tcp_t socket;
    struct fc_list in_net, in_unsent;
    double accepted;
    size_t answer_size;
    struct fc_hello challenge, answer;
    struct fc_channel channel;
};

struct fc_net_handlers {
    /* False for a message that makes no sense, which loses the connection. */
    bool (*message)(struct fc_connection *connection, const struct fc_message *message);
    void (*lost)(struct fc_connection *connection, const char *why);
};

struct fc_net {
    const struct fc_net_handlers *handlers;
    uint8_t key[FC_KEY_BYTES];
    uv_loop_t *loop;
    uv_tcp_t listener;
    bool listening;
    struct fc_list strangers, members, unsent;
    double read_at; /* when the messages that are being delivered were read */
    size_t stranger_count, stranger_limit;
    uint8_t incoming[4 * FC_FRAME_BYTES], outgoing[FC_FRAME_BYTES];
};

/* Makes a new key. */
void fc_net_init(struct fc_net *net, uv_loop_t *loop, const struct fc_net_handlers *handlers);

/* Takes over a listening socket. */
bool fc_net_listen(struct fc_net *net, int socket, farcall_error **error);

/* Writes what has been queued since the last call, many messages to a frame. */
void fc_net_flush(struct fc_net *net);

/* Drops connections that have had their time to prove the key. */
void fc_net_expire_strangers(struct fc_net *net, double now);

void fc_net_close(struct fc_net *net);

/* Queues a message; the caller keeps its body. */
bool fc_connection_send(struct fc_connection *connection, const struct fc_message *message,
                        farcall_error **error);

/* The same for a caller that cannot deal with a failure, which then cuts the connection. The loss
 * is reported when the loop reads its end. Takes NULL. */
void fc_connection_post(struct fc_connection *connection, const struct fc_message *message);

/* Stops reading from it, or goes on. What was read already is still delivered. Takes NULL. */
void fc_connection_hold(struct fc_connection *connection, bool holds);

/* Takes NULL. */
void fc_connection_close(struct fc_connection *connection);

/* 0 if it is not known. */
unsigned fc_connection_peer_port(const struct fc_connection *connection);

/* Writes what the socket takes at once of what is queued, and closes. */
void fc_connection_flush_and_close(struct fc_connection *connection);

/* Takes over a socket that has proved the key, and its channel, even when it fails. */
struct fc_connection *fc_connection_adopt(struct fc_net *net, int socket,
                                          struct fc_channel *channel);

/* For the listener. */
void fc_connection_accept(struct fc_net *net);

#endif

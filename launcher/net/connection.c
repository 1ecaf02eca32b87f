/* One connection: its handshake, its reading and its writing. */
#include "launcher/net/net.h"

#include "proto/support/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* After this many a connection waits for the loop's next turn, so that the others get theirs. */
enum {
    FRAMES_A_TURN = 8
};

struct queued_write {
    uv_write_t request;
    uint8_t data[];
};

static void on_closed(uv_handle_t *handle) {
    struct fc_connection *connection = handle->data;
    fc_channel_release(&connection->channel);
    free(connection);
}

void fc_connection_close(struct fc_connection *connection) {
    if (!connection || connection->closing)
        return;
    connection->closing = true;
    connection->net->stranger_count -= !connection->proven;
    fc_list_remove(&connection->in_net);
    fc_list_remove(&connection->in_unsent);
    uv_close((uv_handle_t *)&connection->socket, on_closed);
}

static void lose(struct fc_connection *connection, const char *why) {
    if (connection->closing)
        return;
    fc_connection_close(connection);
    if (connection->proven)
        connection->net->handlers->lost(connection, why);
}

static int write_now(struct fc_connection *connection, const void *data, size_t size) {
    uv_buf_t piece = uv_buf_init((char *)data, (unsigned)size);
    return uv_try_write((uv_stream_t *)&connection->socket, &piece, 1);
}

static void on_written(uv_write_t *request, int status) {
    struct fc_connection *connection = request->handle->data;
    free(request);
    connection->writing = false;
    if (status < 0)
        lose(connection, uv_strerror(status));
    else if (!connection->closing)
        fc_list_push_back(&connection->net->unsent, &connection->in_unsent);
}

static void write_later(struct fc_connection *connection, const uint8_t *data, size_t size) {
    struct queued_write *queued = malloc(sizeof *queued + size);
    int status = UV_ENOMEM;
    if (queued) {
        uv_buf_t piece = uv_buf_init(memcpy(queued->data, data, size), (unsigned)size);
        status =
            uv_write(&queued->request, (uv_stream_t *)&connection->socket, &piece, 1, on_written);
    }
    connection->writing = !status;
    if (status) {
        free(queued);
        lose(connection, uv_strerror(status));
    }
}

/* At most one sealed frame waits for the socket: the rest stays in the outbox, uncopied. */
static void flush(struct fc_connection *connection) {
    uint8_t *frame = connection->net->outgoing;
    for (unsigned frames = 1; !connection->writing && !connection->closing; frames++) {
        size_t size = fc_channel_seal(&connection->channel, frame);
        if (!size)
            return;
        int status = frames < FRAMES_A_TURN ? write_now(connection, frame, size) : 0;
        size_t written = status > 0 ? (size_t)status : 0;
        if (written < size)
            write_later(connection, frame + written, size - written);
    }
}

void fc_net_flush(struct fc_net *net) {
    for (struct fc_list *link; (link = fc_list_pop_front(&net->unsent));)
        flush(FC_CONTAINER_OF(link, struct fc_connection, in_unsent));
}

void fc_connection_flush_and_close(struct fc_connection *connection) {
    uint8_t *frame = connection->net->outgoing;
    for (size_t size; !connection->writing && !connection->closing &&
                      (size = fc_channel_seal(&connection->channel, frame));)
        if (write_now(connection, frame, size) != (int)size)
            break;
    fc_connection_close(connection);
}

bool fc_connection_send(struct fc_connection *connection, const struct fc_message *message,
                        farcall_error **error) {
    if (!fc_list_is_linked(&connection->in_unsent) && !connection->closing)
        fc_list_push_back(&connection->net->unsent, &connection->in_unsent);
    return fc_outbox_put(&connection->channel.outbox, message, error);
}

void fc_connection_post(struct fc_connection *connection, const struct fc_message *message) {
    uv_os_fd_t socket;
    if (connection && !fc_connection_send(connection, message, NULL) &&
        !uv_fileno((uv_handle_t *)&connection->socket, &socket))
        shutdown(socket, SHUT_RDWR);
}

unsigned fc_connection_peer_port(const struct fc_connection *connection) {
    struct sockaddr_in6 peer = {0}; /* IPv4's port lies in the same place */
    int size = sizeof peer;
    uv_tcp_getpeername(&connection->socket, (struct sockaddr *)&peer, &size);
    return ntohs(peer.sin6_port);
}

/* A new socket always has room for a hello. */
static bool write_hello(struct fc_connection *connection, const struct fc_hello *hello) {
    return write_now(connection, hello, sizeof *hello) == sizeof *hello;
}

static bool read_answer(struct fc_connection *connection, const uint8_t *data, size_t size) {
    struct fc_net *net = connection->net;
    struct fc_hello acceptance;
    if (size > sizeof connection->answer - connection->answer_size)
        return false;
    memcpy((char *)&connection->answer + connection->answer_size, data, size);
    connection->answer_size += size;
    if (connection->answer_size < sizeof connection->answer)
        return fc_hello_may_begin(&connection->answer, connection->answer_size);
    if (!fc_hello_accept(net->key, &connection->challenge, &connection->answer, &acceptance,
                         &connection->channel) ||
        !write_hello(connection, &acceptance))
        return false;
    connection->proven = true;
    net->stranger_count--;
    fc_list_push_back(&net->members, &connection->in_net);
    return true;
}

static bool deliver(void *context, const struct fc_message *message) {
    struct fc_connection *connection = context;
    return connection->net->handlers->message(connection, message) && !connection->closing;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    struct fc_connection *connection = stream->data;
    uint8_t *data = (uint8_t *)buffer->base;
    farcall_error *error = NULL;
    connection->net->read_at = fc_now();
    connection->was_closed_by_peer = size == UV_EOF;
    if (size < 0) {
        lose(connection, size == UV_EOF ? "its connection closed" : uv_strerror((int)size));
        return;
    }
    bool is_understood = connection->proven
                             ? fc_channel_receive(&connection->channel, data, (size_t)size, deliver,
                                                  connection, &error)
                             : read_answer(connection, data, (size_t)size);
    if (!is_understood)
        lose(connection, error ? farcall_error_message(error) : "it sent an unexpected message");
    farcall_error_free(error);
}

/* All connections read into one buffer, so that an idle one holds none. */
static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    struct fc_net *net = ((struct fc_connection *)handle->data)->net;
    (void)suggested;
    *buffer = uv_buf_init((char *)net->incoming, sizeof net->incoming);
}

void fc_connection_hold(struct fc_connection *connection, bool holds) {
    if (!connection || connection->closing || connection->is_held == holds)
        return;
    connection->is_held = holds;
    if (holds)
        uv_read_stop((uv_stream_t *)&connection->socket);
    else
        uv_read_start((uv_stream_t *)&connection->socket, lend_buffer, on_read);
}

struct fc_connection *fc_connection_adopt(struct fc_net *net, int socket,
                                          struct fc_channel *channel) {
    struct fc_connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(socket);
        return NULL;
    }
    *connection = (struct fc_connection){.net = net, .proven = true, .channel = *channel};
    uv_tcp_init(net->loop, &connection->socket);
    connection->socket.data = connection;
    fc_list_push_back(&net->members, &connection->in_net);
    if (uv_tcp_open(&connection->socket, socket))
        close(socket);
    else if (!uv_read_start((uv_stream_t *)&connection->socket, lend_buffer, on_read))
        return connection;
    fc_connection_close(connection);
    return NULL;
}

void fc_connection_accept(struct fc_net *net) {
    struct fc_connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return;
    uv_stream_t *stream = (uv_stream_t *)&connection->socket;
    uv_tcp_init(net->loop, &connection->socket);
    stream->data = connection;
    connection->net = net;
    connection->accepted = fc_now();
    fc_list_push_back(&net->strangers, &connection->in_net);
    net->stranger_count++;
    fc_hello_challenge(&connection->challenge);
    if (uv_accept((uv_stream_t *)&net->listener, stream) ||
        uv_tcp_nodelay(&connection->socket, 1) || uv_read_start(stream, lend_buffer, on_read) ||
        !write_hello(connection, &connection->challenge))
        fc_connection_close(connection);
}

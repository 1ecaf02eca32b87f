#include "worker/link.h"

#include "proto/dial.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static bool send_all(int socket, const uint8_t *data, size_t size) {
    while (size) {
        ssize_t sent = send(socket, data, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return false;
        data += sent;
        size -= (size_t)sent;
    }
    return true;
}

bool fc_link_try(struct fc_link *link, struct fc_ticket *ticket, double seconds,
                 bool *was_refused) {
    struct fc_dial_report report = {0};
    *link = (struct fc_link){0};
    link->socket = fc_dial(ticket, &link->channel, fc_now() + seconds, &report);
    *was_refused = report.was_refused;
    fc_buffer_release(&report.tried);
    return link->socket >= 0;
}

bool fc_link_flush(struct fc_link *link) {
    uint8_t frame[FC_FRAME_BYTES];
    for (size_t size; (size = fc_channel_seal(&link->channel, frame));)
        if (!send_all(link->socket, frame, size))
            return false;
    return true;
}

bool fc_link_send(struct fc_link *link, struct fc_message message) {
    bool queued = fc_outbox_put(&link->channel.outbox, &message, NULL);
    farcall_value_free(message.body);
    return queued && fc_link_flush(link);
}

bool fc_link_await(const struct fc_link *link, double deadline) {
    struct pollfd watched = {.fd = link->socket, .events = POLLIN};
    return poll(&watched, 1, fc_milliseconds_until(deadline)) > 0;
}

bool fc_link_receive(struct fc_link *link, fc_deliver *deliver, void *context,
                     farcall_error **error) {
    uint8_t data[2 * FC_FRAME_BYTES];
    ssize_t size = recv(link->socket, data, sizeof data, 0);
    link->was_closed = size == 0;
    if (size <= 0)
        return size < 0 && errno == EINTR;
    return fc_channel_receive(&link->channel, data, (size_t)size, deliver, context, error);
}

unsigned fc_link_port(const struct fc_link *link) {
    struct sockaddr_in6 own = {0}; /* IPv4's port lies in the same place */
    getsockname(link->socket, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    return ntohs(own.sin6_port);
}

void fc_link_abandon(struct fc_link *link) {
    setsockopt(link->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
               sizeof(struct linger));
    fc_link_close(link);
}

void fc_link_close(struct fc_link *link) {
    close(link->socket);
    link->socket = -1;
    fc_channel_release(&link->channel);
}

bool fc_link_dial(struct fc_link *link, struct fc_ticket *ticket, farcall_error **error) {
    enum {
        PATIENCE_SECONDS = 20,
        ROUNDS = 3 /* a busy coordinator may drop a connection that has not proved the key yet */
    };
    struct fc_dial_report report = {.outwaits_silence = true};
    double deadline = fc_now() + PATIENCE_SECONDS;
    *link = (struct fc_link){.socket = -1};
    for (int round = 1;; round++) {
        link->socket = fc_dial(ticket, &link->channel, deadline, &report);
        if (fc_now() > deadline + 1) /* the coordinator has woken, and dropped us as too slow */
            deadline = fc_now() + PATIENCE_SECONDS;
        if (link->socket >= 0 || round == ROUNDS || fc_now() >= deadline - 1)
            break;
        poll(NULL, 0, 200 * round);
    }
    if (link->socket < 0 && report.was_hung_up_on)
        fc_error_set(
            error, FARCALL_UNREACHABLE,
            "cannot reach the coordinator on port %u. Tried %s. It hangs up when it has as "
            "many files open as it may (ulimit -n), and each worker takes two",
            ticket->port, fc_buffer_text(&report.tried));
    else if (link->socket < 0)
        fc_error_set(error, FARCALL_UNREACHABLE,
                     "cannot reach the coordinator on port %u. Tried %s. Name an address and ports "
                     "that compute nodes can reach with --listen and --ports, or run the "
                     "coordinator on a node too, with `farcall sbatch`",
                     ticket->port, fc_buffer_text(&report.tried));
    fc_buffer_release(&report.tried);
    return link->socket >= 0;
}

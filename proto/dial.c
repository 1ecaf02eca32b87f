/* Finding the way back to the coordinator. A login node has several addresses, of which a compute
 * node may reach only one, and another machine may answer at the others. */
#include "proto/dial.h"

#include "proto/hello.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HUNG_UP "it hung up"

enum {
    MAX_ATTEMPTS = 48
};

struct attempt {
    char address[80];
    const char *problem;
    int socket; /* -1 once it has failed */
    bool answered;
    size_t received;
    struct fc_hello challenge, answer, acceptance;
};

struct race {
    struct attempt attempts[MAX_ATTEMPTS];
    size_t count;
};

static void give_up(struct attempt *attempt, const char *problem) {
    if (attempt->socket >= 0)
        close(attempt->socket);
    attempt->socket = -1;
    attempt->problem = problem;
}

static struct attempt *add_attempt(struct race *race, const char *address) {
    struct attempt *attempt = &race->attempts[race->count++];
    *attempt = (struct attempt){.socket = -1};
    snprintf(attempt->address, sizeof attempt->address, "%s", address);
    return attempt;
}

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

static void tune_socket(int socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    /* Keeps firewalls from forgetting a quiet connection, and notices a host that has vanished. */
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 15);
}

static void start_connecting(struct attempt *attempt, const struct addrinfo *target) {
    getnameinfo(target->ai_addr, target->ai_addrlen, attempt->address, sizeof attempt->address,
                NULL, 0, NI_NUMERICHOST);
    attempt->socket = socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (attempt->socket < 0 ||
        (connect(attempt->socket, target->ai_addr, target->ai_addrlen) && errno != EINPROGRESS))
        give_up(attempt, strerror(errno));
    else
        tune_socket(attempt->socket);
}

static void start_race(struct race *race, const struct fc_ticket *ticket) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    char addresses[sizeof ticket->addresses], port[8], *rest = addresses, *name;
    memcpy(addresses, ticket->addresses, sizeof addresses);
    snprintf(port, sizeof port, "%u", ticket->port);
    race->count = 0;
    while ((name = strsep(&rest, ",")) && race->count < MAX_ATTEMPTS) {
        struct addrinfo *found;
        int failure = getaddrinfo(name, port, &hints, &found);
        if (failure) {
            give_up(add_attempt(race, name), gai_strerror(failure));
            continue;
        }
        for (struct addrinfo *at = found; at && race->count < MAX_ATTEMPTS; at = at->ai_next)
            start_connecting(add_attempt(race, name), at);
        freeaddrinfo(found);
    }
}

static void answer_challenge(struct attempt *attempt, const uint8_t *key) {
    if (!fc_hello_answer(key, &attempt->challenge, &attempt->answer))
        give_up(attempt, "the coordinator is another version of Farcall than this program");
    else if (send(attempt->socket, &attempt->answer, sizeof attempt->answer, MSG_NOSIGNAL) !=
             sizeof attempt->answer)
        give_up(attempt, "the connection broke");
    attempt->answered = true;
    attempt->received = 0;
}

/* Reads what has arrived, and says whether the handshake is complete. */
static bool advance_handshake(struct attempt *attempt, const uint8_t *key,
                              struct fc_channel *channel) {
    struct fc_hello *hello = attempt->answered ? &attempt->acceptance : &attempt->challenge;
    ssize_t size = recv(attempt->socket, (char *)hello + attempt->received,
                        sizeof *hello - attempt->received, 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (size <= 0) {
        const char *problem = size ? strerror(errno) : HUNG_UP;
        give_up(attempt, attempt->answered ? "it refused the key (is this pool over?)" : problem);
        return false;
    }
    attempt->received += (size_t)size;
    if (!fc_hello_may_begin(hello, attempt->received))
        give_up(attempt, "something other than Farcall answered");
    else if (attempt->received < sizeof *hello)
        return false;
    else if (!attempt->answered)
        answer_challenge(attempt, key);
    else if (fc_hello_confirm(key, &attempt->challenge, &attempt->answer, hello, channel))
        return true;
    else
        give_up(attempt, "it does not know the pool's key");
    return false;
}

static struct attempt *run_race(struct race *race, const uint8_t *key, struct fc_channel *channel,
                                double deadline) {
    struct pollfd sockets[MAX_ATTEMPTS];
    for (;;) {
        bool any = false;
        for (size_t i = 0; i < race->count; i++) {
            sockets[i] = (struct pollfd){.fd = race->attempts[i].socket, .events = POLLIN};
            any |= sockets[i].fd >= 0;
        }
        if (!any || poll(sockets, race->count, fc_milliseconds_until(deadline)) == 0)
            return NULL;
        for (size_t i = 0; i < race->count; i++)
            if (sockets[i].revents && advance_handshake(&race->attempts[i], key, channel))
                return &race->attempts[i];
    }
}

static void drop_unconnected(struct race *race) {
    for (struct attempt *at = race->attempts; at < race->attempts + race->count; at++) {
        struct sockaddr_storage peer;
        if (at->socket >= 0 &&
            getpeername(at->socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}))
            give_up(at, "no answer");
    }
}

static void describe_failure(const struct race *race, struct fc_dial_report *report) {
    fc_buffer_reset(&report->tried);
    report->was_refused = true;
    report->was_hung_up_on = false;
    for (size_t i = 0; i < race->count; i++) {
        const struct attempt *attempt = &race->attempts[i];
        fc_buffer_printf(&report->tried, "%s%s (%s)", i ? ", " : "", attempt->address,
                         attempt->problem);
        report->was_refused &= strcmp(attempt->problem, strerror(ECONNREFUSED)) == 0;
        report->was_hung_up_on |= strcmp(attempt->problem, HUNG_UP) == 0;
    }
}

int fc_dial(struct fc_ticket *ticket, struct fc_channel *channel, double deadline,
            struct fc_dial_report *report) {
    struct race race;
    start_race(&race, ticket);
    struct attempt *winner = run_race(&race, ticket->key, channel, deadline);
    if (!winner && report->outwaits_silence) {
        drop_unconnected(&race);
        winner = run_race(&race, ticket->key, channel, INFINITY);
    }
    for (size_t i = 0; i < race.count; i++)
        if (&race.attempts[i] != winner && race.attempts[i].socket >= 0)
            give_up(&race.attempts[i], "no answer");
    if (!winner) {
        describe_failure(&race, report);
        return -1;
    }
    fcntl(winner->socket, F_SETFL, 0);
    snprintf(ticket->addresses, sizeof ticket->addresses, "%s", winner->address);
    return winner->socket;
}

#include "worker/providers/mpi_handout.h"

#include "proto/support/system.h"
#include "worker/providers/place.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    LONGEST_COMMAND = 128 << 10,
    SERVING_SECONDS = 2,
    FETCHING_SECONDS = 20
};

struct request {
    uint32_t place;
    uint8_t proof[crypto_generichash_BYTES];
};

static bool read_key(uint8_t key[FC_MPI_KEY_BYTES]) {
    const char *text = getenv(FC_MPI_KEY);
    size_t size = 0;
    errno = EINVAL;
    return text && !sodium_hex2bin(key, FC_MPI_KEY_BYTES, text, strlen(text), NULL, &size, NULL) &&
           size == FC_MPI_KEY_BYTES;
}

/* The proof differs for each place and attempt, so it is also the nonce of the answer. */
static struct request make_request(const uint8_t key[FC_MPI_KEY_BYTES], uint32_t place) {
    struct request request = {.place = place};
    crypto_generichash(request.proof, sizeof request.proof, (const uint8_t *)&place, sizeof place,
                       key, FC_MPI_KEY_BYTES);
    return request;
}

static void set_patience(int socket, time_t seconds) {
    struct timeval patience = {.tv_sec = seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

/* Returns -1 if it fails. An IPv6 socket takes IPv4's connections too. */
static int listen_on(int family, uint16_t port) {
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
    int listener = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    int failed = family == AF_INET6 ? bind(listener, (struct sockaddr *)&six, sizeof six)
                                    : bind(listener, (struct sockaddr *)&four, sizeof four);
    if (!failed && !listen(listener, SOMAXCONN))
        return listener;
    int failure = errno;
    close(listener);
    errno = failure;
    return -1;
}

bool fc_handout_open(struct fc_handout *handout, unsigned nodes) {
    unsigned port = 0;
    *handout = (struct fc_handout){.listener = -1};
    if (nodes < 2)
        return true;
    handout->waiting_nodes = nodes - 1;
    if (!read_key(handout->key) || !fc_place_read_number("MASTER_PORT", &port))
        return false;
    handout->listener = listen_on(AF_INET6, (uint16_t)port);
    if (handout->listener < 0)
        handout->listener = listen_on(AF_INET, (uint16_t)port);
    return handout->listener >= 0;
}

static bool answer_node(const struct fc_handout *handout, int connection, const char *folder) {
    static uint8_t text[LONGEST_COMMAND], sealed[LONGEST_COMMAND + crypto_secretbox_MACBYTES];
    struct request request;
    char path[PATH_MAX];
    if (recv(connection, &request, sizeof request, MSG_WAITALL) != sizeof request)
        return false;
    struct request expected = make_request(handout->key, request.place);
    if (sodium_memcmp(request.proof, expected.proof, sizeof request.proof) != 0)
        return false;
    snprintf(path, sizeof path, "%s/" FC_MPI_NODE_NAME "%u", folder, request.place);
    size_t size = fc_read_start(path, (char *)text, sizeof text);
    if (!size)
        return false;
    crypto_secretbox_easy(sealed, text, size, request.proof, handout->key);
    size += crypto_secretbox_MACBYTES;
    return send(connection, sealed, size, MSG_NOSIGNAL) == (ssize_t)size && !unlink(path);
}

void fc_handout_serve(struct fc_handout *handout, const char *folder) {
    int connection = accept4(handout->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return;
    set_patience(connection, SERVING_SECONDS);
    handout->waiting_nodes -= answer_node(handout, connection, folder);
    close(connection);
    if (handout->waiting_nodes)
        return;
    close(handout->listener); /* the program may want the port */
    handout->listener = -1;
}

/* Returns -1 if it fails. */
static int connect_to_master(void) {
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *addresses;
    int connection = -1, failure = EHOSTUNREACH;
    if (getaddrinfo(getenv("MASTER_ADDR"), getenv("MASTER_PORT"), &wanted, &addresses)) {
        errno = failure;
        return -1;
    }
    for (const struct addrinfo *at = addresses; at && connection < 0; at = at->ai_next) {
        if ((connection = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0)
            continue;
        set_patience(connection, FETCHING_SECONDS);
        if (connect(connection, at->ai_addr, at->ai_addrlen) == 0)
            break;
        if (errno == ECONNREFUSED) /* it has not begun to listen */
            failure = EAGAIN;
        close(connection);
        connection = -1;
    }
    freeaddrinfo(addresses);
    errno = failure;
    return connection;
}

char *fc_handout_fetch(unsigned place) {
    static uint8_t sealed[LONGEST_COMMAND + crypto_secretbox_MACBYTES];
    uint8_t key[FC_MPI_KEY_BYTES];
    int connection = read_key(key) ? connect_to_master() : -1;
    if (connection < 0)
        return NULL;
    struct request request = make_request(key, place);
    ssize_t size = -1;
    if (send(connection, &request, sizeof request, MSG_NOSIGNAL) == sizeof request)
        size = recv(connection, sealed, sizeof sealed, MSG_WAITALL);
    close(connection);
    uint8_t *command = size > crypto_secretbox_MACBYTES ? calloc(1, (size_t)size) : NULL;
    if (command && !crypto_secretbox_open_easy(command, sealed, (size_t)size, request.proof, key))
        return (char *)command;
    free(command);
    errno = size > 0 ? EBADMSG : EAGAIN;
    return NULL;
}

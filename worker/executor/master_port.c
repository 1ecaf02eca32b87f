#include "worker/executor/master_port.h"

#include <netinet/in.h>
#include <sodium.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Below those that Linux gives to outgoing connections, any of which could take the port before the
 * task does, and below torchrun's own 29500. */
enum {
    FIRST_PORT = 20000,
    PORT_COUNT = 9000,
    MOST_TRIES = 200
};

static bool is_free(unsigned port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    int trial = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_bound = trial >= 0 && bind(trial, (struct sockaddr *)&address, sizeof address) == 0;
    if (trial >= 0)
        close(trial);
    return is_bound;
}

/* A claim is the name of a socket, which needs no file and ends with this process. */
static bool claim(unsigned port) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "farcall-port/%u", port);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&address, size) == 0)
        return true;
    close(holder);
    return false;
}

unsigned fc_choose_master_port(void) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        unsigned port = FIRST_PORT + randombytes_uniform(PORT_COUNT);
        if (is_free(port) && claim(port))
            return port;
    }
    return 0;
}

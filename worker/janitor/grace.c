#include "worker/janitor/grace.h"

#include "proto/handover.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECONDS_BETWEEN_LOOKS 0.25

enum owner {
    UNCHANGED,
    ANOTHER,
    NOBODY
};

/* A file that cannot be read, or is just being written, says nothing. */
static enum owner find_owner(int folder, const char *own) {
    char line[64] = "";
    int file = openat(folder, FC_OWNER_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || errno == ESTALE ? NOBODY : UNCHANGED;
    ssize_t size = read(file, line, sizeof line - 1);
    close(file);
    return size > 0 && line[size - 1] == '\n' && strcmp(line, own) != 0 ? ANOTHER : UNCHANGED;
}

bool fc_await_successor(const char *path, const char *order, int signals) {
    char *own;
    double seconds = strtod(order + (*order != '\0'), &own), end = fc_now() + seconds;
    int folder = seconds > 0 && *own++ ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return false;
    struct pollfd watched = {.fd = signals, .events = POLLIN};
    enum owner owner = find_owner(folder, own);
    int away = owner == UNCHANGED ? openat(folder, FC_AWAY_FILE, O_WRONLY | O_CREAT, 0600) : -1;
    if (away >= 0)
        close(away);
    while (owner == UNCHANGED && fc_now() < end && !watched.revents) {
        poll(&watched, 1, fc_milliseconds_until(fmin(end, fc_now() + SECONDS_BETWEEN_LOOKS)));
        owner = find_owner(folder, own);
    }
    if (owner == ANOTHER && away >= 0)
        unlinkat(folder, FC_AWAY_FILE, 0); /* it may have come just after the successor looked */
    close(folder);
    return owner == ANOTHER;
}

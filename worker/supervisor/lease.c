#include "worker/supervisor/lease.h"

#include "proto/handover.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    HEARTBEATS_PER_TIMEOUT = 5,
    MOST_UNANSWERED = 32,
    LONGEST_PROBE_SECONDS = 15
};

/* In seconds. A firewall that rejects looks like a coordinator that has ended, so refusals get some
 * patience, but little: an allocation must not outlive its coordinator for long. */
#define REFUSAL_PATIENCE 10.0
#define ROUND_PATIENCE 4.0
#define LEAST_TIMEOUT_FOR_PROBES 2.0 /* as they are at least 1 s apart */
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 1.0

static double read_lease_end(const struct fc_lease *lease) {
    return atomic_load(&lease->shared->lease_end);
}

static void run_from_last_sent(struct fc_lease *lease) {
    double timeout = lease->timeout > 0 ? lease->timeout : INFINITY;
    lease->next_heartbeat = lease->last_sent + timeout / HEARTBEATS_PER_TIMEOUT;
    atomic_store(&lease->shared->lease_end, lease->last_sent + timeout);
}

void fc_lease_begin(struct fc_lease *lease) {
    lease->is_direct = false;
    lease->unanswered = 0;
    lease->last_sent = fc_now();
    run_from_last_sent(lease);
}

void fc_lease_take_terms(struct fc_lease *lease, const farcall_value *settings) {
    lease->timeout = fmax(fc_get_real(settings, "heartbeat_timeout"), 0.05);
    lease->redial = fc_get_real(settings, "redial");
    lease->grace = fc_get_real(settings, "grace");
    lease->is_direct = fc_get_count(settings, "direct");
    const char *key_file = farcall_value_data(farcall_value_get(settings, "key_file"));
    snprintf(lease->key_file, sizeof lease->key_file, "%s",
             key_file && access(key_file, R_OK) == 0 ? key_file : "");
    run_from_last_sent(lease);
}

/* A lease that has run out stays so. */
static void renew_lease(struct fc_lease *lease, double sent) {
    if (fc_now() < read_lease_end(lease))
        atomic_store(&lease->shared->lease_end, fmax(read_lease_end(lease), sent + lease->timeout));
}

/* A heartbeat's number is its time of sending, in microseconds. */
void fc_lease_confirm(struct fc_lease *lease, uint64_t heartbeat) {
    lease->unanswered = 0;
    renew_lease(lease, fmin(1e-6 * (double)heartbeat, lease->last_sent));
}

/* A suspended coordinator answers nothing, but it will read what its kernel has acknowledged before
 * it blames anyone. A proxy's acknowledgement would mean nothing. */
static bool has_all_arrived(const struct fc_lease *lease, const struct fc_link *link) {
    int unacknowledged;
    return lease->is_direct && !ioctl(link->socket, SIOCOUTQ, &unacknowledged) && !unacknowledged;
}

void fc_lease_probe(const struct fc_lease *lease, const struct fc_link *link) {
    int seconds =
        (int)fmin(fmax(lease->timeout / HEARTBEATS_PER_TIMEOUT, 1), LONGEST_PROBE_SECONDS);
    setsockopt(link->socket, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
    setsockopt(link->socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
}

/* Heartbeats would in time fill a suspended coordinator's buffer, and then no longer arrive. So
 * once many lie unread there, TCP's probes take their place, which need no room. */
static bool renew_by_probe(struct fc_lease *lease, const struct fc_link *link) {
    struct tcp_info facts;
    double now = fc_now();
    if (lease->unanswered < MOST_UNANSWERED || lease->timeout < LEAST_TIMEOUT_FOR_PROBES ||
        getsockopt(link->socket, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts}))
        return false;
    renew_lease(lease, now - 1e-3 * facts.tcpi_last_ack_recv);
    return true;
}

bool fc_lease_maintain(struct fc_lease *lease, struct fc_link *link) {
    double now = fc_now();
    if (now >= read_lease_end(lease))
        return false;
    if (now < lease->next_heartbeat)
        return true;
    lease->next_heartbeat = now + lease->timeout / HEARTBEATS_PER_TIMEOUT;
    if (has_all_arrived(lease, link)) {
        renew_lease(lease, lease->last_sent);
        if (renew_by_probe(lease, link))
            return true;
    }
    lease->last_sent = now;
    lease->unanswered++;
    return fc_link_send(link, (struct fc_message){FC_HEARTBEAT, {(uint64_t)(1e6 * now)}, NULL});
}

double fc_lease_due(const struct fc_lease *lease) {
    return fmin(lease->next_heartbeat, read_lease_end(lease));
}

/* At random, so that a thousand supervisors do not all come at once. */
static void pause_about(double seconds) {
    poll(NULL, 0, (int)(seconds * (500 + randombytes_uniform(1000))));
}

/* False once the file is gone, which means that no coordinator will want this worker. */
static bool renew_ticket(const struct fc_lease *lease, struct fc_ticket *ticket) {
    char line[FC_TICKET_BYTES];
    struct fc_ticket renewed;
    int file = *lease->key_file ? open(lease->key_file, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return !*lease->key_file || errno != ENOENT;
    if (fc_ticket_read_line(file, INFINITY, line) && fc_ticket_parse(line, &renewed) &&
        sodium_memcmp(renewed.key, ticket->key, sizeof ticket->key))
        *ticket = renewed; /* only then, as the old one knows which address works */
    close(file);
    sodium_memzero(line, sizeof line);
    sodium_memzero(&renewed, sizeof renewed);
    return true;
}

bool fc_lease_redial(const struct fc_lease *lease, struct fc_link *link, struct fc_ticket *ticket,
                     bool was_closed, farcall_error **error) {
    double began = fc_now(), refused_since = INFINITY, pause = FIRST_PAUSE;
    double patience = fmax(lease->redial, lease->grace);
    double refusal_patience = was_closed ? 0 : REFUSAL_PATIENCE;
    for (;;) {
        bool was_refused;
        if (!renew_ticket(lease, ticket))
            return false;
        if (fc_link_try(link, ticket, ROUND_PATIENCE, &was_refused))
            return true;
        double now = fc_now();
        refused_since = was_refused ? fmin(refused_since, now) : INFINITY;
        if (now - refused_since >= fmax(refusal_patience, lease->grace))
            return false;
        if (now - began >= patience)
            return fc_fail(error, FARCALL_WORKERS_LOST,
                           "lost the coordinator at %s port %u, and it was not back within %g s",
                           ticket->addresses, ticket->port, patience);
        pause_about(pause);
        pause = fmin(2 * pause, LONGEST_PAUSE);
    }
}

static void take_grace_from_script(struct fc_lease *lease) {
    const char *text = getenv(FC_GRACE_VARIABLE);
    char *path = NULL;
    double grace = text ? strtod(text, &path) : 0;
    if (text && grace > 0 && *path++ && access(path, R_OK) == 0) {
        lease->grace = grace;
        snprintf(lease->key_file, sizeof lease->key_file, "%s", path);
    }
    unsetenv(FC_GRACE_VARIABLE);
}

/* A successor writes its key before it removes the mark, so the mark is looked at first. */
static bool has_lost_owner(const struct fc_lease *lease, struct fc_ticket *ticket) {
    char away[PATH_MAX + sizeof FC_AWAY_FILE];
    uint8_t key[sizeof ticket->key];
    if (!*lease->key_file)
        return false;
    snprintf(away, sizeof away, "%.*s" FC_AWAY_FILE,
             (int)(basename(lease->key_file) - lease->key_file), lease->key_file);
    bool is_away = access(away, F_OK) == 0;
    memcpy(key, ticket->key, sizeof key);
    renew_ticket(lease, ticket);
    bool is_replaced = sodium_memcmp(key, ticket->key, sizeof key) != 0;
    sodium_memzero(key, sizeof key);
    return is_away || is_replaced;
}

bool fc_lease_dial(struct fc_lease *lease, struct fc_link *link, struct fc_ticket *ticket,
                   farcall_error **error) {
    farcall_error *cause = NULL;
    take_grace_from_script(lease);
    bool waits = has_lost_owner(lease, ticket);
    if (!waits && fc_link_dial(link, ticket, &cause))
        return true;
    waits = waits || has_lost_owner(lease, ticket);
    if (!waits)
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    return waits && fc_lease_redial(lease, link, ticket, false, error);
}

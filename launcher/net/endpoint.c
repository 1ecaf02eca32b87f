#include "launcher/net/endpoint.h"

#include "proto/support/system.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static socklen_t size_of(const struct sockaddr *address) {
    return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

static in_port_t *port_of(union address *address) {
    return address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port;
}

/* Returns the socket, or a negated errno. */
static int listen_at(union address *address, unsigned port) {
    socklen_t size = size_of(&address->any);
    int listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -errno;
    *port_of(address) = htons((in_port_t)port);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){port != 0}, sizeof(int));
    if (address->any.sa_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (!bind(listener, &address->any, size) && !listen(listener, SOMAXCONN) &&
        !getsockname(listener, &address->any, &size))
        return listener;
    int failure = errno;
    close(listener);
    return -failure;
}

/* Starts anywhere in the range, since srun and other pools take their ports from it too. */
static int listen_within(union address *address, struct fc_port_range ports) {
    unsigned count = ports.high - ports.low + 1, start = randombytes_uniform(count);
    int listener = -EADDRINUSE;
    for (unsigned i = 0; i < count && (listener == -EADDRINUSE || listener == -EACCES); i++)
        listener = listen_at(address, ports.low + (start + i) % count);
    return listener;
}

static void offer(struct fc_ticket *ticket, const struct sockaddr *address) {
    char text[NI_MAXHOST];
    size_t used = strlen(ticket->addresses), room = sizeof ticket->addresses - used;
    if (!getnameinfo(address, size_of(address), text, sizeof text, NULL, 0, NI_NUMERICHOST) &&
        strlen(text) + 1 < room)
        snprintf(ticket->addresses + used, room, "%s%s", used ? "," : "", text);
}

static bool is_worth_offering(const struct ifaddrs *interface, int family) {
    const union address *address = (const union address *)(void *)interface->ifa_addr;
    return address && address->any.sa_family == family && interface->ifa_flags & IFF_UP &&
           !(interface->ifa_flags & IFF_LOOPBACK) &&
           !(family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr));
}

static void offer_all(struct fc_ticket *ticket, bool with_v6) {
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) == 0) {
        for (int pass = 0; pass <= with_v6; pass++)
            for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
                if (is_worth_offering(at, pass ? AF_INET6 : AF_INET))
                    offer(ticket, at->ifa_addr);
        freeifaddrs(interfaces);
    }
    if (!ticket->addresses[0])
        snprintf(ticket->addresses, sizeof ticket->addresses, "127.0.0.1");
}

static bool resolve(const char *name, union address *address, farcall_error **error) {
    struct addrinfo *found;
    int failure = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure == EAI_SYSTEM)
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot look up '%s': %s", name,
                       fc_explain_errno(errno));
    if (failure)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--listen '%s': %s; give one of this host's addresses", name,
                       gai_strerror(failure));
    memcpy(address, found->ai_addr, size_of(found->ai_addr));
    freeaddrinfo(found);
    return true;
}

static bool is_wildcard(const union address *address) {
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

static void explain(int failure, const char *name, struct fc_port_range ports,
                    farcall_error **error) {
    if (failure == EADDRNOTAVAIL && name)
        fc_error_set(error, FARCALL_BAD_INPUT, "--listen '%s' is not an address of this host",
                     name);
    else if (ports.low && (failure == EADDRINUSE || failure == EACCES))
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "cannot listen on any port from %u to %u: %s; try other --ports", ports.low,
                     ports.high, strerror(failure));
    else
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "cannot listen for workers: %s",
                     fc_explain_errno(failure));
}

int fc_endpoint_open(const char *name, struct fc_port_range ports, struct fc_ticket *ticket,
                     farcall_error **error) {
    union address address = {.v6.sin6_family = AF_INET6};
    if (name && !resolve(name, &address, error))
        return -1;
    int listener = listen_within(&address, ports);
    if (listener < 0 && !name) { /* IPv6 is turned off on many clusters */
        address = (union address){.v4.sin_family = AF_INET};
        listener = listen_within(&address, ports);
    }
    if (listener < 0) {
        explain(-listener, name, ports, error);
        return -1;
    }
    ticket->port = ntohs(*port_of(&address));
    ticket->addresses[0] = '\0';
    if (is_wildcard(&address))
        offer_all(ticket, address.any.sa_family == AF_INET6);
    else
        offer(ticket, &address.any);
    return listener;
}

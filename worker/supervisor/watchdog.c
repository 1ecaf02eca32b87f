#include "worker/supervisor/watchdog.h"

#include "proto/support/clock.h"
#include "worker/descendants.h"

#include <math.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A supervisor that is awake acts first. */
#define SUPERVISORS_TURN_SECONDS 0.25

struct watchdog {
    struct fc_shared *shared;
    pid_t supervisor;
    int channel, signals, socket;
    double enforced; /* the last lease whose end it has acted on */
};

struct fd_message {
    struct msghdr header;
    struct iovec content;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr *init_fd_message(struct fd_message *message, bool has_socket) {
    *message =
        (struct fd_message){.content = {&message->byte, 1},
                            .header = {.msg_iov = &message->content,
                                       .msg_iovlen = 1,
                                       .msg_control = message->control,
                                       .msg_controllen = has_socket * sizeof message->control}};
    return &message->header;
}

void fc_watchdog_hold(int channel, int socket) {
    struct fd_message message;
    struct msghdr *header = init_fd_message(&message, socket >= 0);
    struct cmsghdr *rights = CMSG_FIRSTHDR(header);
    if (rights) {
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &socket, sizeof socket);
    }
    sendmsg(channel, header, MSG_NOSIGNAL);
}

static bool take_socket(struct watchdog *watchdog) {
    struct fd_message message;
    struct msghdr *header = init_fd_message(&message, true);
    if (recvmsg(watchdog->channel, header, 0) <= 0)
        return false;
    if (watchdog->socket >= 0)
        close(watchdog->socket);
    watchdog->socket = -1;
    if (CMSG_FIRSTHDR(header))
        memcpy(&watchdog->socket, CMSG_DATA(CMSG_FIRSTHDR(header)), sizeof watchdog->socket);
    return true;
}

static _Noreturn void exit_like_supervisor(struct watchdog *watchdog, int status) {
    sigset_t none;
    fc_end_descendants();
    while (take_socket(watchdog))
        continue;
    /* Closing would reset a connection that has unread bytes, and a reset proves nothing. */
    shutdown(watchdog->socket, SHUT_WR);
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}

static void take_signal(struct watchdog *watchdog) {
    struct signalfd_siginfo signal;
    int status;
    if (read(watchdog->signals, &signal, sizeof signal) == sizeof signal &&
        signal.ssi_signo != SIGCHLD) {
        kill(watchdog->supervisor, (int)signal.ssi_signo);
        kill(watchdog->supervisor, SIGCONT);
    }
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
        if (child == watchdog->supervisor)
            exit_like_supervisor(watchdog, status);
}

/* Returns when to look again. */
static double enforce_lease(struct watchdog *watchdog) {
    double end = atomic_load(&watchdog->shared->lease_end);
    if (end == watchdog->enforced)
        return INFINITY;
    if (fc_now() < end + SUPERVISORS_TURN_SECONDS)
        return end + SUPERVISORS_TURN_SECONDS;
    fc_end_descendants_of(watchdog->supervisor, &watchdog->shared->lease_end, end);
    watchdog->enforced = end;
    return 0;
}

static _Noreturn void watch_supervisor(struct watchdog *watchdog) {
    struct pollfd watched[] = {{.fd = watchdog->channel, .events = POLLIN},
                               {.fd = watchdog->signals, .events = POLLIN}};
    prctl(PR_SET_NAME, "farcall-warden");
    for (;;) {
        poll(watched, 2, fc_milliseconds_until(enforce_lease(watchdog)));
        if (watched[0].revents && !take_socket(watchdog))
            watched[0].fd = -1;
        if (watched[1].revents)
            take_signal(watchdog);
    }
}

int fc_watchdog_start(struct fc_shared *shared, const sigset_t *handled) {
    struct watchdog watchdog = {.shared = shared, .socket = -1};
    pid_t self = getpid();
    int ends[2];
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if ((watchdog.signals = signalfd(-1, handled, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) ||
        (watchdog.supervisor = fork()) < 0)
        return -1;
    close(ends[watchdog.supervisor != 0]);
    watchdog.channel = ends[0];
    if (watchdog.supervisor)
        watch_supervisor(&watchdog);
    close(watchdog.signals);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != self)
        _exit(1);
    return ends[1];
}

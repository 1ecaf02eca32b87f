#include "worker/keeper/keeper.h"

#include "proto/clock.h"
#include "worker/executor/executor.h"
#include "worker/executor/prints.h"
#include "worker/keeper/descendants.h"
#include "worker/keeper/farewell.h"
#include "worker/keeper/lease.h"
#include "worker/keeper/warden.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_LINE = 16384
};

struct keeper {
    struct fc_link link;
    struct fc_ticket *ticket;
    const struct fc_place *place;
    struct fc_board *board;
    struct fc_lease lease;
    uint64_t joins;
    bool has_terms; /* on this connection */
    bool is_leaving;
    int signals, warden;
    int prints[2]; /* the executor's standard output and error */
    struct fc_buffer unfinished_line;

    pid_t executor; /* 0 when there is none */
    bool aborted;
    uint64_t doomed_task;
    double doom_time;
    double frozen_since; /* infinite unless the executor is stopped */
    bool was_frozen;
};

static const int endings[] = {SIGTERM, SIGINT, SIGHUP};

/* Returns them as a set. */
static sigset_t handle_endings(void (*handler)(int)) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        signal(endings[i], handler);
        sigaddset(&set, endings[i]);
    }
    return set;
}

static void become_executor(struct keeper *keeper, const farcall_value *settings, pid_t parent) {
    sigset_t none;
    handle_endings(SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
        _exit(1);
    dup2(keeper->prints[1], STDOUT_FILENO);
    dup2(keeper->prints[1], STDERR_FILENO);
    close(keeper->prints[0]);
    close(keeper->prints[1]);
    close(keeper->signals);
    close(keeper->warden);
    close(keeper->link.socket);
    fc_executor_run(keeper->ticket, keeper->place, settings, keeper->board);
}

static bool report_death(struct keeper *keeper, farcall_status status, const char *cause) {
    uint64_t task = fc_board_culprit(keeper->board);
    return fc_link_send(&keeper->link,
                        (struct fc_message){FC_DIED, {task, status}, farcall_value_string(cause)});
}

/* The coordinator may be a new one, which numbers its tasks anew. */
static void take_terms(struct keeper *keeper, const struct fc_message *start) {
    struct timeval patience = {0};
    keeper->has_terms = true;
    atomic_store(&keeper->board->claimed, start->fields[0]);
    fc_lease_take_terms(&keeper->lease, start->body);
    patience.tv_sec = (time_t)fmin(ceil(keeper->lease.timeout), INT32_MAX);
    setsockopt(keeper->link.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    fc_warden_hold(keeper->warden, keeper->link.socket);
}

static bool start_executor(struct keeper *keeper, const farcall_value *settings) {
    if (keeper->executor)
        return false;
    keeper->aborted = keeper->was_frozen = false;
    keeper->board->parting_status = FARCALL_OK;
    atomic_store(&keeper->board->running, 0);
    atomic_store(&keeper->board->joined, 0);
    pid_t self = getpid(), child = fork();
    if (child == 0)
        become_executor(keeper, settings, self);
    if (child < 0)
        return report_death(keeper, FARCALL_LAUNCH_FAILED,
                            "it could not be forked; see the limits on processes and memory");
    keeper->executor = child;
    return true;
}

static bool send_prints(struct keeper *keeper, size_t size) {
    farcall_value *text = fc_value_blob(FARCALL_STRING, keeper->unfinished_line.data, size);
    fc_buffer_drop_front(&keeper->unfinished_line, size);
    return fc_link_send(&keeper->link, (struct fc_message){FC_PRINTED, {0}, text});
}

/* One read takes all that a pipe can hold. */
static bool forward_prints(struct keeper *keeper, bool is_last) {
    struct fc_buffer *text = &keeper->unfinished_line;
    char data[65536];
    atomic_store(&keeper->board->has_unmarked_prints, true);
    ssize_t size = read(keeper->prints[0], data, sizeof data);
    if (size > 0)
        fc_buffer_add(text, data, (size_t)size);
    if (!text->size)
        return true;
    const char *end = memrchr(text->data, '\n', text->size);
    if (is_last || (!end && text->size > LONGEST_LINE))
        return send_prints(keeper, text->size);
    return !end || send_prints(keeper, (size_t)(end - text->data) + 1);
}

static bool mark_prints(struct keeper *keeper) {
    uint64_t mark = atomic_load(&keeper->board->mark_asked);
    bool sent = forward_prints(keeper, true);
    atomic_store(&keeper->board->has_unmarked_prints, false);
    return sent && fc_link_send(&keeper->link, (struct fc_message){FC_PRINTED, {mark}, NULL});
}

static bool explain_death(struct keeper *keeper, int status) {
    struct fc_board *board = keeper->board;
    char cause[160];
    if (keeper->aborted)
        return report_death(keeper, FARCALL_CANCELLED, "it was told to stop");
    if (keeper->was_frozen)
        return report_death(keeper, FARCALL_CRASHED,
                            "it was stopped for longer than --heartbeat-timeout");
    if (board->parting_status != FARCALL_OK) {
        board->parting_words[sizeof board->parting_words - 1] = '\0';
        return report_death(keeper, board->parting_status, board->parting_words);
    }
    if (WIFSIGNALED(status))
        snprintf(cause, sizeof cause, "it was killed by signal %d (%s)%s", WTERMSIG(status),
                 strsignal(WTERMSIG(status)),
                 WTERMSIG(status) == SIGKILL ? ", perhaps for want of memory" : "");
    else
        snprintf(cause, sizeof cause, "it exited with status %d", WEXITSTATUS(status));
    return report_death(keeper, FARCALL_CRASHED, cause);
}

static bool handle_signal(struct keeper *keeper) {
    struct signalfd_siginfo signal;
    if (read(keeper->signals, &signal, sizeof signal) != sizeof signal)
        return true;
    if (signal.ssi_signo == FC_MARK_SIGNAL)
        return mark_prints(keeper);
    keeper->is_leaving = signal.ssi_signo != SIGCHLD;
    if (keeper->is_leaving)
        return false;
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (child != keeper->executor)
            continue;
        keeper->frozen_since = WIFSTOPPED(status) ? fc_now() : INFINITY;
        if (WIFSTOPPED(status) || WIFCONTINUED(status))
            continue;
        keeper->executor = 0;
        keeper->doom_time = INFINITY;
        fc_end_descendants();
        return forward_prints(keeper, true) && explain_death(keeper, status);
    }
    return true;
}

static bool handle_message(void *context, const struct fc_message *message) {
    struct keeper *keeper = context;
    const uint64_t *fields = message->fields;
    switch (message->type) {
    case FC_START:
        if (!keeper->has_terms)
            take_terms(keeper, message);
        return start_executor(keeper, message->body);
    case FC_HEARTBEAT:
        fc_lease_confirm(&keeper->lease, fields[0]);
        return true;
    case FC_DISMISS:
        keeper->is_leaving = true;
        return false;
    case FC_TAKE_BACK:
        return fc_link_send(
            &keeper->link,
            (struct fc_message){
                FC_TAKEN_BACK, {fc_board_claim(keeper->board, fields[0]), fields[0]}, NULL});
    case FC_MARK_SEEN:
        atomic_store(&keeper->board->mark_seen, fields[0]);
        return true;
    case FC_ABORT:
        keeper->doomed_task = fields[0];
        keeper->doom_time = keeper->executor ? fc_now() + 1e-3 * (double)fields[1] : INFINITY;
        return true;
    default:
        return false;
    }
}

static bool handle_time(struct keeper *keeper) {
    double now = fc_now();
    if (now >= keeper->doom_time) {
        keeper->doom_time = INFINITY;
        if (!keeper->doomed_task || fc_board_is_running(keeper->board, keeper->doomed_task))
            keeper->aborted = kill(keeper->executor, SIGKILL) == 0;
    }
    if (now >= keeper->frozen_since + keeper->lease.timeout) {
        keeper->frozen_since = INFINITY;
        keeper->was_frozen = kill(keeper->executor, SIGKILL) == 0;
    }
    return fc_lease_maintain(&keeper->lease, &keeper->link);
}

/* The lease comes early: after a freeze, the executor's death may be the warden's doing. */
static bool serve_once(struct keeper *keeper) {
    struct pollfd watched[] = {{.fd = keeper->link.socket, .events = POLLIN},
                               {.fd = keeper->prints[0], .events = POLLIN},
                               {.fd = keeper->signals, .events = POLLIN}};
    poll(watched, 3, fc_milliseconds_until(fmin(keeper->doom_time, fc_lease_due(&keeper->lease))));
    return (!watched[0].revents || fc_link_receive(&keeper->link, handle_message, keeper, NULL)) &&
           fc_now() < atomic_load(&keeper->board->lease_end) &&
           (!watched[1].revents || forward_prints(keeper, false)) &&
           (!watched[2].revents || handle_signal(keeper)) && handle_time(keeper);
}

static bool prepare(struct keeper *keeper, farcall_error **error) {
    sigset_t handled = handle_endings(SIG_DFL);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, FC_MARK_SIGNAL);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGCHLD, SIG_DFL);
    keeper->board = keeper->lease.board = mmap(NULL, sizeof *keeper->board, PROT_READ | PROT_WRITE,
                                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (keeper->board == MAP_FAILED ||
        (keeper->warden = fc_warden_start(keeper->board, &handled)) < 0 ||
        (keeper->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        pipe2(keeper->prints, O_CLOEXEC) || fcntl(keeper->prints[0], F_SETFL, O_NONBLOCK))
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot start: %s", strerror(errno));
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans come here, so that none outlives the worker */
    return true;
}

static bool join(struct keeper *keeper) {
    farcall_value *place = farcall_value_map();
    fc_put_text(place, "host", keeper->place->host);
    fc_put_text(place, "node", getenv("SLURMD_NODENAME"));
    fc_put_count(place, "pid", (uint64_t)getpid());
    uint64_t id = (uint64_t)keeper->ticket->first_worker + keeper->place->rank;
    keeper->has_terms = false;
    fc_lease_begin(&keeper->lease);
    return fc_link_send(
        &keeper->link,
        (struct fc_message){FC_JOIN, {id, ++keeper->joins, fc_link_port(&keeper->link)}, place});
}

static void end_tasks(struct keeper *keeper) {
    if (keeper->executor && (keeper->is_leaving || keeper->link.was_closed))
        fc_end_executor(keeper->executor, keeper->board);
    else if (keeper->executor)
        kill(keeper->executor, SIGKILL);
    fc_end_descendants();
    keeper->executor = 0;
    keeper->doom_time = keeper->frozen_since = INFINITY;
}

/* A connection that is closed in good order means that the worker has ended, so one that the keeper
 * means to replace is reset. */
static void hang_up(struct keeper *keeper) {
    fc_warden_hold(keeper->warden, -1);
    if (keeper->is_leaving) {
        fc_link_send(&keeper->link, (struct fc_message){.type = FC_LEAVING});
        fc_link_close(&keeper->link);
    } else {
        fc_link_abandon(&keeper->link);
    }
}

static void leave_at_once(int signal) {
    (void)signal;
    _exit(0);
}

/* No task runs meanwhile, so a signal has nothing to wait for. */
static bool dial(struct keeper *keeper, farcall_error **error) {
    sigset_t set = handle_endings(leave_at_once);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    bool connected = keeper->joins
                         ? fc_lease_redial(&keeper->lease, &keeper->link, keeper->ticket,
                                           keeper->link.was_closed, error)
                         : fc_lease_dial(&keeper->lease, &keeper->link, keeper->ticket, error);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return connected;
}

bool fc_keeper_run(struct fc_ticket *ticket, const struct fc_place *place, farcall_error **error) {
    struct keeper keeper = {
        .ticket = ticket, .place = place, .doom_time = INFINITY, .frozen_since = INFINITY};
    if (!prepare(&keeper, error))
        return false;
    while (!keeper.is_leaving && dial(&keeper, error)) {
        for (bool going = join(&keeper); going;)
            going = serve_once(&keeper);
        end_tasks(&keeper);
        hang_up(&keeper);
    }
    fc_buffer_release(&keeper.unfinished_line);
    return !*error;
}

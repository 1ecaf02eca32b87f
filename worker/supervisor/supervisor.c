#include "worker/supervisor/supervisor.h"

#include "proto/support/clock.h"
#include "proto/support/system.h"
#include "worker/descendants.h"
#include "worker/executor/executor.h"
#include "worker/shared.h"
#include "worker/supervisor/gauge.h"
#include "worker/supervisor/lease.h"
#include "worker/supervisor/prints.h"
#include "worker/supervisor/search.h"
#include "worker/supervisor/slots.h"
#include "worker/supervisor/watchdog.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

/* For an idle executor to destroy state. It is less than the janitor grants the supervisor. */
#define FINISH_SECONDS 2.0

/* For an executor to kill a command whose time to stop is over, and to send its last output. */
#define STOP_MARGIN_SECONDS 1.5

/* Between looks at an executor that is running ahead. */
#define TAKE_BACK_RETRY_SECONDS 0.001

struct supervisor {
    struct fc_link link;
    struct fc_ticket *ticket;
    const struct fc_place *place;
    struct fc_shared *shared;
    struct fc_lease lease;
    uint64_t joins;
    bool has_terms;  /* on this connection */
    bool is_leaving; /* once its command and its slots, if it has any, have ended */
    bool awaits_command;
    pid_t parent;
    int signals, watchdog;
    struct fc_prints prints;
    struct fc_search search;
    struct fc_slots slots;
    pid_t gauge;

    pid_t executor;        /* 0 when there is none */
    uint64_t to_take_back; /* the last task of a request that has to wait */
    bool aborted;
    uint64_t abort_task;
    double abort_time;
    double kill_time;    /* of an executor whose command was told to stop; else infinite */
    double frozen_since; /* infinite unless the executor is stopped */
    bool was_frozen;
};

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};

/* Returns them as a set. */
static sigset_t handle_stop_signals(void (*handler)(int)) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++) {
        signal(stop_signals[i], handler);
        sigaddset(&set, stop_signals[i]);
    }
    return set;
}

static void close_own_files(const struct supervisor *supervisor) {
    close(supervisor->prints.pipe[0]);
    close(supervisor->prints.pipe[1]);
    close(supervisor->signals);
    close(supervisor->watchdog);
    close(supervisor->link.socket);
}

static void become_executor(struct supervisor *supervisor, const farcall_value *settings,
                            pid_t parent) {
    sigset_t none;
    handle_stop_signals(SIG_DFL);
    setpgid(0, 0); /* see command/signals.h */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
        _exit(1);
    dup2(supervisor->prints.pipe[1], STDOUT_FILENO);
    dup2(supervisor->prints.pipe[1], STDERR_FILENO);
    close_own_files(supervisor);
    fc_executor_run(supervisor->ticket, supervisor->place, settings, supervisor->shared);
}

/* The coordinator notices a slot that does not come. */
static void start_slot(struct supervisor *supervisor, unsigned number) {
    struct fc_place place = *supervisor->place;
    farcall_error *error = NULL;
    pid_t child = fc_slots_fork(&supervisor->slots);
    if (child < 0)
        fprintf(stderr, "farcall-worker on %s: cannot start a process for a task: %s\n", place.host,
                fc_explain_errno(errno));
    if (child)
        return;
    close_own_files(supervisor);
    place.slot = number;
    if (!fc_supervisor_run(supervisor->ticket, &place, &error))
        fprintf(stderr, "farcall-worker on %s: %s\n", place.host, farcall_error_message(error));
    _exit(error != NULL);
}

static void start_gauge(struct supervisor *supervisor, const farcall_value *request) {
    if (fc_gauge_fork(&supervisor->gauge))
        return;
    close_own_files(supervisor);
    fc_gauge_read(request, &supervisor->shared->readings);
}

static bool report_death(struct supervisor *supervisor, farcall_status status, const char *cause) {
    uint64_t task = fc_shared_task_to_blame(supervisor->shared);
    return fc_link_send(&supervisor->link,
                        (struct fc_message){FC_DIED, {task, status}, farcall_value_string(cause)});
}

/* The coordinator may be a new one, which numbers its tasks anew. */
static void take_terms(struct supervisor *supervisor, const struct fc_message *start) {
    struct timeval patience = {0};
    supervisor->has_terms = true;
    atomic_store(&supervisor->shared->claimed, start->fields[0]);
    fc_lease_take_terms(&supervisor->lease, start->body);
    patience.tv_sec = (time_t)fmin(ceil(supervisor->lease.timeout), INT32_MAX);
    setsockopt(supervisor->link.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    fc_lease_probe(&supervisor->lease, &supervisor->link);
    fc_watchdog_hold(supervisor->watchdog, supervisor->link.socket);
}

static bool start_executor(struct supervisor *supervisor, const farcall_value *settings) {
    if (supervisor->executor)
        return false;
    supervisor->aborted = supervisor->was_frozen = false;
    supervisor->shared->exit_status = FARCALL_OK;
    atomic_store(&supervisor->shared->running, 0);
    atomic_store(&supervisor->shared->joined, 0);
    supervisor->shared->is_running_ahead = false;
    supervisor->shared->is_take_back_due = false;
    supervisor->shared->command.task = 0;
    supervisor->shared->command.task_to_stop = 0;
    supervisor->shared->command.is_patient = false;
    fc_search_reset(&supervisor->search, supervisor->shared);
    pid_t self = getpid(), child = fork();
    if (child == 0)
        become_executor(supervisor, settings, self);
    if (child < 0)
        return report_death(supervisor, FARCALL_LAUNCH_FAILED,
                            "it could not be forked; see the limits on processes and memory");
    supervisor->executor = child;
    return true;
}

static bool explain_death(struct supervisor *supervisor, int status) {
    struct fc_shared *shared = supervisor->shared;
    if (supervisor->aborted)
        return report_death(supervisor, FARCALL_CANCELLED, "it was told to stop");
    if (supervisor->was_frozen)
        return report_death(supervisor, FARCALL_CRASHED,
                            "it was stopped for longer than --heartbeat-timeout");
    if (shared->exit_status != FARCALL_OK) {
        shared->exit_cause[sizeof shared->exit_cause - 1] = '\0';
        return report_death(supervisor, shared->exit_status, shared->exit_cause);
    }
    struct fc_buffer cause = {0};
    if (WIFSIGNALED(status))
        fc_buffer_printf(&cause, "it %s", fc_explain_death(WTERMSIG(status)).text);
    else
        fc_buffer_printf(&cause, "it exited with status %d", WEXITSTATUS(status));
    fc_search_describe_crash(&supervisor->search, &cause);
    bool is_sent = report_death(supervisor, FARCALL_CRASHED, fc_buffer_text(&cause));
    fc_buffer_release(&cause);
    return is_sent;
}

/* `signals` is one of the two sets in fc_command_control. */
static void signal_command(struct supervisor *supervisor, _Atomic uint32_t *signals, int number) {
    if (!supervisor->executor || !supervisor->shared->command.task)
        return;
    atomic_fetch_or(signals, 1u << number);
    kill(supervisor->executor, SIGCHLD);
}

/* Returns false if no command is running. Otherwise the executor will exit once that has ended.
 * Only the first request sends its signal, and patience is never withdrawn. */
static bool stop_command(struct supervisor *supervisor, _Atomic uint32_t *signals, int number,
                         bool is_patient) {
    struct fc_command_control *control = &supervisor->shared->command;
    uint64_t task = control->task;
    if (!supervisor->executor || !task)
        return false;
    if (is_patient) {
        control->is_patient = true;
        supervisor->kill_time = INFINITY;
    }
    if (atomic_exchange(&control->task_to_stop, task) == task)
        return true;
    if (!is_patient)
        supervisor->kill_time = fc_now() + control->kill_after + STOP_MARGIN_SECONDS;
    signal_command(supervisor, signals, number);
    return control->task == task;
}

/* Heartbeats go on while a command stops, so that it is not started elsewhere meanwhile. Without
 * the watchdog, nothing would enforce the lease. */
static bool begin_leaving(struct supervisor *supervisor, int number) {
    bool is_on_node = supervisor->place->node != NULL, was_leaving = supervisor->is_leaving;
    supervisor->is_leaving = true;
    if (getppid() != supervisor->parent)
        return false;
    if (was_leaving)
        return true;
    fc_slots_signal(&supervisor->slots, number);
    supervisor->awaits_command =
        stop_command(supervisor, &supervisor->shared->command.to_relay, number, is_on_node);
    return (supervisor->awaits_command || fc_slots_remain(&supervisor->slots)) &&
           fc_link_send(&supervisor->link, (struct fc_message){.type = FC_ENDING});
}

static void abort_task(struct supervisor *supervisor, uint64_t task, bool is_patient) {
    struct fc_shared *shared = supervisor->shared;
    if (!supervisor->executor || (task && !fc_shared_is_running(shared, task)))
        return;
    bool is_stopping =
        task && stop_command(supervisor, &shared->command.to_send, SIGTERM, is_patient);
    if (!is_stopping)
        kill(supervisor->executor, SIGKILL);
    supervisor->aborted = true;
}

static bool reap_children(struct supervisor *supervisor) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (child == supervisor->gauge && !status &&
            !fc_gauge_send(&supervisor->link, &supervisor->shared->readings))
            return false;
        if (child != supervisor->executor)
            continue;
        supervisor->frozen_since = WIFSTOPPED(status) ? fc_now() : INFINITY;
        if (WIFSTOPPED(status) || WIFCONTINUED(status))
            continue;
        supervisor->executor = 0;
        supervisor->abort_time = supervisor->kill_time = INFINITY;
        supervisor->awaits_command = false;
        fc_slots_remain(&supervisor->slots);
        fc_end_descendants_except(supervisor->slots.processes, supervisor->slots.count);
        return fc_prints_forward(&supervisor->prints, true) &&
               (supervisor->is_leaving || explain_death(supervisor, status));
    }
    return true;
}

static bool handle_signal(struct supervisor *supervisor) {
    struct signalfd_siginfo signal;
    if (read(supervisor->signals, &signal, sizeof signal) != sizeof signal)
        return true;
    if (signal.ssi_signo == FC_MARK_SIGNAL)
        return fc_prints_mark(&supervisor->prints);
    if (signal.ssi_signo == SIGUSR1 || signal.ssi_signo == SIGUSR2) {
        signal_command(supervisor, &supervisor->shared->command.to_relay, (int)signal.ssi_signo);
        fc_slots_signal(&supervisor->slots, (int)signal.ssi_signo);
        return true;
    }
    if (signal.ssi_signo != SIGCHLD)
        return begin_leaving(supervisor, (int)signal.ssi_signo);
    if (!reap_children(supervisor))
        return false;
    return !supervisor->is_leaving || supervisor->awaits_command ||
           fc_slots_remain(&supervisor->slots);
}

static bool take_back_if_due(struct supervisor *supervisor) {
    struct fc_shared *shared = supervisor->shared;
    if (!shared->is_take_back_due || (supervisor->executor && shared->is_running_ahead))
        return true;
    uint64_t last = supervisor->to_take_back, last_started = fc_shared_claim(shared, last);
    shared->is_take_back_due = false;
    return fc_link_send(&supervisor->link,
                        (struct fc_message){FC_TAKEN_BACK, {last_started, last}, NULL});
}

static bool handle_message(void *context, const struct fc_message *message) {
    struct supervisor *supervisor = context;
    const uint64_t *fields = message->fields;
    switch (message->type) {
    case FC_START:
        if (!supervisor->has_terms)
            take_terms(supervisor, message);
        return start_executor(supervisor, message->body);
    case FC_HEARTBEAT:
        fc_lease_confirm(&supervisor->lease, fields[0]);
        return true;
    case FC_DISMISS:
        supervisor->is_leaving = true;
        return false;
    case FC_TAKE_BACK:
        supervisor->to_take_back = fields[0];
        supervisor->shared->is_take_back_due = true;
        return take_back_if_due(supervisor);
    case FC_MARK_SEEN:
        fc_prints_confirm(&supervisor->prints, message);
        return true;
    case FC_LOCATE:
        fc_search_begin(&supervisor->search, fields[0]);
        return true;
    case FC_ABORT:
        supervisor->abort_task = fields[0];
        supervisor->abort_time =
            supervisor->executor ? fc_now() + 1e-3 * (double)fields[1] : INFINITY;
        return true;
    case FC_SIGNAL:
        if (fields[0] == supervisor->shared->command.task && fields[1] < SIGSYS)
            signal_command(supervisor, &supervisor->shared->command.to_send, (int)fields[1]);
        return true;
    case FC_START_SLOT:
        if (!supervisor->is_leaving)
            start_slot(supervisor, (unsigned)fields[0]);
        return true;
    case FC_GAUGE:
        start_gauge(supervisor, message->body);
        return true;
    case FC_TIME_IS_UP:
        abort_task(supervisor, fields[0], true);
        return true;
    default:
        return false;
    }
}

static bool handle_time(struct supervisor *supervisor) {
    double now = fc_now();
    if (now >= supervisor->abort_time) {
        supervisor->abort_time = INFINITY;
        abort_task(supervisor, supervisor->abort_task, false);
    }
    if (now >= supervisor->kill_time) {
        assert(supervisor->executor > 0); /* or kill would hit the whole process group */
        supervisor->kill_time = INFINITY;
        kill(supervisor->executor, SIGKILL);
    }
    if (now >= supervisor->frozen_since + supervisor->lease.timeout) {
        assert(supervisor->executor > 0);
        supervisor->frozen_since = INFINITY;
        supervisor->was_frozen = kill(supervisor->executor, SIGKILL) == 0;
    }
    return take_back_if_due(supervisor) &&
           fc_search_continue(&supervisor->search, supervisor->executor, &supervisor->link) &&
           fc_lease_maintain(&supervisor->lease, &supervisor->link);
}

/* The lease comes early: after a freeze, the executor's death may be the watchdog's doing. */
static bool serve_once(struct supervisor *supervisor) {
    struct pollfd watched[] = {{.fd = supervisor->link.socket, .events = POLLIN},
                               {.fd = fc_prints_awaited(&supervisor->prints), .events = POLLIN},
                               {.fd = supervisor->signals, .events = POLLIN}};
    double due = fmin(fmin(supervisor->abort_time, supervisor->kill_time), supervisor->search.due);
    if (supervisor->shared->is_take_back_due)
        due = fmin(due, fc_now() + TAKE_BACK_RETRY_SECONDS);
    poll(watched, 3, fc_milliseconds_until(fmin(due, fc_lease_due(&supervisor->lease))));
    if (watched[0].revents && !fc_link_receive(&supervisor->link, handle_message, supervisor, NULL))
        return false;
    if (fc_now() >= atomic_load(&supervisor->shared->lease_end))
        return false;
    if (watched[1].revents && !fc_prints_forward(&supervisor->prints, false))
        return false;
    if (watched[2].revents && !handle_signal(supervisor))
        return false;
    return handle_time(supervisor);
}

static bool prepare_process(struct supervisor *supervisor, farcall_error **error) {
    sigset_t handled = handle_stop_signals(SIG_DFL);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, FC_MARK_SIGNAL);
    sigaddset(&handled, SIGUSR1);
    sigaddset(&handled, SIGUSR2);
    supervisor->parent = getpid(); /* as this process becomes the watchdog */
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGCHLD, SIG_DFL);
    supervisor->shared = supervisor->lease.shared = supervisor->prints.shared =
        mmap(NULL, sizeof *supervisor->shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
             -1, 0);
    if (supervisor->shared == MAP_FAILED ||
        (supervisor->watchdog = fc_watchdog_start(supervisor->shared, &handled)) < 0 ||
        (supervisor->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        !fc_prints_open(&supervisor->prints))
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot start: %s", fc_explain_errno(errno));
    fc_search_reset(&supervisor->search, supervisor->shared);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans come here, so that none outlives the worker */
    return true;
}

static bool send_join(struct supervisor *supervisor) {
    farcall_value *place = farcall_value_map();
    fc_put_text(place, "host", supervisor->place->host);
    fc_put_text(place, "node", supervisor->place->node);
    fc_put_count(place, "pid", (uint64_t)getpid());
    uint64_t id = (uint64_t)supervisor->ticket->first_worker + supervisor->place->rank;
    supervisor->has_terms = false;
    supervisor->shared->is_take_back_due = false;
    supervisor->prints.sent = supervisor->prints.confirmed = 0;
    fc_lease_begin(&supervisor->lease);
    return fc_link_send(&supervisor->link, (struct fc_message){FC_JOIN,
                                                               {id, ++supervisor->joins,
                                                                fc_link_port(&supervisor->link),
                                                                supervisor->place->slot},
                                                               place});
}

static bool has_ended(pid_t child) {
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid;
}

/* The supervisor has that signal blocked. */
static void await_child(void) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = 50000000});
}

/* An idle one first gets a moment to notice that its own connection has closed, and to finish. */
static void end_executor(pid_t executor, const struct fc_shared *shared) {
    double deadline = fc_now() + FINISH_SECONDS;
    while (atomic_load(&shared->needs_finishing) && !atomic_load(&shared->running) &&
           !has_ended(executor) && fc_now() < deadline)
        await_child();
    kill(executor, SIGKILL);
    /* Or every supervisor of a node would search all of its processes for a dying executor. */
    while (!has_ended(executor) && fc_now() < deadline)
        await_child();
}

/* Slots hear of an end in good order by themselves, and get the same moment as the executor. */
static void end_tasks(struct supervisor *supervisor) {
    bool is_in_good_order = supervisor->is_leaving || supervisor->link.was_closed;
    double deadline = fc_now() + FINISH_SECONDS;
    if (supervisor->executor && is_in_good_order)
        end_executor(supervisor->executor, supervisor->shared);
    else if (supervisor->executor)
        kill(supervisor->executor, SIGKILL);
    while (is_in_good_order && fc_slots_remain(&supervisor->slots) && fc_now() < deadline)
        await_child();
    fc_end_descendants();
    supervisor->executor = 0;
    supervisor->abort_time = supervisor->frozen_since = supervisor->search.due = INFINITY;
    supervisor->kill_time = INFINITY;
}

/* A connection that is closed in good order means that the worker has ended, so one that the
 * supervisor means to replace is reset. */
static void close_link(struct supervisor *supervisor) {
    fc_watchdog_hold(supervisor->watchdog, -1);
    if (supervisor->is_leaving) {
        fc_link_send(&supervisor->link, (struct fc_message){.type = FC_LEAVING});
        fc_link_close(&supervisor->link);
    } else {
        fc_link_abandon(&supervisor->link);
    }
}

static void leave_at_once(int signal) {
    (void)signal;
    _exit(0);
}

/* No task runs meanwhile, so a signal has nothing to wait for. */
static bool dial_coordinator(struct supervisor *supervisor, farcall_error **error) {
    assert(!supervisor->executor);
    sigset_t set = handle_stop_signals(leave_at_once);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    bool connected;
    if (supervisor->joins)
        connected = fc_lease_redial(&supervisor->lease, &supervisor->link, supervisor->ticket,
                                    supervisor->link.was_closed, error);
    else
        connected = fc_lease_dial(&supervisor->lease, &supervisor->link, supervisor->ticket, error);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return connected;
}

bool fc_supervisor_run(struct fc_ticket *ticket, const struct fc_place *place,
                       farcall_error **error) {
    struct supervisor supervisor = {.ticket = ticket,
                                    .place = place,
                                    .abort_time = INFINITY,
                                    .kill_time = INFINITY,
                                    .frozen_since = INFINITY};
    supervisor.prints.link = &supervisor.link;
    if (!prepare_process(&supervisor, error))
        return false;
    while (!supervisor.is_leaving && dial_coordinator(&supervisor, error)) {
        for (bool going = send_join(&supervisor); going;)
            going = serve_once(&supervisor);
        end_tasks(&supervisor);
        supervisor.is_leaving |= place->slot != 0; /* as a new one is soon started */
        close_link(&supervisor);
    }
    fc_buffer_release(&supervisor.prints.unfinished_line);
    free(supervisor.slots.processes);
    return !*error;
}

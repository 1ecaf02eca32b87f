#include "worker/command/command.h"

#include "proto/support/clock.h"
#include "proto/support/system.h"
#include "worker/command/signals.h"
#include "worker/descendants.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Seconds for SIGKILL to work, and then for a child such as tee to pass on the last output. */
#define KILLING_TIME 1.0
#define OUTPUT_GRACE 0.5

/* For what a command that has ended by itself leaves running. */
#define LEFTOVER_GRACE 5.0

/* Slurm ends a step by signalling its processes one by one. A command that was first must not be
 * reported as failed: it is to run again elsewhere. */
#define STEP_END_GRACE 0.25

struct run {
    struct fc_capture outputs[2];
    int write_ends[2];       /* of their pipes, or -1; see close_write_ends */
    pid_t supervisor, child; /* the child is 0 once reaped */
    int exit_code, signal;
    bool timed_out, was_stopped;
    double kill_after, kill_time; /* the second is infinite until it is to stop */
    double signals_due;
    struct fc_words killed;
    struct sigaction on_child, on_file_limit; /* as they were before */
};

/* Other threads do not block SIGCHLD, so a handler must tell of it. */
static int wake_up = -1;

static void on_signal(int number) {
    int saved = errno;
    (void)number;
    eventfd_write(wake_up, 1);
    errno = saved;
}

/* Orphans come here, and the supervisor's death arrives as a signal that can be acted on. */
static void adopt_orphans(struct run *run) {
    sigaction(SIGCHLD,
              &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP},
              &run->on_child);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &run->on_file_limit);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    if (wake_up < 0)
        wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

static void restore_signals(const struct run *run) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != run->supervisor)
        _exit(1);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &run->on_child, NULL);
    sigaction(SIGXFSZ, &run->on_file_limit, NULL);
}

/* They stay open until the command has ended. Its exit then wakes the executor once, and not
 * for each pipe as well. */
static void close_write_ends(struct run *run) {
    for (int i = 0; i < 2; i++) {
        if (run->write_ends[i] >= 0)
            close(run->write_ends[i]);
        run->write_ends[i] = -1;
    }
}

static void reap_children(struct run *run) {
    int status;
    eventfd_read(wake_up, &(eventfd_t){0});
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child != run->child)
            continue;
        run->child = 0;
        run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        run->exit_code = run->signal ? 128 + run->signal : WEXITSTATUS(status);
    }
}

/* It stands still while the command waits for the coordinator to take its output. */
static double read_clock(const struct run *run) {
    return fc_now() - run->outputs[0].seconds_held - run->outputs[1].seconds_held;
}

static bool is_stopping(const struct run *run) {
    return isfinite(run->kill_time);
}

static void obey_supervisor(struct run *run) {
    run->signals_due = fc_signals_deliver(run->child, run->timed_out);
    if (!is_stopping(run) && fc_signals_is_stop_asked())
        run->kill_time = read_clock(run) + run->kill_after;
}

/* Of a command that is stopping. It may yet move. */
static double end_of_grace(const struct run *run) {
    return fc_signals_is_patient() ? INFINITY : run->kill_time;
}

/* Waits for one event. False at the deadline, or when the supervisor is gone. */
static bool await_event(struct run *run, double deadline) {
    struct pollfd watched[] = {{.fd = run->outputs[0].pipe, .events = POLLIN},
                               {.fd = run->outputs[1].pipe, .events = POLLIN},
                               {.fd = wake_up, .events = POLLIN}};
    double due = fmin(fc_now() + deadline - read_clock(run), run->signals_due);
    poll(watched, 3, fc_milliseconds_until(due));
    for (int i = 0; i < 2; i++)
        if (watched[i].revents)
            fc_capture_read(&run->outputs[i]);
    if (watched[2].revents)
        reap_children(run);
    if (watched[2].revents || fc_now() >= run->signals_due)
        obey_supervisor(run);
    return read_clock(run) < deadline && (!watched[2].revents || getppid() == run->supervisor);
}

static void stop_command(struct run *run) {
    assert(run->child > 0); /* or kill would hit the executor's own group */
    if (!is_stopping(run)) {
        run->timed_out = true;
        run->kill_time = read_clock(run) + run->kill_after;
        kill(-run->child, SIGTERM);
    }
    while (run->child && await_event(run, end_of_grace(run)))
        continue;
    if (run->child)
        kill(-run->child, SIGKILL);
    double deadline = read_clock(run) + KILLING_TIME;
    while (run->child && await_event(run, deadline))
        continue;
}

static bool has_leftovers(const struct run *run) {
    return run->outputs[0].pipe >= 0 || run->outputs[1].pipe >= 0 ||
           fc_find_detached_children(NULL);
}

/* A wrapper may die of SIGTERM at once, while the program that it started is still saving. */
static double extend_by_grace(const struct run *run, double deadline) {
    return is_stopping(run) ? fmax(deadline, end_of_grace(run)) : deadline;
}

static void end_leftovers(struct run *run) {
    bool was_ended = is_stopping(run) || run->signal;
    double deadline = read_clock(run) + (was_ended ? OUTPUT_GRACE : LEFTOVER_GRACE);
    while (getppid() == run->supervisor && has_leftovers(run) &&
           await_event(run, extend_by_grace(run, deadline)))
        continue;
    if (!was_ended)
        fc_find_detached_children(&run->killed);
    fc_end_detached_descendants();
}

static void follow_command(struct run *run, double timeout) {
    double deadline = timeout > 0 ? read_clock(run) + timeout : INFINITY;
    while (run->child && !is_stopping(run) && await_event(run, deadline))
        continue;
    if (run->child && getppid() == run->supervisor)
        stop_command(run);
    close_write_ends(run);
    end_leftovers(run);
    deadline = read_clock(run) + STEP_END_GRACE;
    while (run->exit_code == 128 + SIGTERM && !is_stopping(run) && await_event(run, deadline))
        continue;
    /* Bounded, as a pipe may have been handed to a process outside the tree. */
    for (int i = 0; i < 2; i++)
        for (int reads = 0; reads < 16 && fc_capture_read(&run->outputs[i]); reads++)
            continue;
}

static bool open_pipes(struct run *run, farcall_error **error) {
    for (int i = 0; i < 2; i++) {
        int ends[2];
        if (wake_up < 0 || pipe2(ends, O_CLOEXEC))
            return fc_fail(error, FARCALL_TASK_FAILED, "cannot make a pipe: %s", strerror(errno));
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        run->outputs[i].pipe = ends[0];
        run->write_ends[i] = ends[1];
    }
    return true;
}

static bool start_command(struct run *run, const struct fc_command *command,
                          farcall_error **error) {
    if (open_pipes(run, error))
        run->child = fc_command_start(command, run->write_ends, &run->exit_code, error);
    if (!run->child)
        close_write_ends(run);
    return run->child != 0;
}

static void explain_exit(const struct run *run, const struct fc_command *command,
                         farcall_error **error) {
    const char *name = command->name;
    if (run->was_stopped) /* whatever its status, it may only have saved a checkpoint */
        fc_error_set(error, FARCALL_CANCELLED, "'%.200s' was told to stop", name);
    else if (run->timed_out)
        fc_error_set(error, FARCALL_TIMED_OUT,
                     "'%.200s' was still running after its --timeout of %g s", name,
                     command->timeout);
    else if (run->signal)
        fc_error_set(error, FARCALL_TASK_FAILED, "'%.200s' %s", name,
                     fc_explain_death(run->signal).text);
    else if (run->exit_code)
        fc_error_set(error, FARCALL_TASK_FAILED, "'%.200s' exited with status %d", name,
                     run->exit_code);
}

static void report_killed(struct fc_words *killed, farcall_value *result) {
    if (killed->count) {
        farcall_value *names = farcall_value_list();
        for (size_t i = 0; i < killed->count; i++)
            farcall_value_append(names, farcall_value_string(killed->items[i]));
        farcall_value_put(result, "killed", names);
    }
    fc_words_release(killed);
}

farcall_value *fc_command_run(const struct fc_command *command, struct fc_sender *sender,
                              bool *could_not_start, farcall_error **failure) {
    struct run run = {.outputs = {{FC_STDOUT, sender, .pipe = -1}, {FC_STDERR, sender, .pipe = -1}},
                      .write_ends = {-1, -1},
                      .supervisor = getppid(),
                      .exit_code = 126,
                      .kill_time = INFINITY,
                      .signals_due = INFINITY};
    run.kill_after = farcall_value_as_float(farcall_value_at(command->spec, FC_COMMAND_KILL_AFTER));
    adopt_orphans(&run);
    fc_signals_begin(wake_up, run.kill_after);
    *could_not_start = !start_command(&run, command, failure);
    if (!*could_not_start)
        follow_command(&run, command->timeout);
    run.was_stopped = fc_signals_end();
    restore_signals(&run);

    farcall_value *result = farcall_value_map();
    farcall_value_put(result, "exit", farcall_value_int(run.exit_code));
    if (run.signal)
        farcall_value_put(result, "signal", farcall_value_int(run.signal));
    for (int i = 0; i < 2; i++) {
        fc_capture_report(&run.outputs[i], result, failure);
        fc_capture_release(&run.outputs[i]);
    }
    report_killed(&run.killed, result);
    explain_exit(&run, command, failure);
    return result;
}

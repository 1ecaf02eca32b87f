/* The command has no signal handlers. While it has something to clean up, it blocks the signals
 * that would end it, and polls a descriptor for them beside whatever else it waits for. */
#include "launcher/cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#define LONGEST_PAUSE_MILLISECONDS 500

static sigset_t ending_signals(void) {
    struct sigaction on_hangup;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGXCPU);
    if (sigaction(SIGHUP, NULL, &on_hangup) || on_hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(&signals, SIGHUP);
    return signals;
}

int cli_watch_signals(void) {
    sigset_t signals = ending_signals();
    int descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
    if (descriptor >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    return descriptor;
}

int cli_take_signal(int descriptor) {
    struct signalfd_siginfo signal;
    return read(descriptor, &signal, sizeof signal) < 0 ? SIGTERM : (int)signal.ssi_signo;
}

int cli_await_event(farcall_pool *pool, int signals) {
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = farcall_pool_descriptor(pool), .events = POLLIN}};
    bool has_signal = poll(watched, 2, CLI_REDRAW_MILLISECONDS) > 0 && watched[0].revents;
    return has_signal ? cli_take_signal(signals) : 0;
}

int cli_pause_longer(int signals, int *milliseconds) {
    *milliseconds += *milliseconds < LONGEST_PAUSE_MILLISECONDS ? *milliseconds / 8 + 1 : 0;
    bool has_signal = poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, *milliseconds) > 0;
    return has_signal ? cli_take_signal(signals) : 0;
}

int cli_watch_terminal_signals(void) {
    sigset_t signals = ending_signals();
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void cli_suspend(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

/* A further signal now ends the command at once, and the janitor cleans up without it. */
void cli_stop_watching_signals(int descriptor) {
    sigset_t signals = ending_signals();
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    if (descriptor >= 0)
        close(descriptor);
}

static struct {
    bool has_begun;
    int signals, signal;
} waiting;

/* Signals are held back only from the first look on, as the call may read a terminal before. */
static bool keep_waiting(void *context) {
    (void)context;
    if (!waiting.has_begun)
        waiting.signals = cli_watch_signals();
    waiting.has_begun = true;
    if (!waiting.signal &&
        poll(&(struct pollfd){.fd = waiting.signals, .events = POLLIN}, 1, 0) > 0) {
        waiting.signal = cli_take_signal(waiting.signals);
        cli_stop_watching_signals(waiting.signals);
    }
    return !waiting.signal;
}

void cli_begin_wait(farcall_options *options) {
    farcall_options_on_wait(options, keep_waiting, NULL);
}

int cli_end_wait(const struct cli_call *call, farcall_error *error) {
    if (waiting.has_begun && !waiting.signal)
        cli_stop_watching_signals(waiting.signals);
    if (!waiting.signal)
        return error ? cli_fail(call, error) : 0;
    farcall_error_free(error);
    return 128 + waiting.signal;
}

#include "worker/command/signals.h"

#include "proto/support/clock.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* In seconds. A batch system signals processes one by one, and needs no longer than the first to
 * reach all. Arrivals that are within the second of each other count as one signal. */
#define SPREAD 0.25
#define SAME_SIGNAL 1.0

enum {
    SIGNALS = 32,
    STOP_SIGNALS = 3
};

static const int stop_signals[STOP_SIGNALS] = {SIGTERM, SIGINT, SIGHUP};

static struct {
    struct fc_shared *shared;
    atomic_int wake_up;
    _Atomic double heard[SIGNALS]; /* when each last came directly; or 0 */
    double relay_due[SIGNALS];     /* or 0 */
    double began;
    struct sigaction before[STOP_SIGNALS];
} state = {.wake_up = -1};

static void note_signal(int number) {
    int saved = errno;
    state.heard[number] = fc_now();
    if (state.wake_up >= 0)
        eventfd_write(state.wake_up, 1);
    errno = saved;
}

static const struct sigaction noting = {.sa_handler = note_signal, .sa_flags = SA_RESTART};

void fc_signals_init(struct fc_shared *shared) {
    state.shared = shared;
    sigaction(SIGUSR1, &noting, NULL);
    sigaction(SIGUSR2, &noting, NULL);
}

void fc_signals_begin(int wake_up, double kill_after) {
    assert(state.shared);
    struct fc_command_control *control = &state.shared->command;
    state.wake_up = wake_up;
    state.began = fc_now();
    for (int number = 0; number < SIGNALS; number++)
        state.relay_due[number] = 0;
    for (int i = 0; i < STOP_SIGNALS; i++)
        sigaction(stop_signals[i], &noting, &state.before[i]);
    control->to_send = 0;
    control->to_relay = 0;
    control->kill_after = kill_after;
    control->task = state.shared->running;
}

bool fc_signals_is_stop_asked(void) {
    return state.shared->command.task_to_stop == state.shared->running;
}

bool fc_signals_is_patient(void) {
    return fc_signals_is_stop_asked() && state.shared->command.is_patient;
}

/* The first signal to end that has come during this command, unless the supervisor has had it too.
 * Otherwise 0. */
static int find_own_stop_signal(void) {
    for (int i = 0; i < STOP_SIGNALS && !fc_signals_is_stop_asked(); i++)
        if (state.heard[stop_signals[i]] >= state.began)
            return stop_signals[i];
    return 0;
}

bool fc_signals_end(void) {
    state.shared->command.task = 0; /* before the last look; see shared.h */
    for (int i = 0; i < STOP_SIGNALS; i++)
        sigaction(stop_signals[i], &state.before[i], NULL);
    int own = find_own_stop_signal();
    if (own)
        raise(own);
    return fc_signals_is_stop_asked();
}

/* A warning would end children that have no handler for it, such as a data loader's. */
static void send_signal(pid_t command, int number) {
    if (command)
        kill(number == SIGTERM ? -command : command, number);
}

static double relay_signal(pid_t command, int number, bool is_asked, double now) {
    double *due = &state.relay_due[number];
    if (is_asked && !*due)
        *due = now + SPREAD;
    if (!*due)
        return INFINITY;
    if (now < *due)
        return *due;
    *due = 0;
    if (now - state.heard[number] > SAME_SIGNAL)
        send_signal(command, number);
    return INFINITY;
}

static double await_supervisors_word(double now) {
    int own = find_own_stop_signal();
    if (!own)
        return INFINITY;
    double due = state.heard[own] + SAME_SIGNAL;
    if (now < due)
        return due;
    signal(own, SIG_DFL);
    raise(own);
    return INFINITY;
}

double fc_signals_deliver(pid_t command, bool has_timed_out) {
    struct fc_command_control *control = &state.shared->command;
    uint32_t to_send = atomic_exchange(&control->to_send, 0);
    uint32_t to_relay = atomic_exchange(&control->to_relay, 0);
    if (has_timed_out)
        to_send &= ~(1u << SIGTERM);
    double now = fc_now(), due = await_supervisors_word(now);
    for (int number = 1; number < SIGNALS; number++) {
        if (to_send & 1u << number)
            send_signal(command, number);
        due = fmin(due, relay_signal(command, number, to_relay & 1u << number, now));
    }
    return due;
}

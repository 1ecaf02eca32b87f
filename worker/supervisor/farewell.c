#include "worker/supervisor/farewell.h"

#include "proto/support/clock.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

/* Less than the janitor grants the supervisor. */
#define FAREWELL_SECONDS 2.0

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

void fc_end_executor(pid_t executor, const struct fc_board *board) {
    double deadline = fc_now() + FAREWELL_SECONDS;
    while (atomic_load(&board->needs_finishing) && !atomic_load(&board->running) &&
           !has_ended(executor) && fc_now() < deadline)
        await_child();
    kill(executor, SIGKILL);
    /* Or every supervisor of a node would search all of its processes for a dying executor. */
    while (!has_ended(executor) && fc_now() < deadline)
        await_child();
}

#include "worker/executor/prints.h"

#include "proto/support/clock.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 5,
    LONGEST_NAP_MICROSECONDS = 10000
};

static struct fc_board *shared;
static int pipe_end; /* a copy, as a plug-in may redirect its standard output */

void fc_prints_init(struct fc_board *board) {
    shared = board;
    pipe_end = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void fc_prints_await(void) {
    int unread = 0;
    /* In this order, because the supervisor sets the flag before it reads. */
    if (!shared || ioctl(pipe_end, FIONREAD, &unread) ||
        (!unread && !atomic_load(&shared->has_unmarked_prints)))
        return;
    uint64_t mark = atomic_fetch_add(&shared->mark_asked, 1) + 1;
    double deadline = fc_now() + PATIENCE_SECONDS;
    kill(getppid(), FC_MARK_SIGNAL);
    for (unsigned nap = 20; atomic_load(&shared->mark_seen) < mark && fc_now() < deadline;) {
        usleep(nap);
        nap += nap < LONGEST_NAP_MICROSECONDS ? nap / 4 : 0;
    }
}

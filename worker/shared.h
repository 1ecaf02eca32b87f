/* The memory that a worker's three processes share. Through it the supervisor knows which task to
 * blame and can take tasks back, without being woken for each. Tasks are numbered from 1 and reach
 * the executor in order, and whoever claims one first decides whether it runs. */
#ifndef FC_WORKER_SHARED_H
#define FC_WORKER_SHARED_H

#include "worker/positions.h"

#include <farcall/error.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FC_MARK_SIGNAL SIGURG

/* Through this the supervisor has the executor signal a command, and then wakes it with SIGCHLD.
 * The supervisor writes `task_to_stop` before it reads `task`, and the executor clears `task`
 * before it reads `task_to_stop`. So if the command ends just then, one of them knows. */
struct fc_command_control {
    _Atomic uint64_t task; /* whose command is running; or 0 */
    _Atomic double kill_after;

    /* A bit for each signal. Those to relay came from outside, and may have reached it already. */
    _Atomic uint32_t to_send, to_relay;
    _Atomic uint64_t task_to_stop; /* after which the executor exits */
    atomic_bool is_patient;        /* the batch system will kill it, so the executor does not */
};

struct fc_shared {
    _Atomic uint64_t claimed; /* tasks up to this one have been started or taken back */
    _Atomic uint64_t running; /* 0 between tasks */
    _Atomic uint64_t joined;  /* how many of the tasks after that one run together with it */
    _Atomic double lease_end; /* see supervisor/lease.h */

    /* An interpreter may start tasks that are not claimed yet; see interpreter/ahead.h. Each side
     * sets its flag before it reads the other's, so no task is taken back meanwhile. */
    atomic_bool is_running_ahead, is_take_back_due;

    atomic_bool needs_finishing; /* tasks have left state to destroy when the connection closes */

    /* See executor/replies.h. */
    atomic_bool has_unmarked_prints;
    _Atomic uint64_t mark_asked, mark_seen;

    /* An executor that must end itself says why. */
    farcall_status exit_status;
    char exit_cause[1024];

    struct fc_command_control command;
    struct fc_positions positions;
};

/* Claims the tasks up to `task` and returns the last that was claimed before. */
static inline uint64_t fc_shared_claim(struct fc_shared *shared, uint64_t task) {
    uint64_t before = atomic_load(&shared->claimed);
    while (before < task && !atomic_compare_exchange_weak(&shared->claimed, &before, task))
        continue;
    return before;
}

static inline bool fc_shared_is_running(struct fc_shared *shared, uint64_t task) {
    uint64_t first = atomic_load(&shared->running);
    return first && task >= first && task - first <= atomic_load(&shared->joined);
}

/* The task to blame for the executor's end. Of several that ran together, none is. */
static inline uint64_t fc_shared_task_to_blame(struct fc_shared *shared) {
    return atomic_load(&shared->joined) ? 0 : atomic_load(&shared->running);
}

#endif

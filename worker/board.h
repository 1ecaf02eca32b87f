/* The memory that a supervisor shares with its executor. Through it the supervisor knows which task
 * to blame and can take tasks back, without being woken for each. Tasks are numbered from 1 and
 * reach the executor in order. */
#ifndef FC_WORKER_BOARD_H
#define FC_WORKER_BOARD_H

#include <farcall/error.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FC_MARK_SIGNAL SIGURG

struct fc_board {
    _Atomic uint64_t claimed; /* tasks up to this one have been started or taken back */
    _Atomic uint64_t running; /* 0 between tasks */
    _Atomic uint64_t joined;  /* how many of the tasks after that one run together with it */
    _Atomic double lease_end; /* see supervisor/lease.h */

    atomic_bool needs_finishing; /* tasks have left state to destroy when the connection closes */

    /* See executor/replies.h. */
    atomic_bool has_unmarked_prints;
    _Atomic uint64_t mark_asked, mark_seen;

    /* An executor that must end itself says why. */
    farcall_status parting_status;
    char parting_words[1024];
};

/* Claims the tasks up to `task` and returns the last that was claimed before. */
static inline uint64_t fc_board_claim(struct fc_board *board, uint64_t task) {
    uint64_t before = atomic_load(&board->claimed);
    while (before < task && !atomic_compare_exchange_weak(&board->claimed, &before, task))
        continue;
    return before;
}

static inline bool fc_board_is_running(struct fc_board *board, uint64_t task) {
    uint64_t first = atomic_load(&board->running);
    return first && task >= first && task - first <= atomic_load(&board->joined);
}

/* The task to blame for the executor's end. Of several that ran together, none is. */
static inline uint64_t fc_board_culprit(struct fc_board *board) {
    return atomic_load(&board->joined) ? 0 : atomic_load(&board->running);
}

#endif

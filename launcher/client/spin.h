/* A program that makes one short call at a time would spend half of it in waking its own thread and
 * the pool's. So while it waits for a lone future, neither sleeps at once. Each spin that is in
 * vain doubles the number of waits without one: long tasks and a busy machine then pay next to
 * nothing. */
#ifndef FC_CLIENT_SPIN_H
#define FC_CLIENT_SPIN_H

#include <farcall.h>
#include <stdatomic.h>

struct fc_spin {
    atomic_uint publications; /* of finished futures, counted after the lock is released */
    atomic_bool is_on;
    unsigned penalty, waits_to_skip; /* under the lock */
};

/* Under the lock. Returns whether it spun, for which it let go of the lock. */
bool fc_spin_for_progress(farcall_pool *pool, double deadline);

/* On the pool's thread, before its loop sleeps. */
void fc_spin_for_event(farcall_pool *pool);

#endif

#include "launcher/client/pool.h"

#include "proto/support/clock.h"

#include <poll.h>
#include <sched.h>

#define SPIN_SECONDS 200e-6
enum {
    MOST_PENALTY = 1023
};

/* Whatever else can run on this core goes first: it may be the very worker that is awaited. */
static bool pause_before(double deadline) {
    sched_yield();
    return fc_now() < deadline;
}

static void learn(struct fc_spin *spin, bool came_in_time) {
    if (came_in_time) {
        spin->penalty /= 2;
    } else {
        spin->waits_to_skip = spin->penalty = (2 * spin->penalty + 1) & MOST_PENALTY;
        spin->is_on = false;
    }
}

bool fc_spin_for_progress(farcall_pool *pool, double deadline) {
    struct fc_spin *spin = &pool->spin;
    double until = fc_now() + SPIN_SECONDS;
    if (pool->unfinished != 1 || deadline < until)
        return false;
    if (spin->waits_to_skip) {
        spin->waits_to_skip--;
        return false;
    }
    unsigned seen = spin->publications;
    bool is_in_time = true;
    spin->is_on = true;
    pthread_mutex_unlock(&pool->lock);
    while (is_in_time && spin->publications == seen)
        is_in_time = pause_before(until);
    pthread_mutex_lock(&pool->lock);
    learn(spin, is_in_time);
    return true;
}

void fc_spin_for_event(farcall_pool *pool) {
    if (!pool->spin.is_on)
        return;
    struct pollfd events = {.fd = uv_backend_fd(&pool->loop), .events = POLLIN};
    double until = fc_now() + SPIN_SECONDS;
    bool goes_on = !pool->backend->has_tasks_ahead;
    while (goes_on && !poll(&events, 1, 0))
        goes_on = pause_before(until);
    if (!goes_on)
        pool->spin.is_on = false;
}

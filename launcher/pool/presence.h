/* Whether a worker is still there, and when the tasks of one that is not may run elsewhere.
 *
 * Calls and commands may write files, so two copies must never run at once. They stay on their seat
 * until the first copy is certainly dead: its supervisor has said so, has closed its connection or
 * has joined again, or its lease (worker/supervisor/lease.h) has run out. The same holds for the
 * workers of an earlier coordinator, which need not have heard of its death. */
#ifndef FC_POOL_PRESENCE_H
#define FC_POOL_PRESENCE_H

#include "launcher/net/net.h"

#include <farcall.h>

struct fc_presence {
    uint64_t joins;
    bool is_direct; /* no proxy stands between, so what TCP tells is true of the supervisor */
    bool may_be_running, holds_tasks;
    bool has_old_lease;     /* from an earlier coordinator, and it has not joined this one */
    double seconds_to_wait; /* once it is absent or gone, until it cannot be running */
    char why_absent[120];
};

struct fc_worker;

/* Takes the connection for the worker's supervisor's, or tells the supervisor to leave and says
 * false. */
bool fc_presence_join(struct fc_worker *worker, struct fc_connection *connection,
                      const struct fc_message *join);

/* Adds the terms of the supervisor's lease to the settings of an FC_START. */
void fc_presence_put_terms(const struct fc_worker *worker, farcall_value *settings);

/* The supervisor has ended its tasks and itself. */
void fc_presence_left(struct fc_worker *worker, const char *why);

/* The supervisor's connection is over. */
void fc_presence_lost(struct fc_worker *worker, const char *why);

/* For a worker that has just been retired: sends its supervisor away and gives up its seat. */
void fc_presence_dismiss(struct fc_worker *worker);

/* Tells all supervisors that the pool is over, so that none dials again. */
void fc_presence_dismiss_all(farcall_pool *pool);

void fc_presence_tick(struct fc_worker *worker);

/* The pool's workers from `first` on ran for an earlier coordinator, with leases of this length. */
void fc_presence_inherit(farcall_pool *pool, size_t first, double lease);

/* Whether a task of this kind may still be running on one of those. */
bool fc_presence_may_be_running(const farcall_pool *pool, uint64_t task_kind);
void fc_presence_tick_old_leases(farcall_pool *pool);

#endif

/* Jobs that wait for other jobs. A waiter is always younger than what it needs, so there can be no
 * cycle. The caller embeds a node in each job, and keeps a needed job alive while a waiter has it.
 */
#ifndef FC_CORE_DEPENDENCIES_H
#define FC_CORE_DEPENDENCIES_H

#include "proto/support/list.h"

enum fc_node_state {
    FC_UNSETTLED,
    FC_SUCCEEDED,
    FC_DID_NOT_SUCCEED
};

struct fc_edge {
    struct fc_node *needed, *waiter;
    struct fc_list in_needed; /* until `needed` has settled */
};

struct fc_node {
    enum fc_node_state state;
    bool awaits_all; /* even after one of them has failed */
    struct fc_edge *needs;
    size_t need_count, needs_unsettled;
    struct fc_list waiters;
};

enum fc_readiness {
    FC_KEEP_WAITING,
    FC_GO_AHEAD,
    FC_GIVE_UP /* as one that it needs did not succeed */
};

void fc_node_init(struct fc_node *node);

/* These two only prepare the waiter, so any thread that has it to itself may call them. */
bool fc_node_reserve_needs(struct fc_node *waiter, size_t count);
void fc_node_add_need(struct fc_node *waiter, struct fc_node *needed);

/* From now on, it hears of the ends of those that it needs. */
void fc_node_start_waiting(struct fc_node *waiter);
enum fc_readiness fc_node_readiness(const struct fc_node *waiter);
const struct fc_node *fc_node_first_failed(const struct fc_node *waiter); /* or NULL */

/* Calls `wake` for each waiter that need wait no longer, perhaps more than once. */
void fc_node_settle(struct fc_node *node, bool has_succeeded, void (*wake)(struct fc_node *waiter));

/* Calls `let_go` for each that it needed. */
void fc_node_drop_needs(struct fc_node *waiter, void (*let_go)(struct fc_node *needed));

#endif

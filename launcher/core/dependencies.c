#include "launcher/core/dependencies.h"

#include <assert.h>
#include <stdlib.h>

void fc_node_init(struct fc_node *node) {
    *node = (struct fc_node){.state = FC_UNSETTLED};
    fc_list_init(&node->waiters);
}

bool fc_node_reserve_needs(struct fc_node *waiter, size_t count) {
    assert(!waiter->needs);
    waiter->needs = count ? calloc(count, sizeof *waiter->needs) : NULL;
    return waiter->needs || !count;
}

void fc_node_add_need(struct fc_node *waiter, struct fc_node *needed) {
    waiter->needs[waiter->need_count++] = (struct fc_edge){.needed = needed, .waiter = waiter};
}

void fc_node_start_waiting(struct fc_node *waiter) {
    assert(!waiter->needs_unsettled);
    for (size_t i = 0; i < waiter->need_count; i++) {
        struct fc_edge *edge = &waiter->needs[i];
        if (edge->needed->state == FC_UNSETTLED) {
            fc_list_push_back(&edge->needed->waiters, &edge->in_needed);
            waiter->needs_unsettled++;
        }
    }
}

const struct fc_node *fc_node_first_failed(const struct fc_node *waiter) {
    for (size_t i = 0; i < waiter->need_count; i++)
        if (waiter->needs[i].needed->state == FC_DID_NOT_SUCCEED)
            return waiter->needs[i].needed;
    return NULL;
}

enum fc_readiness fc_node_readiness(const struct fc_node *waiter) {
    if (waiter->needs_unsettled && waiter->awaits_all)
        return FC_KEEP_WAITING;
    if (fc_node_first_failed(waiter))
        return FC_GIVE_UP;
    return waiter->needs_unsettled ? FC_KEEP_WAITING : FC_GO_AHEAD;
}

void fc_node_settle(struct fc_node *node, bool has_succeeded,
                    void (*wake)(struct fc_node *waiter)) {
    assert(node->state == FC_UNSETTLED);
    node->state = has_succeeded ? FC_SUCCEEDED : FC_DID_NOT_SUCCEED;
    for (struct fc_list *link; (link = fc_list_pop_front(&node->waiters));) {
        struct fc_node *waiter = FC_CONTAINER_OF(link, struct fc_edge, in_needed)->waiter;
        waiter->needs_unsettled--;
        if (!waiter->needs_unsettled || (!has_succeeded && !waiter->awaits_all))
            wake(waiter);
    }
}

void fc_node_drop_needs(struct fc_node *waiter, void (*let_go)(struct fc_node *needed)) {
    for (size_t i = 0; i < waiter->need_count; i++) {
        fc_list_remove(&waiter->needs[i].in_needed);
        let_go(waiter->needs[i].needed);
    }
    free(waiter->needs);
    waiter->needs = NULL;
    waiter->need_count = waiter->needs_unsettled = 0;
}

/* Futures that wait for other futures. A waiter holds a reference to each that it needs until it
 * has settled itself. It is always the younger, so there can be no cycle. */
#include "launcher/pool/pool.h"

#include <stdlib.h>

bool fc_needs_init(farcall_future *waiter, size_t count) {
    waiter->needs = calloc(count, sizeof *waiter->needs);
    waiter->need_count = 0;
    return waiter->needs != NULL;
}

void fc_needs_add(farcall_future *waiter, farcall_future *needed) {
    atomic_fetch_add_explicit(&needed->references, 1, memory_order_relaxed);
    waiter->needs[waiter->need_count++] =
        (struct fc_dependency){.needed = needed, .waiter = waiter};
}

void fc_needs_link(farcall_future *waiter) {
    for (size_t i = 0; i < waiter->need_count; i++) {
        struct fc_dependency *dependency = &waiter->needs[i];
        if (dependency->needed->stage != FC_SETTLED) {
            fc_list_push_back(&dependency->needed->dependents, &dependency->in_needed);
            waiter->needs_unsettled++;
        }
    }
}

void fc_needs_release(farcall_future *waiter) {
    for (size_t i = 0; i < waiter->need_count; i++) {
        fc_list_remove(&waiter->needs[i].in_needed);
        fc_future_release(waiter->needs[i].needed);
    }
    free(waiter->needs);
    waiter->needs = NULL;
    waiter->need_count = waiter->needs_unsettled = 0;
}

const farcall_future *fc_needs_first_failed(const farcall_future *waiter) {
    for (size_t i = 0; i < waiter->need_count; i++)
        if (waiter->needs[i].needed->stage == FC_SETTLED && waiter->needs[i].needed->error)
            return waiter->needs[i].needed;
    return NULL;
}

void fc_dependents_wake(farcall_future *needed) {
    for (struct fc_list *link; (link = fc_list_pop_front(&needed->dependents));) {
        farcall_future *waiter = FC_CONTAINER_OF(link, struct fc_dependency, in_needed)->waiter;
        if (!--waiter->needs_unsettled || (needed->error && waiter->worker != FC_ALL_WORKERS))
            fc_list_push_back(&needed->pool->moving, &waiter->link);
    }
}

bool fc_needs_run_on_all(farcall_future *waiter, const farcall_value *workers) {
    farcall_pool *pool = waiter->pool;
    bool complete = fc_needs_init(waiter, farcall_value_length(workers) + 1);
    for (size_t i = 0; complete && i < farcall_value_length(workers); i++) {
        uint64_t id = fc_get_count(farcall_value_at(workers, i), "id") & INT64_MAX;
        farcall_future *part = fc_future_new(pool, waiter->job, (int64_t)id);
        if (!(complete = part != NULL))
            break;
        part->abandoned = true;
        fc_needs_add(waiter, part);
        fc_list_push_back(&pool->moving, &part->link);
    }
    pthread_mutex_lock(&pool->lock);
    pool->unfinished += waiter->need_count;
    pthread_mutex_unlock(&pool->lock);
    if (!complete)
        fc_needs_release(waiter);
    fc_needs_link(waiter);
    return waiter->need_count > 0;
}

farcall_value *fc_needs_gather(const farcall_future *waiter) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; i < waiter->need_count; i++) {
        const farcall_future *part = waiter->needs[i].needed;
        farcall_value *entry = farcall_value_map();
        fc_put_count(entry, "worker", (uint64_t)part->worker);
        farcall_value_put(entry, "result", fc_value_share(part->run.output));
        farcall_value_append(list, entry);
    }
    return list;
}

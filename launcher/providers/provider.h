/* A provider is one way to get workers: on this host, through mpirun, or from a batch system. It
 * starts them, watches them come and go, and tells the core (core/core.h) in neutral terms. It
 * decides nothing: the core says how many workers there should be, and when to give them back.
 *
 * A new provider is a file or folder with one fc_provider, and a line in table.h. */
#ifndef FC_PROVIDERS_PROVIDER_H
#define FC_PROVIDERS_PROVIDER_H

#include "launcher/core/core.h"
#include "launcher/journal/journal.h"
#include "launcher/net/endpoint.h"
#include "launcher/providers/request.h"
#include "launcher/providers/table.h"
#include "proto/ticket.h"

#include <uv.h>

/* A journal's note of workers that outlive their coordinator. */
struct fc_handover {
    struct fc_author *author; /* NULL unless this pool is the one that keeps that note */
    struct fc_words environment;
    bool was_read;
};

/* The workers of one pool, from their provider's side. Only the pool's thread uses it. */
struct fc_fleet {
    struct fc_request request;
    struct fc_core *core;
    uv_loop_t *loop;
    struct fc_ticket ticket; /* once the coordinator listens */
    struct fc_handover *handover;
    bool is_served;    /* as a named pool, whose status is worth keeping ready */
    bool wants_status; /* someone has looked at it; the provider clears this */

    struct fc_list launches; /* see launch.h */
    char last_report[320];   /* of what the pool is waiting for */
    void *state;             /* the provider's own, which begins as zeros */
};

/* By which this allocation was asked for. It may be NULL. */
static inline const struct fc_request *fc_request_of(const struct fc_fleet *fleet,
                                                     const struct fc_allocation *allocation) {
    return allocation && allocation->request ? allocation->request : &fleet->request;
}

typedef void fc_ports_callback(struct fc_fleet *fleet, struct fc_port_range ports);

/* In the order of a pool's life. All but `submit` and `close` may be NULL, though a provider
 * that has allocations needs `explain_silence` and `describe`. */
struct fc_provider_calls {
    size_t state_size;

    /* Finds out on which ports the nodes can reach this host. False if any will do. */
    bool (*find_ports)(struct fc_fleet *fleet, fc_ports_callback *found);

    /* Once the coordinator listens. It may add workers that an earlier one has left. */
    bool (*begin)(struct fc_fleet *fleet, farcall_error **error);

    /* Adds so many workers to the core, with their allocations, and sets about starting them. */
    bool (*submit)(struct fc_fleet *fleet, unsigned workers, farcall_error **error);

    /* Likewise, for one allocation whose workers between them hold a task of these needs. Only a
     * provider that grows by allocations has this. */
    bool (*submit_for)(struct fc_fleet *fleet, const struct fc_needs *needs, unsigned workers,
                       const struct fc_allocation *like, farcall_error **error);

    /* Optional: adds one allocation of so many workers, which takes over that request of its own.
     * Failing is the pool's failure. */
    bool (*submit_added)(struct fc_fleet *fleet, struct fc_request *request, unsigned workers);

    /* Once a tick: brings the allocations up to date, and explains those that are lost. */
    void (*poll)(struct fc_fleet *fleet);

    /* The worker has joined, or has become ready for the first time. */
    void (*hear)(struct fc_fleet *fleet, const struct fc_worker *worker);

    /* These are the core's actions of the same names. */
    bool (*review_workers)(struct fc_fleet *fleet);
    void (*give_back)(struct fc_fleet *fleet, struct fc_allocation *allocation);
    void (*explain_silence)(struct fc_fleet *fleet, const struct fc_allocation *allocation,
                            struct fc_buffer *text);
    void (*explain_failure)(struct fc_fleet *fleet, const struct fc_allocation *allocation,
                            struct fc_buffer *text, farcall_status *status);

    /* An allocation's entry in the pool's status. */
    farcall_value *(*describe)(const struct fc_allocation *allocation);

    /* Leaves the workers to the next coordinator, if they can wait for it, and says whether. */
    bool (*hand_over)(struct fc_fleet *fleet);

    /* Cancels all else. The loop runs on until that is done, and then the state is released. */
    void (*close)(struct fc_fleet *fleet);
    void (*release)(struct fc_fleet *fleet);
};

struct fc_provider {
    const char *name;
    const char *program; /* that must be on PATH; NULL where workers stay on this machine */
    enum fc_growth growth;
    const char *allocation_noun;
    const struct fc_provider_calls *calls;

    /* Writes the words before the worker's own, and adjusts the rest of the plan. */
    void (*plan)(const struct fc_request *request, struct fc_launch_plan *plan);

    /* Optional: changes the command once it is whole. */
    void (*wrap)(const struct fc_request *request, struct fc_launch_plan *plan);

    /* Optional: the most workers, from this one on, that one command starts; 0 for all. */
    unsigned (*launch_size)(const struct fc_request *request, unsigned first_worker);
    bool is_slurms; /* its workers are the tasks of an srun */
};

#define FC_DECLARE_PROVIDER(name) extern const struct fc_provider fc_##name##_provider;
FC_PROVIDERS(FC_DECLARE_PROVIDER)

/* Cancels the workers that the journal's last coordinator has left, for a pool that will not use
 * them. It returns what to tell the user, or NULL if there were none. */
const char *fc_handover_decline(struct fc_handover *handover, uv_loop_t *loop);

#endif

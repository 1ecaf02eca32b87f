/* The coordinator drives the core (core/core.h) with libuv. It turns what workers, providers and
 * attached processes say into the core's events, and the core's actions into messages. It holds no
 * policy of its own. From the bottom up:
 *
 *     roster.c, meter.c, gauges.c      workers as plain data
 *     status.c, shaped_status.c        the whole pool as plain data
 *     grants.c, gathering.c            what goes to the ranks of a task, and what comes from them
 *     questions.c, growing.c, jobs.c   submissions, and their tasks
 *     pacing.c, peers.c, compiling.c   what comes from workers
 *     server.h                         attached processes
 *     actions.c, coordinator.c         the core's actions; its beginning, its turn and its end */
#ifndef FC_COORDINATOR_COORDINATOR_H
#define FC_COORDINATOR_COORDINATOR_H

#include "launcher/coordinator/backend.h"
#include "launcher/coordinator/meter.h"
#include "launcher/store/store.h"
#include "proto/grant.h"

#define FC_USUAL_SHARES 2

/* See gauges.c. */
struct fc_gauge {
    farcall_value *readings; /* NULL until its supervisor has answered */
    double asked, answered;
};

/* A worker's connections, and what has come through them. */
struct fc_peer {
    struct fc_worker worker;
    struct fc_coordinator *coordinator;
    struct fc_connection *supervisor, *executor;
    uint64_t joins; /* as its supervisor counts them */
    bool is_direct; /* no proxy stands between, so what TCP tells is true of the supervisor */
    farcall_value *place, *device; /* as it described them; NULL until then */
    farcall_value *origin;  /* {worker, host}, for its commands' attempts; NULL until the first */
    struct fc_store assets; /* those that its executor holds */
    farcall_value *usual_shares[FC_USUAL_SHARES]; /* see roster.c */
    struct fc_message prints_seen; /* all zero unless its supervisor is still to be sent this */
    struct fc_meter meter;
    struct fc_gauge gauge;

    /* Of a slot, for the tasks whose rank 0 it has. */
    unsigned master_port;
    uint8_t mpi_key[FC_MPI_KEY_BYTES];
};

struct fc_coordinator {
    struct fc_core core;
    struct fc_fleet fleet;
    bool has_launched, has_shut_down, holds_workers;
    double opened;
    uv_timer_t ticker, scheduler_timer;
    double scheduler_due;

    farcall_value *init;                         /* see proto/call.h; or NULL */
    struct fc_list questions;                    /* that wait for something to happen */
    struct fc_compile_request *compile_requests; /* the first is being served */
    struct fc_child *compiler;
    struct fc_server *server;        /* NULL unless the pool has a name */
    const struct fc_worker *speaker; /* whose prints are being passed on */
    struct fc_buffer grant_text;     /* kept for its memory */
    struct fc_backend backend;
};

static inline struct fc_peer *fc_peer_of(const struct fc_worker *worker) {
    return FC_CONTAINER_OF(worker, struct fc_peer, worker);
}

static inline struct fc_coordinator *fc_coordinator_of_core(struct fc_core *core) {
    return FC_CONTAINER_OF(core, struct fc_coordinator, core);
}

static inline struct fc_coordinator *fc_coordinator_of(const struct fc_connection *connection) {
    return FC_CONTAINER_OF(connection->net, struct fc_coordinator, backend.net);
}

static inline bool fc_submission_needs_workers(const struct fc_submission *submission) {
    return submission->task || submission->question == FC_ASK_DEVICES;
}

/* roster.c */
farcall_value *fc_roster_devices(const struct fc_coordinator *coordinator,
                                 const struct fc_submitter *submitter);
farcall_value *fc_roster_shares(const struct fc_core *core, const struct fc_job *job);
void fc_roster_forget_shares(struct fc_peer *peer); /* when its device changes */
void fc_roster_count_workers(const struct fc_core *core, farcall_value *map);

/* status.c */
farcall_value *fc_describe_status(struct fc_coordinator *coordinator);

/* shaped_status.c */
farcall_value *fc_describe_ranks_on(const struct fc_worker *worker, double now);
farcall_value *fc_describe_waiting_shapes(const struct fc_core *core);
void fc_put_waiting_for(farcall_value *map, const struct fc_core *core, const struct fc_job *job);

/* questions.c: answers those whose time has come. */
void fc_questions_answer(struct fc_coordinator *coordinator);

/* growing.c. Returns whether the question can now be answered, perhaps with that error. */
bool fc_growing_advance(struct fc_coordinator *coordinator, struct fc_submission *question,
                        farcall_error **error);

/* gauges.c. The first also asks for new readings. The second is false for a malformed message. */
farcall_value *fc_gauge_describe(struct fc_peer *peer, double now);
bool fc_gauge_take(struct fc_peer *peer, const farcall_value *readings);

/* jobs.c */
void fc_jobs_submit(struct fc_coordinator *coordinator, struct fc_submission *submission);
void fc_jobs_take_answer(struct fc_peer *peer, const struct fc_message *answer);
void fc_jobs_take_output(struct fc_peer *peer, const struct fc_message *piece);
bool fc_jobs_admit(struct fc_core *core, struct fc_job *job);
void fc_jobs_send_task(struct fc_worker *worker, const struct fc_task *task);
void fc_jobs_settle(struct fc_scheduler *scheduler, struct fc_job *job, const farcall_error *cause);

/* grants.c: just before the slot's task. */
void fc_grants_send(struct fc_peer *slot, const struct fc_needs *needs);

/* pacing.c: the first is for a worker that has just spoken, and the second for each turn. */
void fc_pacing_review(struct fc_peer *peer);
void fc_pacing_review_all(struct fc_coordinator *coordinator);

/* peers.c */
extern const struct fc_net_handlers fc_peer_handlers;

/* actions.c */
extern const struct fc_actions fc_coordinator_actions;

/* compiling.c */
bool fc_compiling_take_request(struct fc_connection *connection, const struct fc_message *message);
void fc_compiling_forget(const struct fc_connection *connection);

#endif

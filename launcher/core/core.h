/* The core holds all of a pool's policy: where tasks run, when they run again, which workers are
 * still there and can be trusted, and how many the pool should have. It does no I/O and reads no
 * clock, so the simulation in the tests runs this very code.
 *
 * Each function below is an event. The core answers by calling the actions that it was given, and
 * those must not call events unless they say so. After a batch of events the caller calls
 * fc_core_advance, which draws the consequences for the pool as a whole and sends tasks.
 *
 * Waits are counted in calls of fc_core_tick, so a coordinator that was suspended blames nobody for
 * its own absence. One thread owns a core. */
#ifndef FC_CORE_CORE_H
#define FC_CORE_CORE_H

#include "launcher/core/allocation.h"
#include "launcher/core/scheduler.h"
#include "proto/support/buffer.h"

#include <farcall.h>

enum fc_growth {
    FC_FIXED_SIZE,
    FC_BY_WORKER,    /* each can come and go alone, when that is asked for */
    FC_BY_ALLOCATION /* those come and go with the work, and are replaced */
};

/* Times are in seconds. */
struct fc_policy {
    double tick_seconds, heartbeat_timeout, reconnect_timeout, start_timeout;
    double killing_seconds; /* from a lease's end until its processes are dead */
    double idle_timeout;    /* of an allocation; may be infinite */

    enum fc_growth growth;
    unsigned workers, max_workers, allocation_workers;
    bool keeps_ceiling;      /* the user chose max_workers, so growing by hand leaves it */
    bool needs_every_worker; /* one that cannot start fails the pool */
    bool awaits_queue;       /* for as long as it takes, even with workers idle meanwhile */
    bool may_renew; /* its one allocation, by starting over in a new one, coordinator and all */
    bool is_last_renewal;
    bool wants_gpus, may_fall_back;
    const char *allocation_noun; /* for messages */
};

struct fc_core;

struct fc_actions {
    struct fc_scheduler_actions tasks;

    /* A job may begin. Returns false if it has been answered or ended instead; this one may call
     * fc_scheduler_end_job. */
    bool (*admit)(struct fc_core *core, struct fc_job *job);

    /* Memory for one more worker, which lives as long as the core; or NULL. */
    struct fc_worker *(*new_worker)(struct fc_core *core);
    void (*free_worker)(struct fc_worker *worker);

    void (*start_executor)(struct fc_worker *worker);
    void (*close_executor)(struct fc_worker *worker);
    void (*dismiss_supervisor)(struct fc_worker *worker);
    void (*close_supervisor)(struct fc_worker *worker);
    void (*note_state)(struct fc_worker *worker); /* before its tasks are moved */

    /* For a task that is a command. The second sends SIGTERM, and never SIGKILL. */
    void (*signal_task)(struct fc_worker *worker, uint64_t task, int signal);
    void (*expire_task)(struct fc_worker *worker, uint64_t task);

    /* Asks for this many more workers. It calls fc_core_add_workers or fc_core_add_allocation. */
    bool (*request_workers)(struct fc_core *core, unsigned count, farcall_error **error);
    void (*give_back)(struct fc_core *core, struct fc_allocation *allocation);

    /* For a pool that grows by allocations: asks for one of so many workers, which between them
     * hold a task of these needs. It is from the same part of the cluster as `like`, or as the
     * usual ones if that is NULL. Failing fails such tasks, and not the pool. */
    bool (*request_for_needs)(struct fc_core *core, const struct fc_needs *needs, unsigned workers,
                              const struct fc_allocation *like, farcall_error **error);

    /* Has the slot's parent start it. It then joins as any worker does. */
    void (*start_slot)(struct fc_worker *slot);

    /* These add what the provider knows to a message. The second may sharpen the status. */
    void (*explain_silence)(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text);
    void (*explain_failure)(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text, farcall_status *status);

    /* Enough workers are there. Returns true to put work off until fc_core_open is called. */
    bool (*review_workers)(struct fc_core *core);

    void (*notice)(struct fc_core *core, farcall_level level, const char *text);
};

/* See opening.c. */
struct fc_opening {
    bool has_started, any_joined, any_ready, is_reviewing, is_open;
    double seconds_since_join, seconds_since_ready;
    size_t departures; /* whose consequences have been drawn */
};

/* See elastic.c. */
struct fc_elastic {
    double seconds_to_wait; /* before the next submission; a provider may raise it */
    double seconds_of_backlog, seconds_kept_idle;
    unsigned replaced_workers; /* whose successors must not be given back as idle */
    unsigned failures;         /* of allocations, in a row */
    size_t shaped_demand;      /* the workers that waiting shaped tasks would fill */
    farcall_error *last_failure;
};

/* See packing.h. */
struct fc_packing {
    struct fc_list inventories;
    struct fc_list starting, running; /* placements */
    bool is_active;                   /* some worker may be lent */
    uint64_t last_placement;
    size_t worker_changes; /* that had happened by the last dispatch */

    /* Of the scheduler's `reserved_for`. */
    bool has_reservation;
    double reserved_since, renewal_time;
    uint64_t last_old_placement; /* that was made before it */
    bool may_lend;        /* some task that is older than the reservation still stands in its way */
    double expected_time; /* at which the last of those will end */
};

struct fc_core {
    const struct fc_actions *actions;
    struct fc_policy policy;
    struct fc_scheduler scheduler;
    double now; /* as of the last event that gave it */

    struct fc_worker **workers; /* by id */
    size_t worker_count, reported, gone;
    struct fc_list departed, allocations;

    struct fc_worker **slots; /* by number */
    size_t slot_count, slot_capacity;
    struct fc_packing packing;

    struct fc_list held; /* jobs that wait for workers to be there */
    bool held_may_move;
    uint64_t last_job_number;

    struct fc_opening opening;
    struct fc_elastic elastic;
    double inherited_lease_seconds;
    double seconds_closing;
    bool has_told_of_leases, has_told_of_time_limits, has_told_of_closing;
    bool wants_renewal;     /* see fc_policy; the provider then ends this coordinator */
    bool needs_deadlines;   /* of its allocations, even if it cannot replace them */
    bool wants_news;        /* of its allocations, soon; the provider clears this */
    farcall_error *failure; /* anyone may set it; the caller then ends the pool, as below */
};

static inline bool fc_core_is_elastic(const struct fc_core *core) {
    return core->policy.growth == FC_BY_ALLOCATION;
}

/* The pool: core.c and notices.c */

void fc_core_init(struct fc_core *core, const struct fc_policy *policy,
                  const struct fc_actions *actions);

/* Asks for the workers that the pool lacks. */
bool fc_core_start(struct fc_core *core, farcall_error **error);
void fc_core_open(struct fc_core *core);
void fc_core_advance(struct fc_core *core, double now);
void fc_core_tick(struct fc_core *core, double now); /* once every tick_seconds */

/* A pool of a fixed size can only be asked for the workers that are staying. */
unsigned fc_core_count_staying(const struct fc_core *core);
bool fc_core_scale(struct fc_core *core, unsigned workers, farcall_error **error);

/* Actions may call this. */
void fc_core_notice(struct fc_core *core, farcall_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* closing.c. From the first call on, commands are stopped and no task is sent. Returns true for as
 * long as the pool should go on running for their sake. */
bool fc_core_wind_down(struct fc_core *core);

/* After a failure: ends every job with it, and then every worker. With `leaves_workers` they are
 * not told, so that they wait for the next coordinator. */
void fc_core_end_jobs(struct fc_core *core);
void fc_core_shut_down(struct fc_core *core, bool leaves_workers);
void fc_core_release(struct fc_core *core);

/* Jobs: core.c */

/* The job has its first part set, and is otherwise all zero. It ends exactly once, through the
 * action `settle`. The scheduler's calls that end, cancel or stop it hold from now on. */
void fc_core_submit(struct fc_core *core, struct fc_job *job);

/* reasons.c: adds what a job is waiting for, such as "2 GPUs and 1 core". It adds nothing for one
 * that runs, or that is plain. */
void fc_core_explain_wait(const struct fc_core *core, const struct fc_job *job,
                          struct fc_buffer *text);

/* Workers: workers.c and leases.c */

bool fc_core_add_workers(struct fc_core *core, unsigned count);

/* For going through the workers and then the slots. */
static inline size_t fc_core_count_with_slots(const struct fc_core *core) {
    return core->worker_count + core->slot_count;
}

static inline struct fc_worker *fc_core_worker_or_slot(const struct fc_core *core, size_t index) {
    return index < core->worker_count ? core->workers[index]
                                      : core->slots[index - core->worker_count];
}

/* Whether a supervisor that has connected may stay. If so, its earlier connections have been
 * closed, and fc_core_supervisor_joined must follow. `is_same` says that it has joined before. */
bool fc_core_admit_supervisor(struct fc_core *core, struct fc_worker *worker, bool is_same);
void fc_core_supervisor_joined(struct fc_core *core, struct fc_worker *worker);
void fc_core_supervisor_heard(struct fc_worker *worker);

/* It was told to end, and will leave once its command has stopped. */
void fc_core_supervisor_ending(struct fc_core *core, struct fc_worker *worker);

/* Its connection is over. With `has_left`, it is certain that its tasks are dead. */
void fc_core_supervisor_lost(struct fc_core *core, struct fc_worker *worker, bool has_left,
                             const char *why);

/* A slot's connection has closed in good order. Its processes may all have been killed at once, so
 * its task is given a moment to die. */
void fc_core_slot_closed(struct fc_core *core, struct fc_worker *slot);

static inline bool fc_worker_awaits_executor(const struct fc_worker *worker) {
    return worker->state == FC_STARTING && !worker->cause;
}

/* For a worker that awaits one, and whose facts are up to date. */
void fc_core_executor_ready(struct fc_core *core, struct fc_worker *worker, uint64_t width,
                            double now);

/* An executor's end shows twice: its connection closes, and its supervisor gives the cause. */
void fc_core_executor_closed(struct fc_core *core, struct fc_worker *worker);
void fc_core_executor_died(struct fc_core *core, struct fc_worker *worker, uint64_t task,
                           farcall_status status, const char *cause);

/* As fc_scheduler_task_ended. */
void fc_core_task_ended(struct fc_core *core, struct fc_worker *worker, struct fc_task *task,
                        double seconds, const farcall_error *failure, double now);

/* Takes the worker out for good. */
void fc_core_retire_worker(struct fc_core *core, struct fc_worker *worker, farcall_status status,
                           const char *cause);

/* Says a cause of a worker: "worker 3 on gpu1: CAUSE". */
void fc_worker_blame(const struct fc_worker *worker, farcall_error **error, farcall_status status,
                     const char *cause);

/* Allocations: allocations.c */

/* For the workers from `first_worker` on, which have been added. */
void fc_core_add_allocation(struct fc_core *core, struct fc_allocation *allocation,
                            unsigned first_worker);

/* Its workers ran for an earlier coordinator, with leases of this length. */
void fc_core_inherit_leases(struct fc_core *core, const struct fc_allocation *allocation,
                            double seconds);

/* Retires its workers with this cause, and says nothing. */
void fc_core_end_allocation(struct fc_core *core, struct fc_allocation *allocation,
                            farcall_status status, const char *cause);

/* Ends one that the pool did not mean to end. */
void fc_core_fail_allocation(struct fc_core *core, struct fc_allocation *allocation,
                             farcall_status status, const char *what);

static inline struct fc_worker *
fc_worker_in(const struct fc_core *core, const struct fc_allocation *allocation, unsigned place) {
    return core->workers[allocation->first_worker + place];
}

#endif

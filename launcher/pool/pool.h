/* The inside of a pool: one thread that runs a libuv loop and owns nearly everything.
 *
 * Other threads touch only the part marked as shared, under the lock, and wake the loop. Once a
 * turn the loop takes what they left, dispatches, writes, and publishes what has finished. */
#ifndef FC_POOL_H
#define FC_POOL_H

#include "launcher/jobs/job.h"
#include "launcher/net/net.h"
#include "launcher/pool/allocation.h"
#include "launcher/pool/health.h"
#include "launcher/pool/meter.h"
#include "launcher/pool/presence.h"
#include "launcher/pool/recording.h"
#include "launcher/pool/spin.h"
#include "launcher/pool/trace.h"
#include "launcher/providers/request.h"
#include "launcher/store/store.h"
#include "proto/ticket.h"

#include <pthread.h>

enum fc_worker_state {
    FC_EXPECTED, /* launched, but not heard from */
    FC_STARTING, /* its supervisor is starting an executor */
    FC_WORKING,
    FC_STOPPING, /* of its executor's end, only the connection or only the supervisor has told */
    FC_ABSENT,   /* its supervisor is out of reach, and may yet reconnect */
    FC_GONE
};

#define FC_USUAL_SHARES 2

struct fc_worker {
    struct fc_seat seat;
    farcall_pool *pool;
    struct fc_allocation *allocation; /* NULL away from Slurm */
    enum fc_worker_state state;
    bool has_reported; /* it has been working, or is gone */
    bool is_leaving;   /* the pool is being made smaller */
    struct fc_connection *supervisor, *executor;
    farcall_value *place, *device;                /* as it described them; NULL until then */
    struct fc_store assets;                       /* those that its executor holds */
    farcall_value *usual_shares[FC_USUAL_SHARES]; /* see roster.c */
    char *why_cpu;                                /* set when it has fallen back from a GPU */

    /* Counted in ticks, not read from the clock, so that a coordinator that was suspended blames
     * nobody for its own absence. */
    double silent_seconds, seconds_in_state;

    struct fc_meter meter;
    struct fc_health health;
    struct fc_presence presence;
    unsigned failed_restarts; /* in a row */
    uint64_t blamed_task;
    farcall_error *cause; /* of its executor's end, or of its own */
};

struct fc_launch {
    struct fc_list link;
    farcall_pool *pool;
    struct fc_child *janitor;
    unsigned first_worker, workers;
    struct fc_buffer last_output, unshown; /* of the launcher */
};

/* That one future must finish before another goes on. */
struct fc_dependency {
    farcall_future *needed, *waiter;
    struct fc_list in_needed; /* until `needed` has settled */
};

enum fc_stage {
    FC_SUBMITTED,
    FC_BLOCKED, /* by other futures */
    FC_HELD,    /* until workers are there */
    FC_SCHEDULED,
    FC_SAVING, /* it has ended, and its journal is being written */
    FC_SETTLED
};

/* Where a job runs, besides on one worker. */
enum {
    FC_ANY_WORKER = -1,
    FC_ALL_WORKERS = -2
};

struct farcall_future {
    atomic_uint references;
    farcall_pool *pool;
    farcall_job *job;
    int64_t worker;
    struct fc_list link; /* in the one of the pool's lists that says where it is */
    void *_Atomic context;

    /* The pool's thread's, and anyone's to read once finished. */
    enum fc_stage stage;
    uint64_t number; /* among the pool's jobs that have tasks, from 1 */
    struct fc_dependency *needs;
    size_t need_count, needs_unsettled;
    struct fc_list dependents;
    struct fc_job scheduled;
    struct fc_run run;
    struct fc_recording *recording; /* NULL without a journal */
    farcall_error *error;
    struct fc_client *client; /* for whom a serving pool runs it, until it has settled */
    size_t slot;              /* by which client and server know it */
    unsigned failures;        /* of its tries through an uplink */

    /* Shared. */
    struct fc_list in_cancelled;
    bool abandoned;
    atomic_bool finished;   /* set under the lock, and never cleared */
    atomic_bool can_report; /* then the run's state changes only under the lock */
    _Atomic uint64_t units_done;
    _Atomic double started;
    double earlier_seconds;
    farcall_finish_callback *callback;
    void *callback_context;
};

struct farcall_pool {
    atomic_uint references; /* the caller's, and one for each future */
    pthread_t thread;
    int wake_file;
    uv_poll_t wake;

    /* Shared. */
    pthread_mutex_t lock;
    pthread_cond_t progressed;
    struct fc_list submitted, cancelled, finished;
    size_t unfinished;
    struct fc_spin spin;
    int descriptor; /* -1 until it is asked for */
    bool close_asked, handover_asked, wake_sent;

    struct fc_request request;
    uv_loop_t loop;
    uv_prepare_t turn;
    uv_timer_t scheduler_timer, ticker;
    double scheduler_due, tick_seconds, heartbeat_timeout, start_timeout;
    struct fc_scheduler scheduler;
    struct fc_list moving, blocked, held, scheduled, settled; /* futures */
    struct fc_list watching; /* futures that wait for something to happen to the pool */
    bool held_may_move;
    uint64_t last_job_number;
    double opened;

    struct fc_ticket ticket;
    struct fc_list launches, allocations;
    struct fc_watch watch;
    struct fc_batch batch;
    struct fc_trace trace;
    struct fc_recorder recorder;
    struct fc_worker **workers;
    size_t worker_count, reported, gone;
    struct fc_child *query;       /* what start-up is asking Slurm */
    struct fc_code_order *orders; /* from workers with no compiler; the first is being served */
    struct fc_child *compiler;
    struct fc_startup {
        double seconds, seconds_since_join, seconds_since_ready;
        bool is_put_off; /* until a job needs workers */
        bool any_joined, any_ready, asked_about_node;
        char last_report[320];
    } startup;
    bool open_for_work, closing;
    farcall_error *failure; /* once set, every job fails with it */

    struct fc_server *server; /* if other processes may attach to it */
    struct fc_uplink *uplink; /* if it is attached to such a pool, and has no workers itself */
    const struct fc_worker *speaker; /* whose prints are being passed on */

    struct fc_net net;
};

/* pool.c */
farcall_pool *fc_pool_new(farcall_error **error);

/* Takes over the pool, whose request has its options. Frees it if `begin` is NULL or fails. */
farcall_pool *fc_pool_start(farcall_pool *pool, bool (*begin)(farcall_pool *, farcall_error **),
                            farcall_error **error);
void fc_pool_notice(farcall_pool *pool, farcall_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void fc_pool_fail(farcall_pool *pool, const farcall_error *cause);
void fc_pool_release(farcall_pool *pool);

/* wake.c */
int fc_wake_init(farcall_pool *pool);  /* gives a status of libuv's */
void fc_pool_wake(farcall_pool *pool); /* from any thread */

/* After leaving a request. In that order, or the thread would wake only to wait for the lock. */
void fc_pool_unlock_and_wake(farcall_pool *pool);

/* startup.c */
bool fc_startup_begin(farcall_pool *pool, farcall_error **error);
void fc_startup_need_workers(farcall_pool *pool);
void fc_startup_tick(farcall_pool *pool);
void fc_startup_report_wait(farcall_pool *pool, const char *text); /* unless it was the last */
void fc_startup_worker_joined(struct fc_worker *worker);
void fc_startup_worker_ready(struct fc_worker *worker);
void fc_startup_worker_gone(struct fc_worker *worker, bool had_reported);

/* launch.c */
bool fc_launch_workers(farcall_pool *pool, unsigned count, farcall_error **error);
void fc_launches_show_output(farcall_pool *pool);
void fc_launches_retire_ended_tasks(farcall_pool *pool);
void fc_launches_stop(farcall_pool *pool);

/* Gives the text's whole lines to the user, and removes them from it. */
void fc_pool_pass_on_lines(farcall_pool *pool, struct fc_buffer *text);

/* workers.c */
extern const struct fc_net_handlers fc_worker_handlers;
bool fc_workers_expect(farcall_pool *pool, unsigned count);
void fc_workers_tick(farcall_pool *pool);
void fc_workers_free(farcall_pool *pool);
void fc_worker_send(struct fc_connection *connection, const struct fc_message *message);

/* Hears no more of its executor, and puts the worker in this state. */
void fc_worker_drop_executor(struct fc_worker *worker, enum fc_worker_state state);

/* Takes the worker out for good. The cause is said of it: "worker 3 on gpu1: CAUSE". */
void fc_worker_retire(struct fc_worker *worker, farcall_status status, const char *cause);

/* orders.c */
bool fc_orders_take(struct fc_connection *connection, const struct fc_message *message);
void fc_orders_forget(struct fc_connection *connection);

/* assets.c */
void fc_worker_provide(struct fc_worker *worker, farcall_value *asset);

/* roster.c */
const char *fc_worker_host(const struct fc_worker *worker);
bool fc_worker_has_gpu(const struct fc_worker *worker);
void fc_worker_blame(const struct fc_worker *worker, farcall_error **error, farcall_status status,
                     const char *cause);
farcall_value *fc_roster_devices(const farcall_pool *pool, const struct fc_party *party);
farcall_value *fc_roster_shares(const farcall_pool *pool, const struct fc_job *job);
void fc_roster_forget_shares(struct fc_worker *worker); /* when its device changes */

/* runs.c */
extern const struct fc_actions fc_run_actions;
void fc_runs_take_requests(farcall_pool *pool);
void fc_runs_end_all(farcall_pool *pool, const farcall_error *cause);
void fc_runs_take_answer(struct fc_worker *worker, const struct fc_message *answer);

void fc_run_settle(farcall_future *future, const farcall_error *cause);
void fc_run_end(farcall_future *future, const farcall_error *cause); /* at any stage */
void fc_run_cancel(farcall_future *future);
bool fc_run_absorb(farcall_future *future, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error);

/* Runs a job for all workers on those that `devices` lists, as farcall_job_devices does. */
void fc_run_spread(farcall_future *future, const farcall_value *devices);

/* control.c */
void fc_control_advance(farcall_future *future);
void fc_control_count_workers(const farcall_pool *pool, farcall_value *map);

/* scale.c */
bool fc_pool_scale(farcall_pool *pool, uint64_t asked, farcall_error **error);
void fc_scale_tick(farcall_pool *pool);

/* dependencies.c */
bool fc_needs_init(farcall_future *waiter, size_t count);
void fc_needs_add(farcall_future *waiter, farcall_future *needed);
void fc_needs_link(farcall_future *waiter);
void fc_needs_release(farcall_future *waiter);

/* The first that has settled with an error, or NULL. */
const farcall_future *fc_needs_first_failed(const farcall_future *waiter);

/* After `needed` has settled: moves on those that were blocked by it alone, or are now skipped. */
void fc_dependents_wake(farcall_future *needed);

/* A job for all workers needs one run on each, and then gathers their results. */
bool fc_needs_run_on_all(farcall_future *waiter, const farcall_value *workers);
farcall_value *fc_needs_gather(const farcall_future *waiter);

/* submit.c */

/* With one reference, the pool's. */
farcall_future *fc_future_new(farcall_pool *pool, const farcall_job *job, int64_t worker);

/* future.c */
void fc_futures_publish(farcall_pool *pool);
void fc_future_release(farcall_future *future);

static inline bool fc_pool_is_batch(const farcall_pool *pool) {
    return pool->request.launcher == &fc_sbatch_launcher;
}

static inline farcall_future *fc_future_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, farcall_future, link);
}

#endif

/* A pool, as its program sees it: futures over a backend (coordinator/backend.h).
 *
 * Each pool has one thread, which runs a libuv loop and owns nearly everything. Other threads touch
 * only the parts marked as shared, under the lock, and wake the loop. Once a turn the loop takes
 * what they left, moves each future on, flushes the backend, and publishes what has finished. */
#ifndef FC_CLIENT_POOL_H
#define FC_CLIENT_POOL_H

#include "launcher/client/recording.h"
#include "launcher/client/spin.h"
#include "launcher/coordinator/backend.h"
#include "launcher/core/dependencies.h"
#include "launcher/jobs/job.h"
#include "launcher/state/record.h"
#include "proto/support/clock.h"

#include <math.h>
#include <pthread.h>

enum fc_stage {
    FC_SUBMITTED,
    FC_BLOCKED, /* by other futures, or between two passes */
    FC_WITH_BACKEND,
    FC_SAVING, /* it has ended, and its journal is being written */
    FC_SETTLED
};

#define FC_TASK_CANCELLED_TEXT "the task was cancelled"

/* How a future has been asked to end. Each overrules those before it. */
enum fc_ending {
    FC_END_BY_STOP,   /* with the result so far */
    FC_END_BY_CANCEL, /* once its command, if one is running, has stopped */
    FC_END_AT_ONCE
};

/* Where a job runs, besides on one worker. */
enum {
    FC_ANY_WORKER = -1,
    FC_ALL_WORKERS = -2
};

struct farcall_future {
    /* The pool's thread's, and anyone's to read once finished. */
    struct fc_submission submission;
    enum fc_stage stage;
    bool was_cancelled;
    struct fc_run run;
    struct fc_recording *recording; /* NULL without a journal */
    farcall_error *error;
    struct fc_node node;
    uint64_t result_time; /* when its journal got the result, in nanoseconds since 1970; or 0 */
    size_t unread_bytes;  /* of a streamed job's result */
    struct {
        uint64_t retries;      /* in passes that have ended, and in its journal */
        farcall_value *shares; /* of the workers, in those passes */
        double timed_seconds;  /* of those passes */
    } earlier;

    atomic_uint references;
    farcall_pool *pool;
    farcall_job *job;
    struct fc_list link; /* in the one of the pool's lists that says where it is */
    void *_Atomic context;

    /* Shared. */
    struct fc_list in_cancelled; /* while a cancel or a stop waits for the pool's thread */
    enum fc_ending ending;
    atomic_bool is_asked_to_stop;
    bool abandoned;
    atomic_bool finished;        /* set under the lock, and never cleared */
    atomic_bool can_report;      /* then the run's state changes only under the lock */
    atomic_bool follows_others;  /* and is waiting for them, for a listing to show */
    unsigned pass;               /* from 0 */
    _Atomic uint64_t units_done; /* in this pass */
    _Atomic uint64_t units_run;  /* with those that workers hold, when one last held any */
    _Atomic double started;
    farcall_finish_callback *callback;
    void *callback_context;
};

struct farcall_pool {
    atomic_uint references; /* the caller's, and one for each future */
    pthread_t thread;
    int wake_file;
    unsigned fork_depth; /* of the process that opened it */

    /* Shared. */
    pthread_mutex_t lock;
    pthread_cond_t progressed;
    struct fc_list submitted, cancelled, finished;
    size_t unfinished, unfinished_streamed;
    _Atomic size_t unread_bytes;    /* of its futures; see backlog.c */
    const void *only_stream;        /* of all its streamed jobs; NULL if they are of several */
    farcall_output *_Atomic output; /* the reader of its commands' output, or NULL */
    _Atomic size_t unread_output;   /* in bytes */
    struct fc_spin spin;
    int descriptor; /* -1 until it is asked for */
    bool close_asked, handover_asked, wake_sent;

    /* The thread's. */
    farcall_options *options; /* which never change */
    struct fc_backend *backend;
    uv_loop_t loop;
    uv_poll_t wake;
    uv_prepare_t turn;
    struct fc_list moving, with_backend, settled; /* futures */
    bool has_other_jobs;                          /* as of this turn */
    struct fc_recorder recorder;
};

/* pool.c. It takes over the backend, which may be NULL after a failure. */
farcall_pool *fc_pool_start(struct fc_backend *backend, bool is_attached, farcall_error **error);

/* remote.c. It takes over the line, and takes NULL for no options. */
struct fc_backend *fc_remote_new(const struct fc_record *record, struct fc_line *line,
                                 const farcall_options *options, farcall_error **error);

/* fork.c. Every public call on a pool or future looks whether that is its parent process's. */
extern unsigned fc_fork_depth; /* it changes only in a new child, which has one thread */
void fc_pool_claim(farcall_pool *pool);
bool fc_fail_inherited(farcall_error **error);
bool fc_future_is_inherited(farcall_future *future); /* and then it has finished, or fails now */

static inline bool fc_pool_is_inherited(const farcall_pool *pool) {
    return pool->fork_depth != fc_fork_depth;
}

/* Adds the ranges in an n by 2 array. False if it is none, or they overlap. */
static inline bool fc_read_ranges(struct fc_ranges *ranges, const farcall_value *array) {
    return farcall_value_type(array) == FARCALL_ARRAY &&
           farcall_value_dtype(array) == FARCALL_U64 &&
           fc_ranges_add_all(ranges, farcall_value_data(array), farcall_value_length(array) / 2);
}

/* For the time-out of a public call. */
static inline double fc_deadline_after(double timeout) {
    return timeout >= 0 && timeout < 1e9 ? fc_now() + timeout : INFINITY;
}

/* Whether it says that the workers could not be had or were lost, as exit code 3 does. */
static inline bool fc_is_lack_of_workers(farcall_status status) {
    return farcall_status_exit_code(status) == 3;
}

/* wake.c */
int fc_wake_init(farcall_pool *pool);  /* gives a status of libuv's */
void fc_pool_wake(farcall_pool *pool); /* from any thread */

/* After leaving a request. In that order, or the thread would wake only to wait for the lock. */
void fc_pool_unlock_and_wake(farcall_pool *pool);

/* backlog.c */
void fc_backlog_note_job(farcall_pool *pool, const farcall_job *job); /* under the lock */
void fc_backlog_add(farcall_future *future);                          /* once its job has ended */
bool fc_backlog_review(farcall_pool *pool);                           /* whether it is full */
void fc_backlog_take(farcall_future *future);    /* from any thread, once it has finished */
void fc_backlog_take_output(farcall_pool *pool); /* likewise, with all that a reader had */

/* output.c */
bool fc_output_check_reader(const farcall_future *future, farcall_error **error);
void fc_output_give_to_reader(farcall_future *future, uint64_t stream, uint64_t offset,
                              const farcall_value *body); /* a piece, as proto/command.h has it */

/* passes.c */
void fc_passes_add(farcall_future *future, struct fc_outcome outcome); /* of one that has ended */

/* False if the job has had all its passes, or now has an error. */
bool fc_passes_ask_for_next(farcall_future *future);
void fc_passes_prepare(farcall_future *future); /* the submission of any pass but the first */
void fc_passes_forget(farcall_future *future);

/* runs.c */

/* Around a change to the run's state. Other threads read that only once it can report, and most
 * small jobs never do. */
static inline bool fc_run_lock(farcall_future *future) {
    bool is_watched = future->can_report;
    if (is_watched)
        pthread_mutex_lock(&future->pool->lock);
    return is_watched;
}

static inline void fc_run_unlock(farcall_future *future, bool is_watched) {
    if (is_watched)
        pthread_mutex_unlock(&future->pool->lock);
}

/* Takes what other threads have left. True if the pool is to close. */
bool fc_runs_take_requests(farcall_pool *pool);
void fc_runs_advance(farcall_pool *pool);
void fc_run_settle(farcall_future *future, const farcall_error *cause);
void fc_run_end(farcall_future *future, const farcall_error *cause); /* at any stage, at once */

/* future.c */

/* With one reference, the pool's. */
farcall_future *fc_future_new(farcall_pool *pool, const farcall_job *job, int64_t worker);
void fc_future_release(farcall_future *future);
void fc_pool_release(farcall_pool *pool);
void fc_futures_publish(farcall_pool *pool);

/* Under the pool's lock. If it returns true, the caller must wake the pool's thread. */
bool fc_future_ask_to_end(farcall_future *future, enum fc_ending ending);

/* A waiter holds a reference to each future that it needs, until it drops them. */
void fc_future_add_need(farcall_future *waiter, farcall_future *needed);
void fc_future_drop_needs(farcall_future *waiter);

static inline farcall_future *fc_future_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, farcall_future, link);
}

static inline farcall_future *fc_future_of(const struct fc_node *node) {
    return FC_CONTAINER_OF(node, farcall_future, node);
}

static inline bool fc_future_is_for_all(const farcall_future *future) {
    return future->node.awaits_all;
}

#endif

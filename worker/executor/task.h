/* What kinds of task and types of asset are to the executor. Each is a handler that one file
 * defines, and a line in a table: proto/message.h has the kinds, and handlers.c the types. Handlers
 * run one at a time, on the executor's own thread. */
#ifndef FC_WORKER_TASK_H
#define FC_WORKER_TASK_H

#include "proto/asset.h"
#include "worker/executor/hardware.h"
#include "worker/executor/replies.h"

struct fc_work {
    struct fc_hardware *hardware;
    struct fc_replies *replies;
    const struct fc_task_grant *grant; /* NULL unless the task has needs or ranks */
    uint64_t number;
    uint64_t attempt;          /* from 1 */
    const farcall_value *spec; /* as it came from the wire */
    uint64_t first, count;     /* the units of the job that this task covers */
    double started;            /* a task moves this on to leave one-time set-up out of its timing */
    bool may_stop; /* early, if it proves long. It then lowers `count` to what it has done */
    farcall_value *output; /* a task that fails may leave one, which the executor takes over */
    bool could_not_start;  /* it has failed before any of the user's code ran */

    /* For a handler that looks ahead: short tasks of its kind that are next, unless they are taken
     * back. */
    const struct fc_message *following;
    unsigned following_count;

    /* For a job whose results are large, and else NULL. `*held` is what the handler kept of the
     * job's earlier tasks, or NULL. It adds this task's units to that, of which there may be none.
     * With `may_hold` it keeps the sum there and returns nil. Without, it returns the result of
     * them all, and frees and clears `*held`. After a failure the executor drops what is there. */
    void **held;
    bool may_hold;
};

struct fc_task_handler {
    /* Returns the result, or NULL with an error whose status decides what follows. FARCALL_NO_GPU
     * and FARCALL_GPU_BROKEN take the worker out, FARCALL_GPU_FAULT and FARCALL_CRASHED replace the
     * executor, and FARCALL_CANCELLED does so without blaming the task. Any other fails the task,
     * and only then is its output sent. No error at all means that memory ran out. */
    farcall_value *(*run)(struct fc_work *work, farcall_error **error);

    /* These three are for a kind whose successive tasks, over the same units, can run as a batch.
     * The limit is from 1 to FC_MAX_POINTS. `run_batch` gives a result for each spec or for none,
     * and after a failure each task runs alone. */
    unsigned (*batch_limit)(const struct fc_hardware *hardware, const farcall_value *spec);
    bool (*can_batch)(const farcall_value *first_spec, const farcall_value *spec);
    bool (*run_batch)(struct fc_work *work, const farcall_value *const *specs, unsigned count,
                      farcall_value **results, farcall_error **error);

    bool looks_ahead; /* its work is to have `following` */

    /* For a kind that holds results: frees one that is no longer wanted. */
    void (*drop_held)(void *held);

    /* Optional: called when a task of another kind is next. */
    void (*give_way)(struct fc_hardware *hardware);

    /* Optional: frees what tasks have left behind. It gets a moment when the pool closes. */
    void (*finish)(void);
};

/* All that the executor knows of a type of asset. Each has a line in handlers.c. Both functions run
 * between tasks, where no task could take the blame, so neither may run a user's code. */
struct fc_asset_handler {
    /* Makes what tasks will find. NULL if the asset is malformed or memory runs out. */
    void *(*receive)(const farcall_value *asset);
    void (*forget)(void *held);
};

/* assets.c: what the executor holds, by type and hash. The coordinator's store decides what that
 * is, so nothing here evicts. An asset that is held already stays as it is. False if the handler
 * fails. */
bool fc_held_asset_add(const struct fc_asset_handler *handler, struct fc_hash_key key,
                       const farcall_value *asset);
void fc_held_asset_remove(struct fc_hash_key key);

/* What the handler made, which lives at least until the task ends; or NULL. */
void *fc_held_asset_find(struct fc_hash_key key);

/* handlers.c. An unknown kind has a handler that fails its tasks, and an unknown type has NULL. */
const struct fc_task_handler *fc_task_handler_of(uint64_t kind);
const struct fc_asset_handler *fc_asset_handler_of(uint64_t type);
void fc_task_handlers_finish(void);

#endif

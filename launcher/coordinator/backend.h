/* A backend runs the jobs of a pool (client/pool.h). It is either a coordinator in this process
 * (coordinator.h), or a connection to the coordinator of a named pool (client/remote.c). The same
 * calls serve both, and a coordinator takes the jobs of attached processes through them too.
 *
 * Only the pool's thread uses a backend, once that has started. */
#ifndef FC_COORDINATOR_BACKEND_H
#define FC_COORDINATOR_BACKEND_H

#include "launcher/coordinator/trace.h"
#include "launcher/net/net.h"
#include "launcher/providers/provider.h"

struct fc_submission;

struct fc_outcome {
    const farcall_error *cause; /* NULL for success */

    /* The callee's, or NULL. It is what the job's one task gave, even in failing, or the answer to
     * its question. For a job that is split it lists the workers' shares. */
    farcall_value *output;
    double seconds;
    uint64_t retries;
};

struct fc_submission_calls {
    /* Takes the result of some units of a job that is split: those of one task, or all that a
     * worker has held. Failing fails the task. It may extend the job. */
    bool (*take_result)(struct fc_submission *submission, const struct fc_ranges *units,
                        const farcall_value *result, farcall_error **error);

    /* A result has stayed on its worker. So many units are now done or held. */
    void (*note_held)(struct fc_submission *submission, uint64_t units);

    /* Takes a piece of a command's output, as proto/command.h describes it. */
    void (*take_output)(struct fc_submission *submission, uint64_t stream, uint64_t offset,
                        const farcall_value *bytes);

    /* Called exactly once, after which the backend forgets it. It must not call the backend. */
    void (*end)(struct fc_submission *submission, struct fc_outcome outcome);
};

/* One job, as a backend knows it. Its owner keeps all that it points to alive until its end. */
struct fc_submission {
    struct fc_job job;
    const struct fc_submission_calls *calls;
    uint32_t task, question; /* one of them is 0 */
    uint64_t first_unit;     /* added to the scheduler's; of a command, its earlier attempts */
    farcall_value *spec, *assets;
    const char *title;
    double earlier_seconds; /* that a journal has of it */

    /* The backend's. */
    farcall_value *output;
    size_t slot; /* by which an attached process and its pool know it */
};

struct fc_backend;

struct fc_backend_calls {
    /* Whether or not this succeeds, `close` follows. */
    bool (*begin)(struct fc_backend *backend, uv_loop_t *loop, farcall_error **error);

    /* Each of these may end the job before it returns. `extend`, `stop` and `cancel` are the
     * scheduler's, so the last may wait for a command. `end` always ends it at once. */
    void (*submit)(struct fc_backend *backend, struct fc_submission *submission);
    void (*extend)(struct fc_backend *backend, struct fc_submission *submission, uint64_t units);
    void (*stop)(struct fc_backend *backend, struct fc_submission *submission);
    void (*cancel)(struct fc_backend *backend, struct fc_submission *submission);
    void (*end)(struct fc_backend *backend, struct fc_submission *submission,
                const farcall_error *cause);

    /* Just before the loop sleeps: acts on all that has happened, and writes. */
    void (*flush)(struct fc_backend *backend);

    /* Optional. Called each turn before `close`, which waits for as long as it returns true. */
    bool (*wind_down)(struct fc_backend *backend);

    /* Ends all jobs, and closes all that would keep the loop running. */
    void (*close)(struct fc_backend *backend, bool hands_over);
    void (*free)(struct fc_backend *backend); /* after the loop has ended, or if it never began */
};

struct fc_backend {
    const struct fc_backend_calls *calls;
    const farcall_options *options;
    const farcall_error *failure; /* once set, every job fails with it */
    bool is_closing;              /* so that it says no more */
    bool has_tasks_ahead;         /* that wait on a worker behind another */

    /* Set by its pool. */
    struct fc_handover handover;
    bool may_need_no_workers; /* as its journal may have every result */
    bool is_full;             /* of results that nobody has taken, so no more are to be read */
    struct fc_list blocked;   /* submissions that wait for other jobs, to show in the status */

    struct fc_trace trace;
    struct fc_net net;
};

/* Tells the user, unless the pool is closing. */
void fc_backend_notice(const struct fc_backend *backend, farcall_level level, const char *format,
                       ...) __attribute__((format(printf, 3, 4)));

static inline struct fc_submission *fc_submission_of(const struct fc_job *job) {
    return FC_CONTAINER_OF(job, struct fc_submission, job);
}

static inline struct fc_submission *fc_submission_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_submission, job.in_pool);
}

/* All of a submission that is neither its spec nor its assets, as an attached process sends it. The
 * ranges that are done already follow. It has no padding, and a change to it takes a new
 * FC_ATTACH_REVISION. */
struct fc_job_header {
    struct fc_plan plan;
    int64_t worker;
    uint64_t first_unit;
    double earlier_seconds;
    uint32_t task, question;
    char title[56];
};

/* How many lists of assets a named pool keeps for an attached process, and how many of its jobs at
 * once. */
#define FC_ASSET_SLOTS 16
#define FC_MOST_SLOTS (1 << 16)

enum fc_wanted_device {
    FC_ANY_DEVICE,
    FC_GPUS_ONLY,
    FC_CPUS_ONLY
};

/* With the option "pool", other processes may attach to it. Nothing is launched yet. */
struct fc_backend *fc_coordinator_new(const farcall_options *options, farcall_error **error);

#endif

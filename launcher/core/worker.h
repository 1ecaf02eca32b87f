/* A worker, as the core knows it. Its life is
 *
 *     EXPECTED --joins--> STARTING --is ready--> WORKING --> STOPPING --> STARTING again
 *
 * and from any of those to GONE, or to ABSENT until its supervisor joins again. Others may read all
 * of it, but change only its `facts` and `is_held`.
 *
 * A slot is a worker that another, its parent, has started for the ranks of shaped tasks
 * (placement.h). It has the same life, but never comes back once it is out of reach, and it ends
 * with its parent. It bears its parent's id, and is no part of the pool's size. */
#ifndef FC_CORE_WORKER_H
#define FC_CORE_WORKER_H

#include "launcher/core/resources.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/sample_range.h"
#include "proto/support/list.h"

#include <stdint.h>

enum fc_worker_state {
    FC_EXPECTED, /* launched, but not heard from */
    FC_STARTING, /* its supervisor is starting an executor */
    FC_WORKING,
    FC_STOPPING, /* of its executor's end, only the connection or only the supervisor has told */
    FC_ABSENT,   /* its supervisor is out of reach, and may yet reconnect */
    FC_GONE
};

/* What it has said of itself. The texts belong to the caller, and are NULL until then. */
struct fc_worker_facts {
    const char *host, *node; /* the second is the provider's name for it, or empty */
    const char *gpu_uuid;    /* NULL on a CPU */
    bool joins;              /* it runs successive tasks of one launch key together */

    /* For its node's inventory. GPUs are named as in CUDA_VISIBLE_DEVICES, between commas. */
    const char *own_gpus, *visible_gpus;
    const uint16_t *core_ids; /* on which it may run */
    size_t core_id_count;
    uint32_t threads, node_cores;
    uint64_t node_memory;
};

/* See leases.c. */
struct fc_worker_lease {
    bool is_connected; /* its supervisor */
    bool may_be_running, holds_tasks;
    bool is_inherited;   /* from an earlier coordinator, and it has not joined this one */
    double seconds_left; /* once it is absent or gone, until it cannot be running */
    double silent_seconds;
    char why_absent[120];
};

/* See quarantine.c. */
struct fc_quarantine {
    unsigned faults_in_a_row;
    farcall_error *fault; /* set while the GPU is being examined */
    uint64_t faulted_task;
    uint64_t awaited_job, awaited_unit; /* the job's number is 0 unless the worker sits out */
};

/* Failures in a row, of a worker or a host. A success makes it all zero. */
struct fc_streak {
    unsigned length;
    double began, pause_seconds;
    bool was_told;
};

/* See failures.c. */
struct fc_failures {
    struct fc_streak own, host;           /* only the first worker on a host keeps the second */
    double faded_failures, faded_answers; /* counts in which the older weigh less */
    double last_success, seconds_aside;
    farcall_error *last_cause;
    uint64_t last_duration_key; /* of the task that failed last */
};

/* The sum of some results of one job, which a worker keeps. See holding.h. */
struct fc_holding {
    struct fc_job *job; /* NULL while it is free */
    struct fc_worker *worker;
    struct fc_list link;
    struct fc_list tasks; /* whose results are in it */
    uint64_t units;       /* of those */
    size_t task_count, tasks_out;
    bool is_asked; /* a collection follows the last of its tasks */
    double since;  /* the first task after the last collection was sent */
};

/* The last time that it was asked where a task is stuck. See timing.c. */
struct fc_inquiry {
    uint64_t task;
    bool is_answered;
    struct fc_sample_range samples; /* none if the task is moving */
};

struct fc_worker {
    size_t id;
    struct fc_worker_facts facts;

    /* The scheduler's part. */
    uint64_t width; /* units that it works on at once */
    bool ready, taking_back;
    bool is_lent;             /* some of its share is granted or reserved, so it takes no task */
    struct fc_worker *parent; /* NULL unless it is a slot */
    struct fc_list in_workers, in_available;
    struct fc_list tasks, own_jobs;
    size_t task_count, long_tasks;
    double short_seconds; /* estimated, in its short tasks */
    double busy_since;    /* on its first task */
    uint64_t last_number, answers;
    struct fc_submitter *holder; /* of its last task, while it has any */
    double began;
    farcall_error *too_long; /* for a command that has had all its time; or NULL */
    bool has_warned;         /* a command, that its time is nearly up */
    bool is_ending; /* it takes no more tasks, and the batch system will kill its command */
    double deadline, fresh_until;    /* 0 for a worker that has no time limit */
    bool has_declined;               /* waiting work, for lack of time */
    bool is_set_aside;               /* it takes only what no other worker may */
    bool is_held;                    /* it is not being listened to, so time-outs stand still */
    struct fc_worker *first_on_host; /* which may be itself */
    size_t holding_count;
    struct fc_holding holdings[FC_MOST_HOLDINGS];
    struct fc_inquiry inquiry;

    /* Its life. */
    struct fc_allocation *allocation; /* NULL if it has none */
    enum fc_worker_state state;
    double seconds_in_state;
    bool has_executor;          /* whose connection is open */
    bool has_worked;            /* it has had one that was ready */
    bool is_leaving;            /* the pool is being made smaller */
    char *why_cpu;              /* set when it has fallen back from a GPU */
    unsigned failed_restarts;   /* in a row */
    uint64_t blamed_task;       /* for its executor's end */
    farcall_error *cause;       /* of its executor's end, or of its own */
    struct fc_list in_departed; /* from its end until the pool has drawn the consequences */
    struct fc_worker_lease lease;
    struct fc_quarantine quarantine;
    struct fc_failures failures;

    /* Of a worker that is no slot. */
    struct fc_inventory *inventory; /* NULL until it has been ready */
    struct fc_list in_inventory;
    struct fc_list slots; /* that have not gone */
    unsigned slots_in_use;
    uint64_t ranks_sent; /* to them */
    struct fc_resources share;

    /* Of a slot. */
    struct fc_list in_slots;
    size_t slot_number;   /* from 0, among the pool's */
    struct fc_rank *rank; /* that it is in use for; or NULL */
    uint64_t kept_gpus;   /* a bit for each GPU on which its executor may keep state */
    uint32_t kept_parts;  /* of them, that it was granted for that */
    uint64_t kept_for;    /* stands for all else that its last call was granted; or 0 */
};

static inline struct fc_worker *fc_slot_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_worker, in_slots);
}

static inline bool fc_worker_is_staying(const struct fc_worker *worker) {
    return worker->state != FC_GONE && !worker->is_leaving;
}

static inline bool fc_worker_may_have_slots(const struct fc_worker *worker) {
    return fc_worker_is_staying(worker) && worker->state != FC_ABSENT && !worker->is_ending;
}

/* Whether it is known how its start has gone. */
static inline bool fc_worker_has_reported(const struct fc_worker *worker) {
    return worker->has_worked || worker->state == FC_GONE;
}

/* Whether work would be lost with it. */
static inline bool fc_worker_is_busy(const struct fc_worker *worker) {
    for (size_t i = 0; worker->holding_count && i < FC_MOST_HOLDINGS; i++)
        if (worker->holdings[i].units)
            return true;
    return worker->task_count > 0 || worker->slots_in_use > 0;
}

static inline unsigned fc_holding_place(const struct fc_holding *holding) {
    return (unsigned)(holding - holding->worker->holdings);
}

static inline const char *fc_worker_host(const struct fc_worker *worker) {
    return worker->facts.host ? worker->facts.host : "";
}

#endif

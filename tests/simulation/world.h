/* The real scheduler among modelled workers and wires, on a virtual clock. A seed fixes a run. */
#ifndef FC_TESTS_SIMULATION_WORLD_H
#define FC_TESTS_SIMULATION_WORLD_H

#include "launcher/core/scheduler.h"

enum {
    MOST_WORKERS = 24,
    MOST_JOBS = 120
};

enum kind {
    TASK,
    TAKE_BACK,
    ABORT,
    START,
    READY,
    DONE,
    FAILED,
    CLOSED,
    TAKEN_BACK,
    DIED,
    JOIN
};

struct message {
    struct fc_list link;
    double arrival;
    enum kind kind;
    uint64_t task, other; /* `other` is a result, a second task, or a status */
    struct job *job;
    uint64_t first, count, undone;
    double seconds;
    bool is_short, may_stop, is_repeat;
};

enum wire {
    TO_SUPERVISOR,
    TO_EXECUTOR,
    FROM_SUPERVISOR,
    FROM_EXECUTOR,
    WIRES
};

struct worker {
    struct fc_seat seat;
    struct fc_list wires[WIRES];
    double cut_until, speed;
    bool gone;

    /* A partition that outlasts the lease makes it absent until it has joined again. */
    double lease_ends, tasks_released;
    bool absent;

    /* On its node. */
    bool alive;
    struct fc_list inbox, held;
    struct message *running;
    double ends, flushes, doom;
    uint64_t claimed, doomed;

    /* What the coordinator has heard of its executor's end. */
    bool closed, died;
    uint64_t blamed;
    farcall_status cause;
};

enum nature {
    SOUND,
    FAILS,
    CRASHES,
    HANGS
};

struct progress {
    struct fc_ranges ranges;
    uint64_t result;
};

struct job {
    struct fc_job scheduled;
    enum nature nature;
    double unit_seconds;
    struct progress progress, journalled;
    unsigned settled, copies_running;
    bool cancelled;
    farcall_status status;
};

/* Mistakes that a coordinator could make, to show that the checks would notice. */
enum planted {
    NO_BUG,
    DOUBLE_COUNT,
    LOST_TASK,
    STALE_JOURNAL
};

/* What is counted over all runs, to show that they do meet it. */
enum mishap {
    DELAY,
    CRASH,
    LOST_WORKER,
    PARTITION,
    RECONNECTION,
    REPEATED_ANSWER,
    LATE_ANSWER,
    CANCEL,
    RESTART,
    RESUMED_JOB,
    EARLY_STOP,
    MISHAPS
};
extern uint64_t mishaps[MISHAPS];

extern struct world {
    uint64_t seed, draws;
    enum planted planted;
    bool tracing, is_restarting;
    const char *violation;
    double now, latency;
    struct fc_scheduler scheduler;
    struct worker workers[MOST_WORKERS];
    struct job jobs[MOST_JOBS];
    size_t worker_count, job_count;
} world;

double chance(void); /* in [0, 1) */
void expect(bool holds, const char *promise);
void trace(const struct worker *worker, const char *event); /* NULL for the coordinator */

/* What the units before `end` add up to. A range's result is a difference of two of these, so any
 * gap or overlap changes the job's. */
uint64_t result_up_to(uint64_t end);

void post(struct worker *worker, enum wire wire, struct message message);
void discard(struct fc_list *messages);

static inline struct message *message_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct message, link);
}

/* node.c */
void node_receive(struct worker *worker, const struct message *message);
void node_kill_executor(struct worker *worker, farcall_status cause);
double node_next_time(const struct worker *worker);
void node_advance(struct worker *worker);

/* coordinator.c */
extern const struct fc_actions actions;
void coordinator_receive(struct worker *worker, const struct message *message);
void coordinator_add_worker(void);
void coordinator_lose_worker(struct worker *worker);
void coordinator_cancel(struct job *job);

/* Kills its executor and closes its connections. Its supervisor then joins again, when it can. */
void coordinator_disconnect(struct worker *worker);
double coordinator_next_time(const struct worker *worker);
void coordinator_advance(struct worker *worker);

/* restart.c */
void journal_progress(struct job *job);
void restart_coordinator(void);

#endif

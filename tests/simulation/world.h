/* The product's own core among modelled nodes, wires, a provider and a journal, on a virtual clock.
 * A seed fixes a run. Nothing here decides what the pool does: the models only carry the core's
 * actions out, bring it events, and check what it promises. */
#ifndef FC_TESTS_SIMULATION_WORLD_H
#define FC_TESTS_SIMULATION_WORLD_H

#include "launcher/core/core.h"
#include "launcher/core/dependencies.h"

#define MOST_JOBS 120

/* In virtual seconds. */
#define LEASE 0.4
#define KILLING_TIME 0.05
#define STORMY_UNTIL 3.0 /* jobs arrive and faults strike until then; all must then settle */

enum kind {
    TASK,
    TAKE_BACK,
    ABORT,
    START,
    DISMISS,
    HEARTBEAT,
    CLOSED,
    RESET,
    JOIN,
    LEAVING,
    TAKEN_BACK,
    DIED,
    READY,
    DONE,
    FAILED,
    DROP,
    LOCATE,
    LOCATED,
    SIGNAL,
    TIME_IS_UP,
    ENDING,
    START_SLOT,
    SLOT_CLOSED,
    KINDS
};

#define MOST_GPUS 16
#define MOST_CORES_OF_SITE 8 /* for one rank */

/* What a task takes of its machine, as the machine itself would count it. */
struct usage {
    unsigned gpu_parts[MOST_GPUS];
    uint64_t cores; /* a bit for each that it is bound to */
    unsigned core_count;
    uint64_t memory;
};

/* What an allocation has of one host. Up to two workers share it. */
struct machine {
    struct fc_list link;
    char name[16], gpus[3 * MOST_GPUS];
    unsigned workers, gpus_each, cores_each, cores;
    uint64_t memory;
};

struct message {
    struct fc_list link;
    double arrival;
    enum kind kind;
    unsigned line;        /* which of the node's successive connections carries it */
    uint64_t task, other; /* `other` is a result, a second task, a status or a flag */
    struct job *job;
    uint64_t first, count, undone;
    double seconds;
    uint64_t attempt; /* it rises from one coordinator to the next too */
    bool is_short, may_stop, is_repeat;
    bool holds, collects;
    unsigned place; /* of the holding */

    struct node *slot;            /* to start */
    struct usage usage;           /* of a task */
    unsigned rank, ranks_started; /* the second counts the times that its job's were sent */
    uint64_t coordinator;         /* that sent it */
};

enum wire {
    TO_SUPERVISOR,
    TO_EXECUTOR,
    FROM_SUPERVISOR,
    FROM_EXECUTOR,
    WIRES
};

/* The processes of one worker or slot. */
struct node {
    struct fc_list link;
    struct machine *machine;
    struct node *parent; /* of a slot; else NULL */
    unsigned first_gpu;
    char own_gpus[3 * MOST_GPUS], gpu_uuid[32];
    struct worker *worker; /* by which the present coordinator knows it; or NULL */
    struct grant *grant;   /* or NULL */
    struct fc_list wires[WIRES];
    double boots, cut_until, speed;
    bool has_gpu, is_dead;
    bool is_replaced; /* the pool has given it up, and a new worker has come to its machine */

    /* Its GPU ends so many more tasks in a fault. */
    unsigned faults_left, faults;
    bool fails_examination;

    /* The supervisor. */
    unsigned supervisor_line, executor_line;
    double lease_ends, beats, doom;
    uint64_t claimed, doomed;

    /* The executor. */
    bool has_executor, was_hung_up_on;
    struct fc_list inbox, held;
    struct message *running;
    double began, ends, flushes;
    bool is_warned, is_stopping; /* its command, which then ends unfinished */
    bool is_ending;              /* it leaves when its command has stopped */
    struct sum {
        const struct job *job; /* NULL while it is empty */
        uint64_t result;
    } holdings[FC_MOST_HOLDINGS];
};

/* The coordinator's end of a node. A line is 0 while it is closed. */
struct worker {
    struct fc_worker core;
    struct node *node;
    unsigned supervisor_line, executor_line, last_join;
};

/* The provider's record of an allocation. */
struct grant {
    struct fc_allocation allocation;
    struct fc_list link;
    double starts, ends;
    bool is_over;
};

enum nature {
    SOUND,
    FAILS,
    CRASHES,
    FAULTS,
    HANGS,
    OUTLASTS, /* an allocation, and saves its work as it goes */
};

struct progress {
    struct fc_ranges ranges;
    uint64_t result;
};

#define MOST_NEEDS 3

struct job {
    struct fc_job core;
    struct fc_node node;
    struct fc_list in_moving;
    struct fc_plan plan;
    int64_t pinned_to;
    struct job *needs[MOST_NEEDS];
    size_t need_count;
    enum nature nature;
    double unit_seconds;

    struct progress progress, journalled;
    double seconds_saved;
    uint64_t last_attempt;
    struct job *original; /* itself, or a cancelled one of which it is a new submission */
    bool was_resubmitted;
    unsigned settled, copies_running, copies_of_its_own;
    bool is_with_core, is_cancelled, awaits_its_command, is_stopped;

    /* Of a shaped one. A filler runs again and again for as long as other tasks wait. */
    bool is_filler, is_refusal_just;
    unsigned ranks_started, ranks_succeeded; /* the second, since the last start */
    uint64_t running_attempt;
    farcall_status status;
};

/* What is counted over all runs, to show that they do meet it. */
enum mishap {
    DELAY,
    CRASH,
    LOST_NODE,
    PARTITION,
    RECONNECTION,
    REPEATED_ANSWER,
    CANCEL,
    RESTART,
    INHERITED_LEASE,
    RESUMED_JOB,
    EARLY_STOP,
    SKIPPED_JOB,
    GPU_TAKEN_OUT,
    SHRINKING,
    PREEMPTION,
    GIVEN_BACK,
    COLLECTION,
    LOST_HOLDING,
    DROPPED_HOLDING,
    STOPPED_JOB,
    WARNING,
    CHECKPOINT,
    SLOW_STOP,
    RESUBMISSION,
    SUCCESSOR,
    STARTED_RANKS,
    LOST_RANK,
    SHARED_GPU,
    BORROWED_ROOM,
    REFUSAL,
    SHAPED_ALLOCATION,
    MISHAPS
};
extern uint64_t mishaps[MISHAPS];

extern struct world {
    uint64_t seed, draws;
    bool tracing, is_restarting;
    bool is_calm; /* nothing goes wrong, but for one GPU that always faults */
    const char *violation;
    double now, latency, last_settling;
    struct fc_core core;
    bool has_shapes;
    unsigned ranks_owed; /* of a task whose first has been sent */
    struct fc_list nodes, machines, grants, moving;
    struct job jobs[MOST_JOBS];
    size_t job_count, nodes_made, machines_made;
} world;

/* simulate.c */
double chance(void); /* in [0, 1) */
size_t one_of(size_t count);
void expect(bool holds, const char *promise);
void trace(const struct node *node, const char *event); /* NULL for the coordinator */
void *allocate(size_t size);                            /* zeros */

/* What the units before `end` add up to. A range's result is a difference of two of these, so any
 * gap or overlap changes the job's. */
uint64_t result_up_to(uint64_t end);

void post(struct node *node, enum wire wire, struct message message);
void discard(struct fc_list *messages);

static inline struct message *message_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct message, link);
}

static inline struct node *node_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct node, link);
}

static inline struct worker *worker_of(struct fc_worker *worker) {
    return FC_CONTAINER_OF(worker, struct worker, core);
}

static inline struct job *job_of(struct fc_job *job) {
    return FC_CONTAINER_OF(job, struct job, core);
}

/* node.c */
struct node *node_new(double boots, struct machine *machine);
struct node *node_new_slot(struct node *parent);
void node_receive(struct node *node, enum wire wire, const struct message *message);
void node_kill_executor(struct node *node, farcall_status cause);
void node_die(struct node *node, enum kind last_sign); /* KINDS for none */
void node_terminate(struct node *node);                /* as by SIGTERM */
double node_next_time(const struct node *node);
void node_advance(struct node *node);

/* shapes.c: machines, jobs that have needs, and the promises about those. */
struct machine *machine_new(unsigned gpus_each, unsigned cores_each, uint64_t memory);
struct machine *machine_of_usual_size(void);
void machine_add_worker(struct machine *machine, struct node *node);
void shapes_tell_facts(struct worker *worker);
void shapes_plan_job(struct job *job);
void shapes_plan_filler(struct job *job);
void shapes_note_sending(const struct fc_worker *worker, const struct fc_task *task,
                         struct message *message);
void shapes_check_start(const struct node *node);
void shapes_check_turn(void);
void shapes_check_end(struct job *job, farcall_status status);

/* coordinator.c */
void coordinator_start(const struct fc_policy *policy);
void coordinator_receive(struct node *node, enum wire wire, const struct message *message);
void coordinator_stop(void);

/* provider.c */
bool provider_request_workers(struct fc_core *core, unsigned count, farcall_error **error);
bool provider_request_for_needs(struct fc_core *core, const struct fc_needs *needs,
                                unsigned workers, const struct fc_allocation *like,
                                farcall_error **error);
void provider_give_back(struct fc_core *core, struct fc_allocation *allocation);
void provider_poll(void);
void provider_preempt(struct grant *grant);

/* For a new coordinator: takes back what can be, and ends the rest. */
void provider_hand_over(bool keeps_any);
void provider_release(void);

/* jobs.c */
void jobs_submit(size_t count, bool are_split);
void jobs_submit_fillers(size_t count);
void jobs_advance(void);
void jobs_resume(void);
void job_absorb(struct job *job, const struct fc_ranges *units, uint64_t result);
void job_settle(struct job *job, farcall_status status);
void job_cancel(struct job *job);
void job_stop(struct job *job);
void job_judge(struct job *job);

#endif

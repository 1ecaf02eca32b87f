/* The scheduler decides which worker runs what, and tries failed tasks again. It is the lowest part
 * of the core (core.h): events and the time go in, actions come out, and there is no I/O.
 *
 * A job is a number of units (samples, or 1 for a job that cannot be split). The scheduler cuts
 * tasks from it, each a range of units, and sends them to workers. The caller owns jobs and
 * workers, and embeds them in its own objects. The scheduler owns the tasks.
 *
 * A job that could be split goes out as one whole task if it is likely to be quick, or if all
 * workers have other work. That is only a guess, so the worker may stop early, and the rest is
 * split as usual.
 *
 * A job that was added ends exactly once, through the `settle` action, and is not touched again.
 * Each of its units is counted exactly once. A worker runs its tasks in the order they were sent.
 * Events send no tasks: call fc_scheduler_dispatch after a batch of them. Actions must not call
 * back into the scheduler. */
#ifndef FC_CORE_SCHEDULER_H
#define FC_CORE_SCHEDULER_H

#include "launcher/core/ranges.h"
#include "launcher/core/worker.h"
#include "proto/error.h"
#include "proto/support/list.h"

#include <stdint.h>

/* All that the core knows of what a job is. An attached process sends it as bytes, so it has no
 * pointers, bools or padding. */
struct fc_plan {
    uint64_t units;
    int64_t priority;        /* higher goes first */
    struct fc_needs needs;   /* only for a job that has effects and cannot be split */
    uint64_t first_chunk;    /* units in a worker's first task; 0 for a job that cannot be split */
    uint64_t fixed_chunk;    /* units in every task; 0 to adapt */
    uint64_t largest_chunk;  /* 0 for no limit */
    uint64_t duration_key;   /* jobs that share this take about as long; or 0 */
    uint64_t launch_key;     /* jobs that share this can run in one launch on a GPU; or 0 */
    double task_seconds;     /* to aim at, where a task is costly to start; or 0 */
    double timeout;          /* seconds from the job's start; 0 for none */
    double timed_seconds;    /* of the time-out, that its earlier passes have used */
    double hold_seconds;     /* for which a worker may keep its results and add them up; or 0 */
    double stop_seconds;     /* from its start, after which it is stopped; or 0 */
    uint64_t stop_step;      /* when it is stopped, its units are a multiple of this; or 0 */
    uint64_t command_key;    /* the same for copies of one command; 0 for what takes no signals */
    double kill_after;       /* seconds that a command has to stop in */
    double warning_seconds;  /* before its allocation's end */
    uint32_t warning_signal; /* or 0 */
    uint32_t continuations;  /* how many new allocations an unfinished command may go on in */
    uint32_t crash_retries, failure_retries; /* how often one task may be tried again */
    uint32_t launch_size;                    /* how many jobs of its launch key fit in a launch */
    uint32_t may_grow;                       /* once it is done, it waits to be extended */
    uint32_t has_effects;                    /* two copies of a task must never run at once */
    uint32_t awaits_every_worker;            /* to have started or failed to, before it begins */
};

#define FC_CANCELLED_TEXT "the job was cancelled"
#define FC_NO_MEMORY_TEXT "the coordinator is out of memory"

/* The `stop_seconds` of a job that is to stop as soon as it has begun. */
#define FC_AT_ONCE 1e-9

/* One worker's part in a job that is split. */
struct fc_share {
    uint64_t tasks, last_count;
    double rate; /* units a second; 0 until measured */
};

/* Those who share the workers evenly, however many jobs each has. It starts as all zero, with an
 * empty list of jobs. Jobs of no submitter go before all of theirs. */
struct fc_submitter {
    struct fc_list jobs; /* that have tasks to give, in turn */
    bool *chosen;        /* by id, the workers that it may use; NULL for all */
    size_t chosen_size, chosen_count;

    /* The worker whose task it is part of, and which waits for it; or NULL. */
    const struct fc_worker *host_worker;

    struct fc_list link; /* while it has jobs */
    size_t job_count, workers_held;
    double seconds; /* that workers have worked for it, from the same start as the others */
    bool is_paused;
    bool is_skipped; /* for a moment, as it has nothing for the worker that is being served */
};

struct fc_job {
    struct fc_plan plan;
    struct fc_submitter *submitter;      /* or NULL */
    int64_t worker;                      /* the id of the one that must run it, or negative */
    const struct fc_ranges *done_before; /* or NULL; it is read once the job is admitted */

    /* The rest is the core's. */
    uint64_t number;        /* from 1, among the pool's jobs that have tasks */
    struct fc_worker *only; /* the one worker that may run it, or NULL */
    bool is_scheduled, is_stopped;
    uint64_t done, retries;
    uint64_t held;       /* units whose results are still on their workers */
    double hold_seconds; /* the plan's, or less after losses */
    size_t holding_count;
    double seconds;                /* that its tasks have taken */
    double started;                /* when its first task was next to run; negative until then */
    double excused, excused_until; /* the seconds since then that its time-out does not count */
    struct fc_share *shares;       /* by worker id; freed when the job has settled */
    size_t share_count;

    const struct fc_worker *asked; /* where it is stuck, once its time is up; or NULL */
    double asked_at;

    struct fc_shape *shape;         /* NULL for a plain job; see placement.h */
    struct fc_placement *placement; /* or NULL */
    unsigned failed_starts;         /* of slots for it */

    uint64_t turn;    /* which orders jobs that are in different queues */
    double turn_ends; /* in terms of `seconds` */
    struct fc_list in_pool, in_queue;
    struct fc_list returned; /* tasks to send again */
    uint64_t uncut;          /* the first unit that is in no task yet */
    size_t tasks_out;
    size_t tasks_stopping; /* of a command that is cancelled, which settles when they have ended */

    /* Ranges that were done before it was added and that cutting has not passed yet. */
    struct fc_ranges skipped;
    size_t next_skipped;
};

#define FC_FAILURES_REMEMBERED 3

struct fc_task {
    struct fc_list link;
    struct fc_job *job;           /* NULL once the job has ended or is cancelled */
    struct fc_job *cancelled_job; /* that waits for this task's end; or NULL */
    uint64_t number;              /* among its worker's tasks, from 1 */
    uint64_t first, count;
    struct fc_holding *holding; /* that its result joins, or that it collects; or NULL */
    double estimate;            /* seconds; negative when unknown */
    double outlasted;           /* the longest that it has run on a worker whose time was then up */
    unsigned crashes, failures;
    unsigned attempts;    /* that may have started, before this one */
    unsigned continued;   /* how often, in a new allocation */
    uint64_t command_key; /* these two are its job's, which it may outlive */
    double kill_after;
    bool was_warned;
    bool may_continue;   /* if it now ends unfinished */
    uint64_t launch_key; /* its job's, if it may run together with its neighbours; else 0 */
    bool is_short, is_split;
    bool is_whole;    /* all of a job that could be split; it may stop early */
    bool is_suspect;  /* an executor has died with it, so it runs alone */
    bool has_started; /* as the answer to take_back has told */
    bool is_unwanted; /* a rank that is being stopped, as another has ended badly */
    unsigned rank;

    /* The last workers that it has failed on. It is tried elsewhere first. */
    const struct fc_worker *failed_on[FC_FAILURES_REMEMBERED];
    unsigned failed_on_count; /* in all */
    double failed_at;
    bool could_not_start; /* the caller sets this before it tells of such a failure */
};

static inline struct fc_task *fc_task_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_task, link);
}

static inline struct fc_job *fc_job_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_job, in_pool);
}

static inline struct fc_job *fc_queued_job_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_job, in_queue);
}

static inline struct fc_submitter *fc_submitter_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_submitter, link);
}

/* The first of its tasks, which is the one that runs; or NULL. */
static inline struct fc_task *fc_first_task(const struct fc_worker *worker) {
    return worker->task_count ? fc_task_at(worker->tasks.next) : NULL;
}

/* Such a task has no units. Its result is the sum of all that its holding has when it answers. */
static inline bool fc_task_is_collection(const struct fc_task *task) {
    return !task->count;
}

/* Overwrites `ranges` with the units whose results are in it. False when out of memory. */
bool fc_holding_list_ranges(const struct fc_holding *holding, struct fc_ranges *ranges);

struct fc_scheduler;

struct fc_scheduler_actions {
    void (*send)(struct fc_worker *worker, const struct fc_task *task);

    /* Asks the worker to drop those of its tasks up to `last` that have not started. */
    void (*take_back)(struct fc_worker *worker, uint64_t last);

    /* Asks it to end its executor if this task still runs after `grace` seconds. */
    void (*abort)(struct fc_worker *worker, uint64_t task, double grace);

    /* `error` is NULL when every unit is done. */
    void (*settle)(struct fc_scheduler *scheduler, struct fc_job *job, const farcall_error *error);

    /* Tells it to empty a holding, after the tasks that it has been sent. */
    void (*drop_holding)(struct fc_worker *worker, unsigned place);

    /* Asks which samples this task is stuck in. */
    void (*locate)(struct fc_worker *worker, uint64_t task);
};

#define FC_KNOWN_DURATIONS 64
#define FC_LANDMARKS 64

struct fc_scheduler {
    const struct fc_scheduler_actions *actions;
    struct fc_list all_jobs;
    struct fc_list jobs; /* that have tasks to give, in turn */
    struct fc_list workers, submitters;
    struct fc_list idle, with_room; /* ready workers with no task, and with room for more */
    struct fc_list changed;         /* workers that may now take one of their own jobs */
    struct fc_list holdings;        /* that are in use */
    size_t ready_workers, timed_jobs, jobs_to_stop;
    size_t stopping_commands; /* that are still on workers though their jobs have ended */
    bool is_closing;          /* tasks that are taken back are stopped, and none are sent */
    double last_tick;
    size_t tasks_ahead; /* that wait on a worker behind another */
    struct {
        uint64_t duration_key;
        double seconds;
    } durations[FC_KNOWN_DURATIONS];

    uint64_t last_turn;
    struct fc_job *landmarks[FC_LANDMARKS]; /* by priority, a job that was queued lately */

    /* What the placing of shaped tasks (packing.h) needs to hear of. */
    struct fc_list shapes;
    struct fc_list ended_placements; /* whose ranks are all dead */
    struct fc_job *reserved_for;     /* or NULL */
    bool may_place;                  /* something has changed since it last tried */
};

void fc_scheduler_init(struct fc_scheduler *scheduler, const struct fc_scheduler_actions *actions);

/* For a job that has needs, just before it is added. False when out of memory. */
bool fc_scheduler_give_shape(struct fc_scheduler *scheduler, struct fc_job *job);
void fc_scheduler_free_unused_shapes(struct fc_scheduler *scheduler);

/* The job has its plan, `submitter` and `only` set. It may be added again after it has settled. */
void fc_scheduler_add_job(struct fc_scheduler *scheduler, struct fc_job *job);

/* Adds a job of which `done` was done earlier, and cuts tasks only from the rest. Those units are
 * fewer than the plan's and lie within them. False, with the job not added, when out of memory. */
bool fc_scheduler_resume_job(struct fc_scheduler *scheduler, struct fc_job *job,
                             const struct fc_ranges *done);

/* Raises the units of a job that may grow, or with 0 lets it end once it is done. */
void fc_scheduler_extend_job(struct fc_scheduler *scheduler, struct fc_job *job, uint64_t units);

/* The next four also take a job that has not been added, and waits in some list by `in_pool`. */

/* Lowers the job's units to the fewest that include all that has been handed out or done, and at
 * least one. It grows no more, and settles once those are done, which may be at once. */
void fc_scheduler_stop_job(struct fc_scheduler *scheduler, struct fc_job *job);

/* Settles the job at once with this error, and stops its tasks. */
void fc_scheduler_end_job(struct fc_scheduler *scheduler, struct fc_job *job,
                          const farcall_error *error);
void fc_scheduler_fail_job(struct fc_scheduler *scheduler, struct fc_job *job,
                           farcall_status status, const char *message);

/* Stops the job's tasks, and settles it as cancelled. That is at once, except for a command that
 * may be running, which stays until it has left its worker so that its last output has a home. */
void fc_scheduler_cancel_job(struct fc_scheduler *scheduler, struct fc_job *job);

/* A submitter that is paused is sent no tasks. One that is removed has no jobs left. */
void fc_scheduler_pause_submitter(struct fc_scheduler *scheduler, struct fc_submitter *submitter,
                                  bool pauses);
void fc_scheduler_remove_submitter(struct fc_scheduler *scheduler, struct fc_submitter *submitter);

static inline bool fc_submitter_may_use(const struct fc_submitter *submitter,
                                        const struct fc_worker *worker) {
    return !submitter || !submitter->chosen ||
           (worker->id < submitter->chosen_size && submitter->chosen[worker->id]);
}

void fc_scheduler_add_worker(struct fc_scheduler *scheduler, struct fc_worker *worker, size_t id);
void fc_scheduler_worker_ready(struct fc_scheduler *scheduler, struct fc_worker *worker,
                               uint64_t width);

/* Has the next dispatch ask again a worker that has declined. */
void fc_scheduler_offer_work(struct fc_scheduler *scheduler, struct fc_worker *worker);

/* The worker gets no more tasks until it is ready again, and keeps those that it has. */
void fc_scheduler_pause_worker(struct fc_scheduler *scheduler, struct fc_worker *worker);

/* The worker's executor is gone and its tasks run again. `blamed` is the one that ended it, or 0.
 * An end that nothing explains makes them suspects, and the next is blamed on the suspect. */
void fc_scheduler_worker_stopped(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                 uint64_t blamed, const farcall_error *cause);

/* The worker is gone for good. Jobs that only it could run fail with `cause`. */
void fc_scheduler_remove_worker(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                const farcall_error *cause);

/* The worker, which `began` then, ends at `deadline`, or never for 0. Repeating this offers work
 * again to a worker that has declined. */
void fc_scheduler_set_deadline(struct fc_scheduler *scheduler, struct fc_worker *worker,
                               double began, double deadline);

/* Call this before removing a worker whose time is up. If its task has had all of the worker's
 * time, that task's job fails with `too_long`. */
void fc_scheduler_worker_expired(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                 const farcall_error *too_long, double now);

/* For a worker whose time is up and whose first task is a command, which is now told to stop. What
 * becomes of the task is decided when it has. The worker keeps a copy of `too_long`. */
void fc_scheduler_command_expired(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                  const farcall_error *too_long, double now);

/* How many workers, up to `most`, would be kept busy; 0 when no work is waiting. The caller says
 * how many the shaped tasks that wait would fill. */
size_t fc_scheduler_demand(const struct fc_scheduler *scheduler, size_t per_split_job,
                           size_t for_shaped, size_t most);

/* The task that an answer belongs to, or NULL for an answer that is late or repeated. */
struct fc_task *fc_scheduler_find_task(struct fc_worker *worker, uint64_t number);

/* Call this first for a whole task that has stopped early, after `seconds`. It gives the units that
 * were left undone back to the job. */
void fc_scheduler_shorten_task(struct fc_scheduler *scheduler, struct fc_task *task,
                               uint64_t undone, double seconds);

/* Ends and frees a task that was found. `failure` is NULL if it succeeded, in `seconds`. */
void fc_scheduler_task_ended(struct fc_scheduler *scheduler, struct fc_worker *worker,
                             struct fc_task *task, double seconds, const farcall_error *failure,
                             double now);

/* Asks the worker to drop the tasks that it has not started. */
void fc_scheduler_take_back(struct fc_scheduler *scheduler, struct fc_worker *worker);

/* The answer to take_back: the tasks after `last_started`, up to `last_dropped`, will not run. */
void fc_scheduler_taken_back(struct fc_scheduler *scheduler, struct fc_worker *worker,
                             uint64_t last_started, uint64_t last_dropped);

/* The answer to locate. */
void fc_scheduler_located(struct fc_worker *worker, uint64_t task, struct fc_sample_range samples);

void fc_scheduler_dispatch(struct fc_scheduler *scheduler, double now);

/* Enforces time-outs, stops jobs whose time is up, and moves waiting tasks to idle workers. It is
 * due within the seconds that fc_scheduler_patience gives, which may be infinite. If it comes much
 * later, the coordinator was suspended, and time-outs do not count the delay. */
void fc_scheduler_tick(struct fc_scheduler *scheduler, double now);
double fc_scheduler_patience(const struct fc_scheduler *scheduler);

#endif

/* The scheduler: events and the time go in, actions come out, and there is no I/O.
 *
 * A job is a number of units (samples, or 1 for a job that cannot be split). The scheduler cuts
 * tasks from it, each a range of units, and sends them to seats, its name for workers. The caller
 * owns jobs and seats, and embeds them in its own objects.
 *
 * A job that could be split goes out as one whole task if it is likely to be quick, or if all seats
 * have other work. That is only a guess, so the seat may stop early, and the rest is split as
 * usual.
 *
 * A job that was added ends exactly once, through the `settle` action, and is not touched again.
 * Each of its units is counted exactly once. A seat runs its tasks in the order they were sent.
 * Events send no tasks: call fc_scheduler_dispatch after a batch of them. Actions must not call
 * back into the scheduler. */
#ifndef FC_CORE_SCHEDULER_H
#define FC_CORE_SCHEDULER_H

#include "launcher/core/ranges.h"
#include "proto/error.h"
#include "proto/support/list.h"

#include <stdint.h>

struct fc_plan {
    uint64_t units;
    uint64_t first_chunk;   /* units in a seat's first task; 0 for a job that cannot be split */
    uint64_t fixed_chunk;   /* units in every task; 0 to adapt */
    uint64_t largest_chunk; /* 0 for no limit */
    uint64_t duration_key;  /* jobs that share this take about as long; or 0 */
    uint64_t launch_key;    /* jobs that share this can run in one launch on a GPU; or 0 */
    uint64_t launch_size;   /* how many of those fit in a launch */
    double task_seconds;    /* to aim at, where a task is costly to start; or 0 */
    double timeout;         /* seconds from the job's start; 0 for none */
    unsigned crash_retries, failure_retries; /* how often one task may be tried again */
    bool may_grow; /* a party's job then waits, once it is done, to be extended or ended */
};

/* One seat's part in a job that is split. */
struct fc_share {
    uint64_t tasks, last_count;
    double rate; /* units a second; 0 until measured */
};

/* Those who share the seats evenly, however many jobs each has. It starts as all zero, with an
 * empty list of jobs. Jobs of no party go before all of theirs. */
struct fc_party {
    struct fc_list jobs; /* that have tasks to give, in turn */
    bool *chosen;        /* by id, the seats that it may use; NULL for all */
    size_t chosen_size, chosen_count;

    struct fc_list link; /* while it has jobs */
    size_t job_count, seats_held;
    double seconds; /* that seats have worked for it, from the same start as the others */
    bool is_paused;
};

struct fc_job {
    struct fc_plan plan;
    struct fc_seat *only;   /* the one seat that may run it, or NULL */
    struct fc_party *party; /* or NULL */

    uint64_t done, retries;
    double seconds;          /* that its tasks have taken */
    double started;          /* when its first task was next to run; negative until then */
    struct fc_share *shares; /* by seat id; freed when the job has settled */
    size_t share_count;

    struct fc_list in_queue;
    struct fc_list returned; /* tasks to send again */
    uint64_t uncut;          /* the first unit that is in no task yet */
    size_t tasks_out;

    /* Ranges that were done before it was added and that cutting has not passed yet. */
    struct fc_ranges skipped;
    size_t next_skipped;
};

struct fc_task {
    struct fc_list link;
    struct fc_job *job; /* NULL once the job has ended */
    uint64_t number;    /* among its seat's tasks, from 1 */
    uint64_t first, count;
    double estimate;  /* seconds; negative when unknown */
    double outlasted; /* the longest that it has run on a seat whose time was then up */
    unsigned crashes, failures;
    uint64_t launch_key; /* its job's, if it may run together with its neighbours; else 0 */
    bool is_short, is_split;
    bool is_whole;    /* all of a job that could be split; it may stop early */
    bool is_suspect;  /* an executor has died with it, so it runs alone */
    bool has_started; /* as the answer to take_back has told */
};

struct fc_seat {
    size_t id;
    uint64_t width; /* units that it works on at once */
    bool joins;     /* it runs successive tasks of one launch key together */
    bool ready, taking_back;

    struct fc_list in_seats, in_hungry;
    struct fc_list tasks, own_jobs;
    size_t task_count, long_tasks;
    double short_seconds; /* estimated, in its short tasks */
    double busy_since;    /* on its first task */
    uint64_t last_number, answers;
    struct fc_party *holder; /* of its last task, while it has any */

    double deadline, fresh_until; /* 0 for a seat that has no time limit */
    bool has_declined;            /* waiting work, for lack of time */
};

struct fc_actions {
    void (*send)(struct fc_seat *seat, const struct fc_task *task);

    /* Asks the seat to drop those of its tasks up to `last` that have not started. */
    void (*take_back)(struct fc_seat *seat, uint64_t last);

    /* Asks it to end its executor if this task still runs after `grace` seconds. */
    void (*abort)(struct fc_seat *seat, uint64_t task, double grace);

    /* `error` is NULL when every unit is done. */
    void (*settle)(struct fc_job *job, const farcall_error *error);
};

#define FC_KNOWN_DURATIONS 64

struct fc_scheduler {
    const struct fc_actions *actions;
    struct fc_list jobs; /* that have tasks to give, in turn */
    struct fc_list seats, parties;
    struct fc_list idle, roomy; /* ready seats with no task, and with room for more */
    struct fc_list changed;     /* seats that may now take one of their own jobs */
    size_t ready_seats, timed_jobs;
    size_t tasks_ahead; /* that wait on a seat behind another */
    struct {
        uint64_t duration_key;
        double seconds;
    } durations[FC_KNOWN_DURATIONS];
};

void fc_scheduler_init(struct fc_scheduler *scheduler, const struct fc_actions *actions);

/* The job has its plan, `only` and `party` set. It may be added again after it has settled. */
void fc_scheduler_add_job(struct fc_scheduler *scheduler, struct fc_job *job);

/* Adds a job of which `done` was done earlier, and cuts tasks only from the rest. Those units are
 * fewer than the plan's and lie within them. False, with the job not added, when out of memory. */
bool fc_scheduler_resume_job(struct fc_scheduler *scheduler, struct fc_job *job,
                             const struct fc_ranges *done);

/* Raises the units of a split job that has not settled. */
void fc_scheduler_extend_job(struct fc_scheduler *scheduler, struct fc_job *job, uint64_t units);

/* Settles the job with this error and stops its tasks. */
void fc_scheduler_end_job(struct fc_scheduler *scheduler, struct fc_job *job,
                          const farcall_error *error);

/* A party that is paused is sent no tasks. One that is removed has no jobs left. */
void fc_scheduler_pause_party(struct fc_scheduler *scheduler, struct fc_party *party, bool pauses);
void fc_scheduler_remove_party(struct fc_scheduler *scheduler, struct fc_party *party);

static inline bool fc_party_may_use(const struct fc_party *party, const struct fc_seat *seat) {
    return !party || !party->chosen || (seat->id < party->chosen_size && party->chosen[seat->id]);
}

void fc_scheduler_add_seat(struct fc_scheduler *scheduler, struct fc_seat *seat, size_t id);
void fc_scheduler_seat_ready(struct fc_scheduler *scheduler, struct fc_seat *seat, uint64_t width);

/* The seat gets no more tasks until it is ready again, and keeps those that it has. */
void fc_scheduler_pause_seat(struct fc_scheduler *scheduler, struct fc_seat *seat);

/* The seat's executor is gone and its tasks run again. `blamed` is the one that ended it, or 0. An
 * end that nothing explains makes them suspects, and the next is blamed on the suspect. */
void fc_scheduler_seat_stopped(struct fc_scheduler *scheduler, struct fc_seat *seat,
                               uint64_t blamed, const farcall_error *cause);

/* The seat is gone for good. Jobs that only it could run fail with `cause`. */
void fc_scheduler_remove_seat(struct fc_scheduler *scheduler, struct fc_seat *seat,
                              const farcall_error *cause);

/* The seat, which `began` then, ends at `deadline`, or never for 0. Repeating this offers work
 * again to a seat that has declined. */
void fc_scheduler_set_deadline(struct fc_scheduler *scheduler, struct fc_seat *seat, double began,
                               double deadline);

/* Call this before removing a seat whose time is up. If its task has had all of the seat's time,
 * that task's job fails with `too_long`. */
void fc_scheduler_seat_expired(struct fc_scheduler *scheduler, struct fc_seat *seat,
                               const farcall_error *too_long, double now);

/* How many seats, up to `most`, would be kept busy; 0 when no work is waiting. */
size_t fc_scheduler_demand(const struct fc_scheduler *scheduler, size_t per_split_job, size_t most);

/* The task that an answer belongs to, or NULL for an answer that is late or repeated. */
struct fc_task *fc_scheduler_find_task(struct fc_seat *seat, uint64_t number);

/* Call this first for a whole task that has stopped early, after `seconds`. It gives the units that
 * were left undone back to the job. */
void fc_scheduler_shorten_task(struct fc_scheduler *scheduler, struct fc_task *task,
                               uint64_t undone, double seconds);

/* Ends and frees a task that was found. `failure` is NULL if it succeeded, in `seconds`. */
void fc_scheduler_task_ended(struct fc_scheduler *scheduler, struct fc_seat *seat,
                             struct fc_task *task, double seconds, const farcall_error *failure,
                             double now);

/* The answer to take_back: the tasks after `last_started`, up to `last_dropped`, will not run. */
void fc_scheduler_taken_back(struct fc_scheduler *scheduler, struct fc_seat *seat,
                             uint64_t last_started, uint64_t last_dropped);

void fc_scheduler_dispatch(struct fc_scheduler *scheduler, double now);

/* Enforces time-outs and moves waiting tasks to idle seats. It is due within the seconds that
 * fc_scheduler_patience gives, which may be infinite. */
void fc_scheduler_tick(struct fc_scheduler *scheduler, double now);
double fc_scheduler_patience(const struct fc_scheduler *scheduler);

#endif

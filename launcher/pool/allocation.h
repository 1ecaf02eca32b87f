/* A pool's Slurm jobs, as plain records:
 *
 *     PLANNED --> SUBMITTING --> [UNCONFIRMED -->] SUBMITTED --> LOST --> ENDED
 *
 * The sbatch launcher has many, which come and go. The others have one, which is SUBMITTED from the
 * start and learns its id from Slurm. Any stage may go straight to ENDED. */
#ifndef FC_POOL_ALLOCATION_H
#define FC_POOL_ALLOCATION_H

#include "launcher/providers/slurm/output.h"
#include "proto/support/list.h"

#include <farcall.h>

enum fc_allocation_stage {
    FC_JOB_PLANNED,
    FC_JOB_SUBMITTING,
    FC_JOB_UNCONFIRMED, /* sbatch got no answer, so the queue must tell */
    FC_JOB_SUBMITTED,
    FC_JOB_LOST, /* its workers are gone, and Slurm is being asked why */
    FC_JOB_ENDED
};

struct fc_allocation {
    struct fc_list link;
    enum fc_allocation_stage stage;
    struct fc_slurm_job job; /* as Slurm last showed it */
    unsigned first_worker, workers;
    uint64_t files;     /* the number in the names of its key file and log */
    bool is_taken_back; /* from an earlier coordinator */

    bool was_seen_running, has_log, has_joined, has_answered;
    double ready_at, deadline; /* on this host's clock; 0 until known */
    bool deadline_confirmed;
    double seconds_started, seconds_idle, seconds_ended; /* counted in ticks */
    uint64_t tasks_seen;

    bool was_asked_since_joining;
    bool is_asked_about, is_listed; /* by the squeue that is running */
    unsigned unclear_answers;
    char *sbatch_words; /* while UNCONFIRMED */
};

/* One squeue at a time asks about all of them. */
struct fc_watch {
    struct fc_child *listing, *cancelling;
    double seconds_since, interval;
    bool is_urgent, is_silent;
    bool is_wanted; /* by someone who looks at the status */
};

/* The sbatch launcher's part. */
struct fc_batch {
    struct fc_child *janitor, *sbatch;
    struct fc_allocation *submitting;
    struct timespec folder_changed;
    struct fc_buffer said; /* by sbatch, so that a banner is shown once */
    double seconds_to_wait, seconds_of_backlog, seconds_kept_idle;
    unsigned failures; /* in a row */
    farcall_error *last_failure;
    bool is_noted;            /* in the journal */
    double old_lease_seconds; /* until those that an earlier coordinator gave are over */
    bool has_told_of_leases;
    bool is_handed_over; /* so that closing the pool leaves its jobs alone */
};

struct fc_request;
struct fc_worker;

static inline struct fc_allocation *fc_allocation_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_allocation, link);
}

/* allocations.c */

/* For the workers from `first_worker` on, which the pool already expects. */
struct fc_allocation *fc_allocation_add(farcall_pool *pool, unsigned first_worker,
                                        enum fc_allocation_stage stage);

/* Retires its workers with this cause, and says nothing. Slurm's job is cancelled if it stays. */
void fc_allocation_end(farcall_pool *pool, struct fc_allocation *allocation, farcall_status status,
                       const char *cause);

/* Ends one that Farcall did not mean to end. `what` happened, and its last output is added. */
void fc_allocation_fail(farcall_pool *pool, struct fc_allocation *allocation, farcall_status status,
                        const char *what);

/* Concludes from Slurm's last word why its workers are gone, or never came. */
void fc_allocation_explain_end(farcall_pool *pool, struct fc_allocation *allocation);

void fc_allocation_worker_ready(struct fc_worker *worker);

/* True if the worker's end is reported as part of its allocation's. */
bool fc_allocation_worker_gone(struct fc_worker *worker);

void fc_allocations_tick(farcall_pool *pool);
void fc_allocations_stop(farcall_pool *pool);
void fc_allocations_free(farcall_pool *pool);

/* watch.c */
void fc_watch_tick(farcall_pool *pool);

/* batch.c */
bool fc_batch_begin(farcall_pool *pool, farcall_error **error);

/* Plans jobs for this many more workers, and submits them one after another. */
bool fc_batch_grow(farcall_pool *pool, unsigned workers, farcall_error **error);
void fc_batch_submit_next(farcall_pool *pool);

/* batch_folder.c */
bool fc_batch_make_folder(const farcall_pool *pool, farcall_error **error);
bool fc_batch_write_key(farcall_pool *pool, const struct fc_allocation *allocation,
                        farcall_error **error);
bool fc_batch_write_file(const struct fc_request *request, const char *name, const char *text,
                         farcall_error **error);
void fc_batch_remove_files(const struct fc_request *request, uint64_t files);
bool fc_batch_file_is_missing(const struct fc_request *request, uint64_t files, const char *kind);

/* Adds the end of the job's log. False if there is no log. */
bool fc_batch_read_log(const farcall_pool *pool, const struct fc_allocation *allocation,
                       struct fc_buffer *text);

/* Notices, without asking Slurm, the jobs whose script has begun or finished. */
void fc_batch_look_at_folder(farcall_pool *pool);

/* handover.c */

/* If an earlier coordinator's jobs are waiting and suit this pool, it takes their name and folder.
 * Gives the journal's record of them, for the caller to free, or NULL. */
farcall_value *fc_handover_accept(farcall_pool *pool);

/* Sends any such jobs away. */
void fc_handover_decline(farcall_pool *pool);

/* Once the janitor runs and the folder exists. `earlier` is that record. */
bool fc_handover_begin(farcall_pool *pool, const farcall_value *earlier, farcall_error **error);
void fc_handover_note_jobs(farcall_pool *pool);

/* Just before the pool is closed: leaves its jobs to a successor, if it has any that can wait. */
void fc_handover_offer(farcall_pool *pool);

/* Has the janitor cancel the jobs, with no grace. */
void fc_handover_end(farcall_pool *pool);

/* elastic.c */
void fc_elastic_tick(farcall_pool *pool);

/* After fc_allocation_fail. Unless `is_excused`, this counts towards giving up. */
void fc_elastic_note_failure(farcall_pool *pool, const farcall_error *cause, bool is_excused);

#endif

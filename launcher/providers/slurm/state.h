/* What a running pool knows of its Slurm jobs, for the files that submit and watch them. */
#ifndef FC_PROVIDERS_SLURM_STATE_H
#define FC_PROVIDERS_SLURM_STATE_H

#include "launcher/providers/launch.h"
#include "launcher/providers/slurm/query.h"
#include "launcher/providers/slurm/slurm.h"

/* A step's one job is SUBMITTED from the start, and learns its id from Slurm. */
struct fc_slurm_allocation {
    struct fc_allocation base;
    struct fc_slurm_job job; /* as Slurm last showed it */
    uint64_t files;          /* the number in the names of its key file and log */
    bool has_log, was_log_shown;
    double seconds_ended;

    bool was_asked_since_joining;
    bool is_asked_about, is_listed; /* by the squeue that is running */
    unsigned unclear_answers;
    char *sbatch_words; /* while UNCONFIRMED */
};

/* One squeue at a time asks about all of them. */
struct fc_watch {
    struct fc_child *listing, *cancelling, *partitions;
    char other_clusters[256]; /* of a federation, to which jobs have gone; each after a comma */
    double seconds_since, interval;
    bool is_silent;
};

struct fc_batch {
    struct fc_child *janitor, *sbatch;
    struct fc_slurm_allocation *submitting;
    struct timespec folder_changed;
    struct fc_buffer said; /* by sbatch, so that a banner is shown once */
    bool is_noted;         /* in the journal */
    bool is_handed_over;   /* so that closing the pool leaves its jobs alone */
};

struct fc_slurm {
    struct fc_child *query; /* what is being asked before work begins */
    fc_ports_callback *found_ports;
    double seconds_unjoined;
    bool has_requeued;
    struct fc_watch watch;
    struct fc_batch batch;
};

static inline struct fc_slurm *fc_slurm_of(const struct fc_fleet *fleet) {
    return fleet->state;
}

static inline bool fc_is_batch(const struct fc_fleet *fleet) {
    return fleet->request.provider->growth == FC_BY_ALLOCATION;
}

static inline struct fc_slurm_allocation *fc_slurm_allocation_of(const struct fc_allocation *base) {
    return FC_CONTAINER_OF(base, struct fc_slurm_allocation, base);
}

/* Walks the pool's allocations: NULL gives the first, and the last gives NULL. */
static inline struct fc_slurm_allocation *
fc_slurm_next(const struct fc_fleet *fleet, const struct fc_slurm_allocation *previous) {
    const struct fc_list *all = &fleet->core->allocations;
    struct fc_list *link = previous ? previous->base.link.next : all->next;
    return link == all ? NULL : fc_slurm_allocation_of(fc_allocation_at(link));
}

/* Slurm has the job, and none of its workers has come yet. */
static inline bool fc_slurm_is_awaited(const struct fc_slurm_allocation *allocation) {
    return allocation->base.stage == FC_ALLOCATION_SUBMITTED && !allocation->base.has_joined;
}

/* allocations.c */

/* For the workers from `first_worker` on, which the core has already. */
struct fc_slurm_allocation *fc_slurm_add_allocation(struct fc_fleet *fleet, unsigned first_worker,
                                                    enum fc_allocation_stage stage);

/* Adds so many workers to the core, and an allocation for them. NULL when out of memory. */
struct fc_slurm_allocation *fc_slurm_add_workers(struct fc_fleet *fleet, unsigned workers,
                                                 enum fc_allocation_stage stage);

/* Likewise, for an allocation that holds a task of these needs. */
struct fc_slurm_allocation *
fc_slurm_add_shaped_allocation(struct fc_fleet *fleet, const struct fc_needs *needs,
                               unsigned workers, const struct fc_allocation *like,
                               enum fc_allocation_stage stage, farcall_error **error);

/* Takes Slurm's last word on it, and passes that on to the core. */
void fc_slurm_update_allocation(struct fc_slurm_allocation *allocation,
                                const struct fc_slurm_job *job);

/* Concludes from that why its workers are gone, or never came, and fails it. */
void fc_slurm_explain_end(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation);

/* These are calls of both kinds of provider. */
void fc_slurm_explain_silence(struct fc_fleet *fleet, const struct fc_allocation *base,
                              struct fc_buffer *text);
farcall_value *fc_slurm_describe(const struct fc_allocation *base);
void fc_slurm_stop_queries(struct fc_fleet *fleet);
void fc_slurm_release(struct fc_fleet *fleet);

/* site.c */
bool fc_slurm_find_ports(struct fc_fleet *fleet, fc_ports_callback *found);
bool fc_slurm_review_workers(struct fc_fleet *fleet);

/* watch.c */
void fc_watch_tick(struct fc_fleet *fleet);

/* batch.c */
extern const struct fc_provider_calls fc_batch_calls;

/* batch_folder.c */
bool fc_batch_make_folder(const struct fc_fleet *fleet, farcall_error **error);
bool fc_batch_write_key(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                        farcall_error **error);
bool fc_batch_write_file(const struct fc_request *request, const char *name, const char *text,
                         farcall_error **error);
void fc_batch_remove_files(const struct fc_request *request, uint64_t files);
bool fc_batch_file_is_missing(const struct fc_request *request, uint64_t files, const char *kind);

/* Adds the end of the job's log, if it has one. */
void fc_batch_read_log(const struct fc_fleet *fleet, const struct fc_slurm_allocation *allocation,
                       struct fc_buffer *text);

/* Notices, without asking Slurm, the jobs whose script has begun or finished. */
void fc_batch_look_at_folder(struct fc_fleet *fleet);

/* handover.c */

/* If an earlier coordinator's jobs are waiting and suit this pool, it takes their name and folder.
 * Gives the journal's record of them, for the caller to free, or NULL. */
farcall_value *fc_handover_accept(struct fc_fleet *fleet);

/* Once the janitor runs and the folder exists. `earlier` is that record. */
bool fc_handover_begin(struct fc_fleet *fleet, const farcall_value *earlier, farcall_error **error);
void fc_handover_note_jobs(struct fc_fleet *fleet);
bool fc_handover_offer(struct fc_fleet *fleet);

/* Has the janitor cancel the jobs, with no grace. */
void fc_handover_end(struct fc_fleet *fleet);

#endif

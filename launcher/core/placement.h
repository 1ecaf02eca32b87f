/* Tasks that have needs or ranks, which are called "shaped".
 *
 * Such a job waits in the queue of its shape. When there is room for all of its ranks it gets a
 * placement, which grants each rank GPUs, cores and memory of one node, and a slot to run in. The
 * ranks are sent together once every slot is ready. The placement lasts until the last of them is
 * certainly dead, and only then can the job have another. */
#ifndef FC_CORE_PLACEMENT_H
#define FC_CORE_PLACEMENT_H

#include "launcher/core/inventory.h"
#include "launcher/core/scheduler.h"

/* The jobs of one submitter that have the same needs. It is freed a while after its last job. */
struct fc_shape {
    struct fc_list link;
    struct fc_needs needs;
    struct fc_submitter *submitter;
    struct fc_list jobs; /* that wait, in turn */
    size_t job_count;    /* with those that run */
    double seconds;      /* that its tasks have lately taken; 0 until one has succeeded */
    unsigned successes;  /* since the last dispatch */

    bool is_stuck;     /* for the rest of this dispatch */
    bool is_judged;    /* since the last tick or change of workers, and then: */
    bool is_too_large; /* for the present workers, even if they were all idle */
    double too_large_since;
    double seconds_of_backlog;
    size_t allocations_coming; /* that were made for it */
    bool is_denied;            /* the provider has refused such a one */
};

struct fc_rank {
    struct fc_list link; /* among those of its node */
    struct fc_placement *placement;
    struct fc_inventory *inventory;
    struct fc_worker *slot;
    unsigned local_rank, local_count; /* the ranks of one node are neighbours */
    struct fc_resources resources;
};

/* How a rank has ended. The ranks of a task depend on each other, so when one is lost the others
 * fail too, and may be the first to say so. The task is judged by the highest of its ranks' ends.
 */
enum fc_rank_end {
    FC_RANK_SUCCEEDED,
    FC_RANK_WAS_STOPPED, /* for another's end */
    FC_RANK_FAILED,
    FC_RANK_CRASHED,
    FC_RANK_WAS_LOST,
    FC_RANK_RAN_OUT_OF_TIME
};

struct fc_placement {
    struct fc_list link;
    struct fc_job *job; /* NULL once that has ended */
    uint64_t number;    /* in the order of their making */
    bool has_started;
    double began;
    unsigned rank_count, running;

    /* The first of the highest ends so far. See ranks.c. */
    enum fc_rank_end end;
    struct fc_task *ended_task;
    farcall_error *cause;

    struct fc_rank ranks[];
};

static inline struct fc_shape *fc_shape_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_shape, link);
}

static inline struct fc_rank *fc_rank_at(const struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_rank, link);
}

static inline unsigned fc_rank_number(const struct fc_rank *rank) {
    return (unsigned)(rank - rank->placement->ranks);
}

/* NULL if none waits. */
static inline struct fc_job *fc_first_job(const struct fc_list *queue) {
    return fc_list_is_empty(queue) ? NULL : fc_queued_job_at(queue->next);
}

/* It stops counting at `most`. */
static inline size_t fc_shape_count_waiting(const struct fc_shape *shape, size_t most) {
    size_t count = 0;
    for (struct fc_list *at = shape->jobs.next; at != &shape->jobs && count < most; at = at->next)
        count++;
    return count;
}

/* ranks.c. It takes over the task of a rank that has ended, and stops the others unless it has
 * succeeded. Returns whether that was the last. */
bool fc_ranks_note_end(struct fc_scheduler *scheduler, struct fc_task *task, enum fc_rank_end end,
                       const farcall_error *cause);

#endif

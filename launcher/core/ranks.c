/* The ends of a task's ranks, from the first until the last. The scheduler then treats the one
 * that counts as the end of the whole task. */
#include "launcher/core/load.h"
#include "launcher/core/placement.h"

#include <assert.h>
#include <stdlib.h>

/* Each worker's answer says whether its rank has started, and so must be aborted. */
static void stop_other_ranks(struct fc_scheduler *scheduler, const struct fc_placement *placement) {
    for (unsigned i = 0; i < placement->rank_count; i++) {
        struct fc_worker *slot = placement->ranks[i].slot;
        struct fc_task *task = fc_first_task(slot);
        if (!task || task->is_unwanted)
            continue;
        task->is_unwanted = true;
        fc_scheduler_take_back(scheduler, slot);
    }
}

bool fc_ranks_note_end(struct fc_scheduler *scheduler, struct fc_task *task, enum fc_rank_end end,
                       const farcall_error *cause) {
    struct fc_job *job = task->job;
    struct fc_placement *placement = job->placement;
    assert(placement && placement->has_started && job->tasks_out == placement->running);
    if (placement->end == FC_RANK_SUCCEEDED && end != FC_RANK_SUCCEEDED)
        stop_other_ranks(scheduler, placement);
    if (placement->ended_task && end <= placement->end) {
        free(task);
        return !job->tasks_out;
    }
    free(placement->ended_task);
    farcall_error_free(placement->cause);
    placement->end = end;
    placement->ended_task = task;
    placement->cause = NULL;
    if (cause)
        fc_error_set(&placement->cause, farcall_error_status(cause), "rank %u: %s", task->rank,
                     farcall_error_message(cause));
    return !job->tasks_out;
}

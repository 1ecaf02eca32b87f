/* Cutting a job into tasks: how large the next should be for a worker, and how long it will take.
 */
#ifndef FC_CORE_CUT_H
#define FC_CORE_CUT_H

#include "launcher/core/load.h"

/* A job's next task, before it is made. */
struct fc_task_cut {
    struct fc_task *returned; /* one that is to be sent again, or NULL for a new one */
    uint64_t count;
    double seconds; /* negative when unknown */
    bool is_whole;
};

/* The job is in `queue`. Nothing changes. */
struct fc_task_cut fc_job_next_cut(const struct fc_scheduler *scheduler, const struct fc_job *job,
                                   const struct fc_list *queue, const struct fc_worker *worker);

/* NULL when out of memory. */
struct fc_task *fc_job_make_task(struct fc_job *job, struct fc_task_cut cut);

/* Whether the job, as a whole task, could run on this worker together with others. */
bool fc_job_may_join(const struct fc_job *job, const struct fc_worker *worker);

/* Moves `uncut` over the range that was done earlier, if one begins there. */
void fc_job_pass_skipped(struct fc_job *job);

#endif

/* How many workers the waiting work could use. */
#include "launcher/core/load.h"

#include <math.h>

/* A job that is split is worth another worker for each this many seconds of one worker's work. */
#define SECONDS_PER_WORKER 10.0

static double workers_worth(const struct fc_job *job) {
    double rate = 0, workers = 0;
    for (size_t i = 0; i < job->share_count; i++) {
        rate += job->shares[i].rate;
        workers += job->shares[i].rate > 0;
    }
    return rate > 0 ? (double)(job->plan.units - job->done) / (rate / workers) / SECONDS_PER_WORKER
                    : 0;
}

static double demand_of(const struct fc_list *jobs, size_t per_split_job, size_t most) {
    double demand = 0;
    for (const struct fc_list *at = jobs->next; at != jobs && demand < (double)most;
         at = at->next) {
        const struct fc_job *job = fc_queued_job_at(at);
        demand += job->plan.first_chunk ? fmax(workers_worth(job), (double)per_split_job) : 1;
    }
    return demand;
}

size_t fc_scheduler_demand(const struct fc_scheduler *scheduler, size_t per_split_job,
                           size_t for_shaped, size_t most) {
    const struct fc_list *submitters = &scheduler->submitters, *workers = &scheduler->workers;
    double demand = (double)for_shaped + demand_of(&scheduler->jobs, per_split_job, most);
    FC_LIST_EACH (at, submitters) {
        const struct fc_submitter *submitter = fc_submitter_at(at);
        size_t usable = submitter->chosen_count ? submitter->chosen_count : most;
        if (!submitter->is_paused)
            demand += fmin(demand_of(&submitter->jobs, per_split_job, most), (double)usable);
    }
    for (const struct fc_list *at = workers->next; demand > 0 && at != workers; at = at->next) {
        const struct fc_worker *worker = fc_worker_at(at);
        demand += worker->is_lent ||
                  (worker->task_count && !worker->parent && !fc_first_task(worker)->is_split);
    }
    return (size_t)fmin(demand, (double)most);
}

/* Keeping a task from where it is likely to fail: from workers that are set aside, and from the
 * hosts and workers on which it has failed before. It waits only for a better worker that is there
 * and may take it. */
#include "launcher/core/load.h"

/* Workers of one host seldom differ, so a task that has failed once does not wait long for one. */
#define SAME_HOST_PATIENCE_SECONDS 10.0

/* No task waits for ever, as the better worker may be waiting for it. */
#define LONGEST_PATIENCE_SECONDS 600.0

/* Each outweighs all the lesser ones together. */
enum {
    FAILED_ON_WORKER = 1,
    FAILED_ON_HOST = 2,
    SET_ASIDE = 4
};

static unsigned weigh_objections(const struct fc_worker *worker, const struct fc_task *tried) {
    unsigned objections = worker->is_set_aside ? SET_ASIDE : 0;
    for (unsigned i = 0; tried && i < tried->failed_on_count && i < FC_FAILURES_REMEMBERED; i++) {
        if (tried->failed_on[i] == worker)
            objections |= FAILED_ON_WORKER;
        if (tried->failed_on[i]->first_on_host == worker->first_on_host)
            objections |= FAILED_ON_HOST;
    }
    return objections;
}

static bool has_worker_below(const struct fc_scheduler *scheduler, const struct fc_job *job,
                             const struct fc_task *tried, unsigned objections) {
    FC_LIST_EACH (at, &scheduler->workers) {
        const struct fc_worker *other = fc_worker_at(at);
        bool waits_for_job = job->submitter && job->submitter->host_worker == other;
        if (other->ready && !other->parent && !other->has_declined && !waits_for_job &&
            fc_submitter_may_use(job->submitter, other) &&
            weigh_objections(other, tried) < objections)
            return true;
    }
    return false;
}

bool fc_worker_should_leave(const struct fc_scheduler *scheduler, const struct fc_worker *worker,
                            const struct fc_job *job, const struct fc_task *tried, double now) {
    if (tried && now > tried->failed_at + LONGEST_PATIENCE_SECONDS)
        tried = NULL;
    unsigned objections = weigh_objections(worker, tried);
    if (!objections || job->only)
        return false;
    if (tried && worker->failures.own.length < 2 &&
        now > tried->failed_at + SAME_HOST_PATIENCE_SECONDS)
        objections &= ~(unsigned)FAILED_ON_WORKER;
    return has_worker_below(scheduler, job, tried, objections);
}

bool fc_task_has_untried_host(const struct fc_scheduler *scheduler, const struct fc_task *task) {
    return has_worker_below(scheduler, task->job, task, FAILED_ON_HOST);
}

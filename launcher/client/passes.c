/* A job that goes over its units more than once. To a backend each pass is a job of its own, so
 * this file adds their times, retries and workers together. */
#include "launcher/client/pool.h"

#include "proto/support/array.h"

#include <assert.h>

static const farcall_value *find_share(const farcall_value *shares, uint64_t worker) {
    FC_EACH (share, shares)
        if (fc_get_count(share, "id") == worker)
            return share;
    return NULL;
}

/* Takes over both lists of workers' shares. The first may be NULL. */
static farcall_value *add_shares(farcall_value *earlier, farcall_value *later) {
    if (!earlier)
        return later;
    farcall_value *sum = farcall_value_list();
    FC_EACH (before, earlier) {
        farcall_value *share = farcall_value_copy(before);
        const farcall_value *more = find_share(later, fc_get_count(share, "id"));
        fc_put_count(share, "tasks", fc_get_count(share, "tasks") + fc_get_count(more, "tasks"));
        farcall_value_append(sum, share);
    }
    FC_EACH (share, later)
        if (!find_share(earlier, fc_get_count(share, "id")))
            farcall_value_append(sum, fc_value_share(share));
    farcall_value_free(earlier);
    farcall_value_free(later);
    return sum;
}

static void end_first_pass(farcall_future *future) {
    struct fc_run *run = &future->run;
    if (future->units_done < run->units)
        run->stopped = future->is_asked_to_stop ? "interrupted" : "time";
    if (future->recording)
        fc_recording_end_first_pass(future);
    bool is_watched = fc_run_lock(future);
    run->units = future->units_done;
    fc_run_unlock(future, is_watched);
}

void fc_passes_add(farcall_future *future, struct fc_outcome outcome) {
    future->earlier.retries += outcome.retries;
    future->earlier.shares = add_shares(future->earlier.shares, outcome.output);
    future->earlier.timed_seconds += outcome.seconds;
    pthread_mutex_lock(&future->pool->lock);
    future->submission.earlier_seconds += outcome.seconds;
    future->started = -1;
    pthread_mutex_unlock(&future->pool->lock);
    if (!future->pass)
        end_first_pass(future);
}

void fc_passes_forget(farcall_future *future) {
    if (future->run.spec != future->job->spec)
        farcall_value_free(future->run.spec);
    future->submission.spec = future->run.spec = future->job->spec;
    farcall_value_free(future->earlier.shares);
    future->earlier.shares = NULL;
}

bool fc_passes_ask_for_next(farcall_future *future) {
    const struct fc_job_kind *kind = future->job->kind;
    farcall_value *spec = NULL;
    if (!kind->next_pass)
        return false;
    pthread_mutex_lock(&future->pool->lock);
    bool is_sound = kind->next_pass(&future->run, &spec, &future->error);
    if (spec) {
        future->pass++;
        future->units_done = future->units_run = 0;
        future->can_report = kind->report != NULL;
    }
    pthread_mutex_unlock(&future->pool->lock);
    assert(is_sound || !spec);
    if (!is_sound || (spec && spec->incomplete))
        fc_error_set_no_memory(&future->error);
    if (!spec)
        return false;
    if (future->run.spec != future->job->spec)
        farcall_value_free(future->run.spec);
    future->run.spec = spec;
    if (future->recording)
        fc_recording_begin_pass(future);
    return !future->error;
}

void fc_passes_prepare(farcall_future *future) {
    struct fc_job *job = &future->submission.job;
    *job = (struct fc_job){.plan = future->job->plan, .worker = job->worker};
    if (job->plan.units != future->run.units)
        job->plan.duration_key = job->plan.launch_key = 0;
    job->plan.units = future->run.units;
    job->plan.stop_seconds = 0;
    job->plan.may_grow = false;
    job->plan.timed_seconds = future->earlier.timed_seconds;
    future->submission.spec = future->run.spec;
}

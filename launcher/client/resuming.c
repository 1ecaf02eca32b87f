/* Going on with a job that is split from what its journal has: some of a pass, or all of the first
 * pass of the same job with another count. */
#include "launcher/client/pool.h"

#include <math.h>
#include <sys/param.h>

/* The progress in a record that is of use to this job, or NULL. */
static const farcall_value *usable_progress(const struct fc_claim *claim,
                                            const farcall_value *record) {
    return claim->is_of_other_count ? fc_record_first_pass(record) : record;
}

static bool read_saved(farcall_future *future, const farcall_value *progress,
                       struct fc_saved *saved) {
    struct fc_ranges *done = &future->recording->done;
    uint64_t count = future->job->count;
    *saved = (struct fc_saved){farcall_value_get(progress, "state"), done,
                               fc_get_count(progress, "units")};
    if (!fc_read_ranges(done, farcall_value_get(progress, "done")) || !done->units ||
        fc_ranges_end(done) > saved->units)
        return false;
    return count ? fc_ranges_end(done) <= count : done->units < saved->units;
}

static void take_up(farcall_future *future, const farcall_value *progress, uint64_t units) {
    struct fc_recording *recording = future->recording;
    future->submission.job.plan.units = future->run.units = units;
    bool is_later_pass = future->run.spec != future->job->spec;
    if (is_later_pass) {
        fc_passes_prepare(future);
        recording->first_pass = fc_value_share(fc_record_first_pass(progress));
    }
    future->submission.job.done_before = &recording->done;
    future->result_time = fc_get_count(progress, "time");
    future->earlier.retries = fc_get_count(progress, "retries");
    pthread_mutex_lock(&future->pool->lock);
    future->pass = is_later_pass ? (unsigned)MAX(fc_get_count(progress, "pass"), 1) : 0;
    future->units_done = recording->done.units;
    future->submission.earlier_seconds = fmax(fc_get_real(progress, "seconds"), 0);
    pthread_mutex_unlock(&future->pool->lock);
}

static void tell_of_fresh_start(const farcall_future *future, bool had_progress) {
    const struct fc_backend *backend = future->pool->backend;
    if (had_progress)
        fc_backend_notice(backend, FARCALL_WARNING,
                          "what an earlier run had done of `%s` is gone or has changed, so it "
                          "starts again",
                          future->job->title);
    else
        fc_backend_notice(backend, FARCALL_WARNING,
                          "the journal has the answer of `%s` for a smaller count, but not the "
                          "exact sums to go on from, so it starts again",
                          future->job->title);
}

bool fc_recording_resume(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    const struct fc_claim *claim = &recording->claim;
    bool has_record = claim->found == FC_RECORD_PROGRESS || claim->is_of_other_count;
    farcall_value *record = has_record ? fc_claim_read(claim, &future->error) : NULL;
    const farcall_value *progress = usable_progress(claim, record);
    struct fc_saved saved;
    if (!read_saved(future, progress, &saved))
        saved.state = NULL;
    bool has_begun =
        !future->error && future->job->kind->resume(&future->run, &saved, &future->error);
    if (has_begun && saved.state)
        take_up(future, progress, saved.units);
    else
        fc_ranges_release(&recording->done);
    if (has_begun && has_record && !saved.state)
        tell_of_fresh_start(future, progress != NULL);
    farcall_value_free(record);
    return has_begun;
}

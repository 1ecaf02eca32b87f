#include "launcher/client/pool.h"

#include "proto/support/clock.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SAVE_MILLISECONDS = 500,

    /* A slow disk, or a large state, is given this many times its last write's duration to rest. */
    REST_FACTOR = 4
};

static void on_written(void *context, bool has_failed) {
    farcall_pool *pool = context;
    if (has_failed)
        pool->recorder.has_failure = true;
    fc_pool_wake(pool);
}

bool fc_recorder_enter(farcall_pool *pool, farcall_error **error) {
    struct fc_journal *journal;
    if (!fc_journal_of_options(pool->options, &journal, error))
        return false;
    if (!journal)
        return true;
    bool is_alone = false; /* among this process's pools */
    if (!fc_journal_enter(journal, pool->options, &is_alone, error))
        return false;
    pool->recorder.author = (struct fc_author){journal, on_written, pool, 0};
    pool->backend->may_need_no_workers = fc_journal_has_past(journal);
    if (is_alone) {
        pool->backend->handover.author = &pool->recorder.author;
        fc_words_add_all(&pool->backend->handover.environment, environ);
    }
    return true;
}

static void send_earlier_workers_away(farcall_pool *pool) {
    const char *news = fc_handover_decline(&pool->backend->handover, &pool->loop);
    if (news)
        fc_backend_notice(pool->backend, FARCALL_NOTE, "%s", news);
}

void fc_recorder_leave(farcall_pool *pool) {
    if (pool->recorder.author.journal)
        fc_journal_leave(pool->recorder.author.journal);
    pool->recorder.author.journal = NULL;
}

/* What runs on every worker sets those workers up, and a later run has others. */
bool fc_recording_open(farcall_future *future, farcall_error **error) {
    farcall_pool *pool = future->pool;
    const farcall_job *job = future->job;
    struct fc_journal *journal = job->journal ? job->journal : pool->recorder.author.journal;
    if (!journal || !job->kind->identify || fc_future_is_for_all(future))
        return true;
    struct fc_recording *recording = malloc(sizeof *recording);
    if (!recording)
        return fc_fail_no_memory(error);
    *recording =
        (struct fc_recording){.claim.author = {journal, on_written, pool, 0}, .future = future};
    if (fc_claim_take(&recording->claim, fc_job_for_journal(job), pool->options, error))
        future->recording = recording;
    else
        free(recording);
    return future->recording != NULL;
}

static void release_recording(farcall_future *future, bool has_succeeded) {
    fc_claim_release(&future->recording->claim, has_succeeded);
    fc_ranges_release(&future->recording->done);
    farcall_value_free(future->recording->first_pass);
    free(future->recording);
    future->recording = NULL;
}

void fc_recording_abandon(farcall_future *future) {
    if (future->recording)
        release_recording(future, false);
}

static const farcall_error *failure_of(const farcall_future *future) {
    return future->recording ? fc_journal_failure(future->recording->claim.author.journal) : NULL;
}

static farcall_value *stamp_of(const farcall_job *job) {
    return job->kind->stamp ? job->kind->stamp(job) : farcall_value_nil();
}

/* A result is stale if it is older than that of a job which it follows. Results that were stored
 * without a time have 0, so they agree with one another. */
static uint64_t find_earliest_result(const farcall_future *future) {
    uint64_t earliest = future->job->earliest_result;
    for (size_t i = 0; i < future->node.need_count; i++)
        earliest = MAX(earliest, fc_future_of(future->node.needs[i].needed)->result_time);
    return earliest;
}

/* Later than those of all that it follows, even if another host's clock gave theirs. */
static uint64_t choose_result_time(const farcall_future *future) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return MAX(nanoseconds, find_earliest_result(future) + 1);
}

static void look_up(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    struct fc_buffer summary = {0};
    if (fc_journal_take_summary(recording->claim.author.journal, &summary))
        fc_backend_notice(future->pool->backend, FARCALL_NOTE, "%s", fc_buffer_text(&summary));
    fc_buffer_release(&summary);
    recording->was_looked_up = true;
    future->pool->recorder.has_met_job = true;
    if (future->pool->recorder.uses_no_workers)
        send_earlier_workers_away(future->pool);
    if (recording->claim.found != FC_RECORD_RESULT || recording->claim.is_of_other_count)
        return;
    farcall_value *record = fc_claim_read(&recording->claim, &future->error);
    farcall_value *stamp = stamp_of(future->job);
    future->result_time = farcall_value_as_uint(farcall_value_at(record, FC_RESULT_TIME));
    if (future->result_time >= find_earliest_result(future) &&
        farcall_value_equal(farcall_value_at(record, FC_RESULT_STAMP), stamp))
        future->run.output = fc_value_share(farcall_value_at(record, FC_RESULT_VALUE));
    recording->is_recalled = future->run.output != NULL;
    farcall_value_free(stamp);
    farcall_value_free(record);
}

bool fc_recording_recall(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    if (failure_of(future))
        fc_error_copy(&future->error, failure_of(future));
    else if (!recording->was_looked_up)
        look_up(future);
    if (future->error || recording->is_recalled)
        return true;
    if (future->job->kind->task == FC_TASK_EXEC)
        future->submission.first_unit = fc_claim_read_attempts(&recording->claim);
    fc_claim_begin(&recording->claim);
    return false;
}

/* NULL if there is no state to save. */
static farcall_value *describe_progress(farcall_future *future, double seconds, uint64_t retries,
                                        int *data_file) {
    const struct fc_recording *recording = future->recording;
    if (recording->has_lost_track)
        return NULL;
    pthread_mutex_lock(&future->pool->lock);
    farcall_value *state = future->job->kind->save(&future->run, data_file);
    pthread_mutex_unlock(&future->pool->lock);
    if (!state)
        return NULL;
    farcall_value *progress = farcall_value_map();
    farcall_value_put(progress, "done",
                      farcall_value_array(FARCALL_U64, 2, (uint64_t[]){recording->done.count, 2},
                                          recording->done.items));
    fc_put_count(progress, "units", future->run.units);
    fc_put_real(progress, "seconds", future->submission.earlier_seconds + seconds);
    fc_put_count(progress, "retries", future->earlier.retries + retries);
    farcall_value_put(progress, "state", state);
    if (future->job->count)
        fc_put_count(progress, "count", future->job->count);
    if (future->pass)
        fc_put_count(progress, "pass", future->pass);
    if (recording->first_pass)
        farcall_value_put(progress, "first", fc_value_share(recording->first_pass));
    return progress;
}

/* Where there is nothing to save, what was saved before still holds. The later passes of a job that
 * was stopped are of no use to the next run, which may take more units. */
static void save_progress(struct fc_recording *recording) {
    farcall_future *future = recording->future;
    const struct fc_job *job = &future->submission.job;
    int data_file = -1;
    fc_list_remove(&recording->in_unsaved);
    if (recording->attempts) {
        fc_claim_write_attempts(&recording->claim, recording->attempts);
        return;
    }
    if (future->run.stopped || recording->done.units >= future->run.units)
        return;
    farcall_value *progress =
        describe_progress(future, fc_now() - job->started, job->retries, &data_file);
    if (progress)
        fc_claim_write(&recording->claim, FC_RECORD_PROGRESS, progress, data_file);
}

static void save_if_due(struct fc_recording *recording) {
    if (!fc_author_is_done(&recording->claim.author)) {
        recording->rounds_to_rest = REST_FACTOR * ++recording->rounds_writing;
    } else if (recording->rounds_to_rest) {
        recording->rounds_to_rest--;
    } else {
        recording->rounds_writing = 0;
        save_progress(recording);
    }
}

static void on_timer(uv_timer_t *timer) {
    struct fc_list *unsaved = &FC_CONTAINER_OF(timer, struct fc_recorder, timer)->unsaved;
    for (struct fc_list *at = unsaved->next, *next; at != unsaved; at = next) {
        next = at->next;
        save_if_due(FC_CONTAINER_OF(at, struct fc_recording, in_unsaved));
    }
    if (fc_list_is_empty(unsaved))
        uv_timer_stop(timer);
}

static void save_soon(struct fc_recording *recording) {
    struct fc_recorder *recorder = &recording->future->pool->recorder;
    if (!fc_list_is_linked(&recording->in_unsaved))
        fc_list_push_back(&recorder->unsaved, &recording->in_unsaved);
    if (!uv_is_active((uv_handle_t *)&recorder->timer))
        uv_timer_start(&recorder->timer, on_timer, SAVE_MILLISECONDS, SAVE_MILLISECONDS);
}

void fc_recording_note_attempt(farcall_future *future, uint64_t number) {
    future->recording->attempts = number;
    save_soon(future->recording);
}

void fc_recording_note_done(farcall_future *future, const struct fc_ranges *units) {
    struct fc_recording *recording = future->recording;
    if (!future->job->kind->save)
        return;
    if (!future->pass)
        future->result_time = 0; /* which was that of an earlier stop */
    recording->has_lost_track |= !fc_ranges_add_all(&recording->done, units->items, units->count);
    save_soon(recording);
}

/* A job that was stopped has no result in its journal, so that the next run can take it further.
 * Its progress has the time of its answer, which stays as long as no sample is added. */
static void save_stop(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    if (!future->result_time || future->result_time < find_earliest_result(future))
        future->result_time = choose_result_time(future);
    if (!recording->first_pass)
        return;
    fc_put_count(recording->first_pass, "time", future->result_time);
    fc_claim_write(&recording->claim, FC_RECORD_PROGRESS, fc_value_share(recording->first_pass),
                   -1);
}

void fc_recording_end_first_pass(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    int data_file = -1;
    fc_list_remove(&recording->in_unsaved);
    if (!future->job->count)
        return;
    recording->first_pass = describe_progress(future, 0, 0, &data_file);
    assert(data_file < 0);
    if (future->run.stopped)
        save_stop(future);
}

void fc_recording_begin_pass(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    fc_list_remove(&recording->in_unsaved);
    fc_ranges_release(&recording->done);
    recording->has_lost_track = false;
}

static void save_result(farcall_future *future) {
    farcall_value *result = future->run.output, *record = farcall_value_list();
    farcall_value_append(record, fc_value_share(result));
    farcall_value_append(record, stamp_of(future->job));
    future->result_time = choose_result_time(future);
    farcall_value_append(record, farcall_value_uint(future->result_time));
    if (future->recording->first_pass)
        farcall_value_append(record, fc_value_share(future->recording->first_pass));
    fc_claim_write(&future->recording->claim, FC_RECORD_RESULT, record, -1);
}

/* A result that its journal may lack is not given out. */
static void finish_recording(farcall_future *future) {
    if (failure_of(future) && !future->recording->is_recalled)
        fc_error_copy(&future->error, failure_of(future));
    release_recording(future, !future->error && !future->run.stopped);
}

bool fc_recording_conclude(farcall_future *future) {
    struct fc_recording *recording = future->recording;
    if (future->error && fc_list_is_linked(&recording->in_unsaved))
        save_progress(recording);
    else if (!future->error && !recording->is_recalled && !future->run.stopped)
        save_result(future);
    fc_list_remove(&recording->in_unsaved);
    if (!fc_author_is_done(&recording->claim.author))
        return true;
    finish_recording(future);
    return false;
}

/* Going on would only do work that is lost. Those that are blocked find out later. */
static void end_those_with_no_journal(farcall_pool *pool) {
    for (struct fc_list *at = pool->with_backend.next, *next; at != &pool->with_backend;
         at = next) {
        next = at->next;
        if (failure_of(fc_future_at(at)))
            fc_run_end(fc_future_at(at), failure_of(fc_future_at(at)));
    }
}

void fc_recorder_collect(farcall_pool *pool, bool is_last) {
    struct fc_recorder *recorder = &pool->recorder;
    if (recorder->has_failure && atomic_exchange(&recorder->has_failure, false))
        end_those_with_no_journal(pool);
    while (!fc_list_is_empty(&recorder->saving)) {
        farcall_future *future = fc_future_at(recorder->saving.next);
        if (is_last)
            fc_author_await(&future->recording->claim.author);
        if (!fc_author_is_done(&future->recording->claim.author))
            return;
        finish_recording(future);
        fc_run_settle(future, future->error);
    }
    if (is_last && recorder->has_met_job) /* the journal may have had every result */
        send_earlier_workers_away(pool);
    if (is_last && recorder->author.journal)
        fc_author_await(&recorder->author);
}

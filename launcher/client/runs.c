/* A future's way through the pool's thread: it waits for those that it needs, is looked up in its
 * journal, goes to the backend, and is settled. A job for all workers first asks the backend which
 * there are, and then needs one future for each. */
#include "launcher/client/pool.h"

#include "launcher/jobs/replay.h"

#include <assert.h>

static farcall_future *future_of(struct fc_submission *submission) {
    return FC_CONTAINER_OF(submission, farcall_future, submission);
}

static void move_on(struct fc_node *node) {
    farcall_future *future = fc_future_of(node);
    fc_list_remove(&future->submission.job.in_pool);
    fc_list_push_back(&future->pool->moving, &future->link);
}

void fc_run_settle(farcall_future *future, const farcall_error *cause) {
    assert(future->stage != FC_SETTLED);
    if (cause)
        fc_error_copy(&future->error, cause);
    else if (!future->run.output || future->run.output->incomplete)
        fc_error_set(&future->error, FARCALL_NO_MEMORY, "out of memory");
    if (future->can_report) {
        pthread_mutex_lock(&future->pool->lock);
        future->can_report = false;
        pthread_mutex_unlock(&future->pool->lock);
    }
    fc_backlog_add(future);
    bool is_saving = future->recording && fc_recording_conclude(future);
    if (future->run.state)
        future->job->kind->end(&future->run);
    future->run.state = NULL;
    fc_list_remove(&future->submission.job.in_pool);
    fc_future_drop_needs(future);
    if (is_saving) {
        future->stage = FC_SAVING;
        fc_list_push_back(&future->pool->recorder.saving, &future->link);
        return;
    }
    future->stage = FC_SETTLED;
    fc_list_push_back(&future->pool->settled, &future->link);
    fc_node_settle(&future->node, !future->error, move_on);
}

void fc_run_end(farcall_future *future, const farcall_error *cause) {
    struct fc_backend *backend = future->pool->backend;
    if (future->stage == FC_WITH_BACKEND)
        backend->calls->cancel(backend, &future->submission, cause);
    else if (future->stage < FC_WITH_BACKEND)
        fc_run_settle(future, cause);
}

static void block_future(farcall_future *future) {
    future->stage = FC_BLOCKED;
    fc_list_remove(&future->link);
    fc_list_push_back(&future->pool->backend->blocked, &future->submission.job.in_pool);
}

static bool absorb_result(struct fc_submission *submission, const struct fc_task *task,
                          const farcall_value *result, farcall_error **error) {
    farcall_future *future = future_of(submission);
    const struct fc_job_kind *kind = future->job->kind;
    struct fc_backend *backend = future->pool->backend;

    /* Other threads read the state only once it can report, and most small jobs never do. */
    bool is_watched = future->can_report;
    if (is_watched)
        pthread_mutex_lock(&future->pool->lock);
    bool is_absorbed = kind->absorb(&future->run, task, result, error);
    future->units_done += is_absorbed ? task->count : 0;
    future->started = submission->job.started;
    bool is_complete = future->units_done == submission->job.plan.units;
    uint64_t more_units = is_complete && kind->extend ? kind->extend(&future->run) : 0;
    if (is_watched)
        pthread_mutex_unlock(&future->pool->lock);
    if (!is_absorbed)
        return false;

    if (kind->report && (more_units || !is_complete))
        future->can_report = true;
    if (future->recording)
        fc_recording_note_task(future, task);
    if (is_complete && submission->job.plan.may_grow)
        backend->calls->extend(backend, submission, more_units);
    return true;
}

static void take_output(struct fc_submission *submission, uint64_t stream, uint64_t offset,
                        const farcall_value *bytes) {
    farcall_future *future = future_of(submission);
    if (submission->task && future->job->kind->take_output)
        future->job->kind->take_output(&future->run, stream, offset, bytes);
}

/* The user hears of what is left even when the pool is closing. */
static void complete_output(farcall_future *future, const farcall_error *cause) {
    const farcall_options *options = future->pool->options;
    struct fc_buffer left = {0};
    future->job->kind->complete_output(&future->run, future->recording != NULL, &left,
                                       &future->error);
    if (cause && left.size)
        fc_error_set(&future->error, farcall_error_status(cause), "%s; %s",
                     farcall_error_message(cause), fc_buffer_text(&left));
    if (left.size && farcall_error_status(cause) == FARCALL_CANCELLED && options->notice)
        options->notice(options->notice_context, FARCALL_NOTE, fc_buffer_text(&left));
    fc_buffer_release(&left);
}

static void end_run(struct fc_submission *submission, struct fc_outcome outcome) {
    farcall_future *future = future_of(submission);
    const struct fc_job_kind *kind = future->job->kind;
    if (outcome.cause || !kind->finish) {
        future->run.output = outcome.output;
    } else {
        farcall_value *reply = future->run.output = kind->finish(&future->run, &future->error);
        FC_ADD(reply, "seconds", farcall_value_float(outcome.seconds));
        FC_ADD(reply, "retries", farcall_value_uint(outcome.retries));
        FC_ADD(reply, "workers", outcome.output);
    }
    if (kind->complete_output)
        complete_output(future, outcome.cause);
    if (outcome.cause)
        fc_replay_explain(future->job, outcome.cause, &future->error);
    fc_run_settle(future, outcome.cause);
}

static void hand_to_backend(farcall_future *future, const struct fc_submission_calls *calls) {
    struct fc_backend *backend = future->pool->backend;
    future->stage = FC_WITH_BACKEND;
    future->submission.calls = calls;
    fc_list_push_back(&future->pool->with_backend, &future->link);
    backend->calls->submit(backend, &future->submission);
}

static void begin_run(farcall_future *future) {
    static const struct fc_submission_calls calls = {absorb_result, take_output, end_run};
    const struct fc_job_kind *kind = future->job->kind;
    bool has_begun = true;
    if (future->recording && kind->resume)
        has_begun = fc_recording_resume(future);
    else if (kind->begin)
        has_begun = kind->begin(&future->run, &future->error);
    if (has_begun)
        hand_to_backend(future, &calls);
    else
        fc_run_settle(future, future->error);
}

static bool add_run_on_each(farcall_future *future, const farcall_value *workers) {
    farcall_pool *pool = future->pool;
    size_t count = farcall_value_length(workers);
    if (!fc_node_reserve_needs(&future->node, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t id = fc_get_count(farcall_value_at(workers, i), "id") & INT64_MAX;
        farcall_future *part = fc_future_new(pool, future->job, (int64_t)id);
        if (!part)
            break;
        part->abandoned = true;
        fc_future_add_need(future, part);
        fc_list_push_back(&pool->moving, &part->link);
    }
    pthread_mutex_lock(&pool->lock);
    pool->unfinished += future->node.need_count;
    pthread_mutex_unlock(&pool->lock);
    return future->node.need_count == count;
}

static void spread_over_workers(struct fc_submission *submission, struct fc_outcome outcome) {
    farcall_future *future = future_of(submission);
    if (outcome.cause || !add_run_on_each(future, farcall_value_get(outcome.output, "workers"))) {
        fc_run_settle(future, outcome.cause);
    } else {
        fc_node_start_waiting(&future->node);
        future->stage = FC_BLOCKED;
        move_on(&future->node);
    }
    farcall_value_free(outcome.output);
}

static void ask_for_workers(farcall_future *future) {
    static const struct fc_submission_calls calls = {NULL, take_output, spread_over_workers};
    future->submission = (struct fc_submission){
        .job = {.plan.units = 1, .worker = FC_ANY_WORKER}, .question = FC_ASK_DEVICES, .title = ""};
    hand_to_backend(future, &calls);
}

static void gather_results(farcall_future *future) {
    farcall_value *list = future->run.output = farcall_value_list();
    for (size_t i = 0; i < future->node.need_count; i++) {
        const farcall_future *part = fc_future_of(future->node.needs[i].needed);
        farcall_value *entry = farcall_value_map();
        fc_put_count(entry, "worker", (uint64_t)part->submission.job.worker);
        farcall_value_put(entry, "result", fc_value_share(part->run.output));
        farcall_value_append(list, entry);
    }
    fc_run_settle(future, NULL);
}

static void give_up_after_failure(farcall_future *future) {
    const farcall_error *cause = fc_future_of(fc_node_first_failed(&future->node))->error;
    if (!fc_future_is_for_all(future) && farcall_error_status(cause) != FARCALL_SKIPPED)
        fc_error_set(&future->error, FARCALL_SKIPPED, "a job before it did not succeed: %s",
                     farcall_error_message(cause));
    fc_run_settle(future, cause);
}

static void advance_future(farcall_future *future) {
    const farcall_error *failure = future->pool->backend->failure;
    bool is_new = future->stage == FC_SUBMITTED;
    if (is_new)
        fc_node_start_waiting(&future->node);
    enum fc_verdict verdict = fc_node_verdict(&future->node);
    if (failure)
        fc_run_settle(future, failure);
    else if (verdict == FC_GIVE_UP)
        give_up_after_failure(future);
    else if (verdict == FC_KEEP_WAITING)
        block_future(future);
    else if (fc_future_is_for_all(future) && is_new)
        ask_for_workers(future);
    else if (fc_future_is_for_all(future))
        gather_results(future);
    else if (future->recording && fc_recording_recall(future))
        fc_run_settle(future, future->error);
    else
        begin_run(future);
}

void fc_runs_advance(farcall_pool *pool) {
    for (struct fc_list *link;
         !fc_backlog_review(pool) && (link = fc_list_pop_front(&pool->moving));)
        advance_future(fc_future_at(link));
}

static void cancel_future(farcall_future *future) {
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_CANCELLED, "the job was cancelled");
    for (size_t i = 0; fc_future_is_for_all(future) && i < future->node.need_count; i++)
        fc_run_end(fc_future_of(future->node.needs[i].needed), cause);
    fc_run_end(future, cause);
    farcall_error_free(cause);
}

bool fc_runs_take_requests(farcall_pool *pool) {
    for (;;) {
        pthread_mutex_lock(&pool->lock);
        fc_list_take_all(&pool->moving, &pool->submitted);
        struct fc_list *cancelled = fc_list_pop_front(&pool->cancelled);
        bool is_closing = pool->close_asked;
        pool->has_other_jobs = pool->unfinished > pool->unfinished_streamed || !pool->only_stream;
        pool->wake_sent = false;
        pthread_mutex_unlock(&pool->lock);
        if (!cancelled)
            return is_closing;
        cancel_future(FC_CONTAINER_OF(cancelled, farcall_future, in_cancelled));
    }
}

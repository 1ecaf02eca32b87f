/* A future's way through the pool's thread: it waits for those that it needs, is looked up in its
 * journal, goes to the backend, and is settled. A job for all workers first asks the backend which
 * there are, and then needs one future for each. */
#include "launcher/client/pool.h"

#include "launcher/jobs/answer_file.h"
#include "launcher/jobs/attempts.h"
#include "launcher/jobs/replay.h"
#include "launcher/jobs/sweep_file.h"
#include "proto/command.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

static farcall_future *future_of(struct fc_submission *submission) {
    return FC_CONTAINER_OF(submission, farcall_future, submission);
}

static void move_on(struct fc_node *node) {
    farcall_future *future = fc_future_of(node);
    fc_list_remove(&future->submission.job.in_pool);
    fc_list_push_back(&future->pool->moving, &future->link);
}

/* Before those that follow it may begin, as they may read the file. */
static void write_answer_file(farcall_future *future) {
    const farcall_job *job = future->job;
    if (job->sweep_replies)
        fc_sweep_replies_add(job->sweep_replies, job->point,
                             future->error ? NULL : future->run.output, &future->error);
    else if (job->answer_path && !future->error)
        fc_answer_file_write_run(&future->run, &future->error);
}

void fc_run_settle(farcall_future *future, const farcall_error *cause) {
    assert(future->stage != FC_SETTLED);
    if (cause)
        fc_error_copy(&future->error, cause);
    else if (!future->run.output || future->run.output->incomplete)
        fc_error_set_no_memory(&future->error);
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
    fc_passes_forget(future);
    write_answer_file(future);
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
        backend->calls->end(backend, &future->submission, cause);
    else if (future->stage < FC_WITH_BACKEND)
        fc_run_settle(future, cause);
}

static void block_future(farcall_future *future) {
    future->stage = FC_BLOCKED;
    future->follows_others = true;
    fc_list_remove(&future->link);
    fc_list_push_back(&future->pool->backend->blocked, &future->submission.job.in_pool);
}

static bool absorb_result(struct fc_submission *submission, const struct fc_ranges *units,
                          const farcall_value *result, farcall_error **error) {
    const struct fc_task task = {.first = units->items->first, .count = units->units};
    farcall_future *future = future_of(submission);
    const struct fc_job_kind *kind = future->job->kind;
    struct fc_backend *backend = future->pool->backend;
    bool is_watched = fc_run_lock(future);
    bool is_absorbed = kind->absorb(&future->run, &task, result, error);
    future->units_done += is_absorbed ? task.count : 0;
    future->started = submission->job.started;
    bool is_complete = future->units_done == future->run.units;
    bool may_extend = is_complete && kind->extend && !future->pass;
    uint64_t more_units = may_extend ? kind->extend(&future->run) : 0;
    if (more_units)
        future->run.units = more_units;
    fc_run_unlock(future, is_watched);
    if (!is_absorbed)
        return false;

    if (kind->report && (more_units || !is_complete))
        future->can_report = true;
    if (future->recording)
        fc_recording_note_done(future, units);
    if (is_complete && submission->job.plan.may_grow)
        backend->calls->extend(backend, submission, more_units);
    return true;
}

static void note_held(struct fc_submission *submission, uint64_t units) {
    future_of(submission)->units_run = units;
    future_of(submission)->started = submission->job.started;
}

static void take_output(struct fc_submission *submission, uint64_t stream, uint64_t offset,
                        const farcall_value *bytes) {
    farcall_future *future = future_of(submission);
    const farcall_options *options = future->pool->options;
    if (!submission->task || !future->job->kind->take_output)
        return;
    future->job->kind->take_output(&future->run, stream, offset, bytes);
    if (stream == FC_ATTEMPT_BEGINS && offset && future->recording)
        fc_recording_note_attempt(future, offset);
    fc_output_give_to_reader(future, stream, offset, bytes);
    char *news = fc_attempts_take_news(&future->run);
    if (news)
        fc_options_notify(options, FARCALL_WARNING, "%s", news);
    free(news);
}

/* The user hears of what is left even when the pool is closing or lost, and no result is printed.
 * For the same reason an attempt that has answered before its workers went counts as cut short. */
static void complete_output(farcall_future *future, const farcall_error *cause) {
    const farcall_options *options = future->pool->options;
    struct fc_buffer left = {0};
    bool lacks_workers = fc_is_lack_of_workers(farcall_error_status(cause));
    bool is_cancelled = farcall_error_status(cause) == FARCALL_CANCELLED;
    if (lacks_workers) {
        farcall_value_free(future->run.output);
        future->run.output = NULL;
    }
    future->job->kind->complete_output(&future->run, future->recording != NULL, &left,
                                       &future->error);
    if (cause && left.size)
        fc_error_set(&future->error, farcall_error_status(cause), "%s; %s",
                     farcall_error_message(cause), fc_buffer_text(&left));
    /* Not by fc_options_notify, which would cut a long text short. */
    if (left.size && (is_cancelled || lacks_workers) && options->notice)
        options->notice(options->notice_context, FARCALL_NOTE, fc_buffer_text(&left));
    fc_buffer_release(&left);
}

static void make_reply(farcall_future *future) {
    farcall_value *reply = future->job->kind->finish(&future->run, &future->error);
    if (future->run.stopped)
        FC_ADD(reply, "stopped", farcall_value_string(future->run.stopped));
    FC_ADD(reply, "seconds", farcall_value_float(future->submission.earlier_seconds));
    FC_ADD(reply, "retries", farcall_value_uint(future->earlier.retries));
    FC_ADD(reply, "workers", fc_value_share(future->earlier.shares));
    future->run.output = reply;
}

/* The caller frees it. */
static farcall_error *explain_cancel(const farcall_future *future) {
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_CANCELLED, "%s",
                 future->job->stream ? FC_TASK_CANCELLED_TEXT : FC_CANCELLED_TEXT);
    return cause;
}

static void conclude_run(farcall_future *future, struct fc_outcome outcome) {
    const struct fc_job_kind *kind = future->job->kind;
    if (!outcome.cause && kind->read_answer) {
        future->run.output = kind->read_answer(outcome.output, &future->error);
    } else if (outcome.cause || !kind->finish) {
        future->run.output = outcome.output;
    } else {
        fc_passes_add(future, outcome);
        if (fc_passes_ask_for_next(future)) {
            future->stage = FC_BLOCKED;
            move_on(&future->node);
            return;
        }
        if (!future->error)
            make_reply(future);
    }
    if (kind->complete_output)
        complete_output(future, outcome.cause);
    if (outcome.cause)
        fc_replay_explain(future->job, outcome.cause, &future->error);
    fc_run_settle(future, outcome.cause);
}

/* Whatever befalls a command or its pool while it is stopping, it has been cancelled. */
static void end_run(struct fc_submission *submission, struct fc_outcome outcome) {
    farcall_future *future = future_of(submission);
    farcall_error *cancel = NULL;
    if (outcome.cause && future->was_cancelled)
        outcome.cause = cancel = explain_cancel(future);
    conclude_run(future, outcome);
    farcall_error_free(cancel);
}

static void hand_to_backend(farcall_future *future, const struct fc_submission_calls *calls) {
    struct fc_backend *backend = future->pool->backend;
    future->stage = FC_WITH_BACKEND;
    future->submission.calls = calls;
    fc_list_push_back(&future->pool->with_backend, &future->link);
    backend->calls->submit(backend, &future->submission);
}

/* The time of --for covers earlier runs too. */
static void plan_stop(farcall_future *future) {
    struct fc_plan *plan = &future->submission.job.plan;
    if (future->is_asked_to_stop)
        plan->stop_seconds = FC_AT_ONCE;
    else if (plan->stop_seconds > 0)
        plan->stop_seconds =
            fmax(plan->stop_seconds - future->submission.earlier_seconds, FC_AT_ONCE);
}

/* Whether a pass that was resumed has anything left to run. This may extend it. */
static bool has_work_left(farcall_future *future) {
    struct fc_job *job = &future->submission.job;
    const struct fc_job_kind *kind = future->job->kind;
    const struct fc_ranges *done = job->done_before;
    if (done->units == future->run.units) {
        uint64_t more_units = kind->extend && !future->pass ? kind->extend(&future->run) : 0;
        if (!more_units)
            return false;
        job->plan.units = future->run.units = more_units;
    }
    bool can_stop_here = done->units == fc_ranges_end(done) &&
                         (!job->plan.stop_step || done->units % job->plan.stop_step == 0);
    return !can_stop_here || job->plan.stop_seconds != FC_AT_ONCE;
}

static void begin_run(farcall_future *future) {
    static const struct fc_submission_calls calls = {absorb_result, note_held, take_output,
                                                     end_run};
    const struct fc_job_kind *kind = future->job->kind;
    bool has_begun = true;
    if (future->pass)
        fc_passes_prepare(future);
    else if (future->recording && kind->resume)
        has_begun = fc_recording_resume(future);
    else if (kind->begin)
        has_begun = kind->begin(&future->run, &future->error);
    else
        has_begun = fc_output_check_reader(future, &future->error);
    if (!future->pass && future->job->count)
        plan_stop(future);
    if (!has_begun)
        fc_run_settle(future, future->error);
    else if (future->submission.job.done_before && !has_work_left(future))
        end_run(&future->submission, (struct fc_outcome){.output = farcall_value_list()});
    else
        hand_to_backend(future, &calls);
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
    static const struct fc_submission_calls calls = {NULL, NULL, take_output, spread_over_workers};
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
    const farcall_future *failed = fc_future_of(fc_node_first_failed(&future->node));
    const farcall_error *cause = failed->error;
    if (fc_future_is_for_all(future))
        future->run.output = fc_value_share(failed->run.output);
    if (!fc_future_is_for_all(future) && farcall_error_status(cause) != FARCALL_SKIPPED)
        fc_error_set(&future->error, FARCALL_SKIPPED, "a job before it did not succeed: %s",
                     farcall_error_message(cause));
    fc_run_settle(future, cause);
}

static void end_as_cancelled(farcall_future *future) {
    farcall_error *cause = explain_cancel(future);
    fc_run_end(future, cause);
    farcall_error_free(cause);
}

static void advance_future(farcall_future *future) {
    const farcall_error *failure = future->pool->backend->failure;
    bool is_new = future->stage == FC_SUBMITTED;
    if (is_new)
        fc_node_start_waiting(&future->node);
    enum fc_readiness readiness = fc_node_readiness(&future->node);
    if (!is_new && readiness != FC_KEEP_WAITING)
        future->follows_others = false;
    if (failure)
        fc_run_settle(future, failure);
    else if (readiness == FC_KEEP_WAITING)
        block_future(future);
    else if (readiness == FC_GIVE_UP && future->was_cancelled)
        end_as_cancelled(future);
    else if (readiness == FC_GIVE_UP)
        give_up_after_failure(future);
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

static void cancel_run(farcall_future *future, enum fc_ending ending) {
    struct fc_backend *backend = future->pool->backend;
    future->was_cancelled = true;
    if (future->stage == FC_WITH_BACKEND && ending == FC_END_BY_CANCEL)
        backend->calls->cancel(backend, &future->submission);
    else
        end_as_cancelled(future);
}

/* A job for all workers stays for as long as any of its commands is stopping. */
static void cancel_future(farcall_future *future, enum fc_ending ending) {
    bool awaits_part = false;
    for (size_t i = 0; fc_future_is_for_all(future) && i < future->node.need_count; i++) {
        farcall_future *part = fc_future_of(future->node.needs[i].needed);
        cancel_run(part, ending);
        awaits_part |= part->stage == FC_WITH_BACKEND;
    }
    if (awaits_part)
        future->was_cancelled = true;
    else
        cancel_run(future, ending);
}

/* One that has not reached the backend is stopped on its way there. */
static void stop_future(farcall_future *future) {
    struct fc_backend *backend = future->pool->backend;
    if (future->stage == FC_WITH_BACKEND && !future->pass)
        backend->calls->stop(backend, &future->submission);
}

bool fc_runs_take_requests(farcall_pool *pool) {
    for (;;) {
        pthread_mutex_lock(&pool->lock);
        fc_list_take_all(&pool->moving, &pool->submitted);
        struct fc_list *link = fc_list_pop_front(&pool->cancelled);
        farcall_future *future = link ? FC_CONTAINER_OF(link, farcall_future, in_cancelled) : NULL;
        enum fc_ending ending = future ? future->ending : FC_END_BY_STOP;
        bool is_closing = pool->close_asked;
        pool->has_other_jobs = pool->unfinished > pool->unfinished_streamed || !pool->only_stream;
        pool->wake_sent = false;
        pthread_mutex_unlock(&pool->lock);
        if (!future)
            return is_closing;
        if (ending == FC_END_BY_STOP)
            stop_future(future);
        else
            cancel_future(future, ending);
    }
}

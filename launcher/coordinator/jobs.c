/* Submissions on their way through the core: their tasks going out, and the answers coming back. */
#include "launcher/coordinator/server.h"

#include "launcher/coordinator/gathering.h"
#include "proto/command.h"
#include "proto/support/clock.h"

#include <assert.h>
#include <math.h>

void fc_jobs_submit(struct fc_coordinator *coordinator, struct fc_submission *submission) {
    assert(!submission->task != !submission->question);
    submission->job.plan.awaits_every_worker = submission->question == FC_ASK_DEVICES;
    if (fc_submission_needs_workers(submission))
        fc_core_submit(&coordinator->core, &submission->job);
    else
        fc_list_push_back(&coordinator->questions, &submission->job.in_pool);
}

bool fc_jobs_admit(struct fc_core *core, struct fc_job *job) {
    struct fc_submission *submission = fc_submission_of(job);
    struct fc_client *client = fc_client_of(job);
    farcall_error *error = NULL;
    bool may_run = !client || fc_client_may_run(client, job, &error);
    if (may_run && submission->task)
        return true;
    if (may_run)
        submission->output = fc_roster_devices(fc_coordinator_of_core(core), job->submitter);
    fc_scheduler_end_job(&core->scheduler, job, error);
    farcall_error_free(error);
    return false;
}

static uint64_t flags_of(const struct fc_task *task) {
    uint64_t flags = 0;
    if (task->is_short)
        flags |= FC_TASK_IS_SHORT;
    if (task->is_whole)
        flags |= FC_TASK_MAY_STOP;
    if (task->launch_key)
        flags |= FC_TASK_MAY_JOIN;
    if (task->holding) {
        flags |= fc_task_is_collection(task) ? FC_TASK_COLLECTS : FC_TASK_HOLDS;
        flags |= (uint64_t)fc_holding_place(task->holding) << FC_HOLDING_SHIFT;
    }
    return flags;
}

static void send_to_executor(void *connection, const struct fc_message *message) {
    fc_connection_post(connection, message);
}

void fc_jobs_send_task(struct fc_worker *worker, const struct fc_task *task) {
    struct fc_submission *submission = fc_submission_of(task->job);
    struct fc_peer *peer = fc_peer_of(worker);
    if (worker->parent)
        fc_grants_send(peer, &task->job->plan.needs);
    if (worker->parent && !task->rank && fc_job_is_gathered(task->job))
        fc_gathering_begin(submission, worker);
    fc_meter_task_sent(worker);
    if (submission->assets)
        fc_store_provide(&peer->assets, submission->assets->items, submission->assets->count,
                         send_to_executor, peer->executor);
    struct fc_message message = {FC_TASK,
                                 {task->number, submission->task,
                                  submission->first_unit + task->first, task->count,
                                  flags_of(task) | (uint64_t)task->attempts << FC_ATTEMPT_SHIFT},
                                 submission->spec};
    fc_connection_post(peer->executor, &message);
}

/* Among thousands of short tasks, a submission has left the cache by the time of its answer. So
 * this fetches that of a later answer, and the future around it. */
static void prefetch_later_job(const struct fc_worker *worker) {
    enum {
        FUTURE_BYTES = 512,
        CACHE_LINE = 64
    };
    if (worker->task_count < 6)
        return;
    const struct fc_task *later = fc_task_at(worker->tasks.next->next->next->next->next);
    __builtin_prefetch(later->link.next);
    for (size_t offset = 0; later->job && offset < FUTURE_BYTES; offset += CACHE_LINE)
        __builtin_prefetch((const char *)later->job + offset);
}

static void keep_output(struct fc_job *job, const farcall_value *output) {
    struct fc_submission *submission = fc_submission_of(job);
    farcall_value_free(submission->output); /* of an earlier try */
    submission->output = fc_value_share(output);
}

static void keep_answer(const struct fc_task *task, bool has_failed, const farcall_value *output) {
    if (fc_job_is_gathered(task->job))
        fc_gathering_take_answer(fc_submission_of(task->job), task->rank, has_failed, output);
    else if (output || !has_failed)
        keep_output(task->job, output);
}

static void take_failure(const struct fc_worker *worker, struct fc_task *task,
                         const struct fc_message *answer, farcall_error **failure) {
    const farcall_value *cause = answer->body, *output = NULL;
    if (farcall_value_type(answer->body) == FARCALL_LIST) {
        cause = farcall_value_at(answer->body, 0);
        output = farcall_value_at(answer->body, 1);
    }
    if (task->job)
        keep_answer(task, true, output);
    task->could_not_start = answer->fields[2];
    fc_worker_blame(worker, failure, (farcall_status)answer->fields[1], fc_text_of(cause));
}

static bool pass_on_collected(struct fc_submission *submission, const struct fc_holding *holding,
                              const farcall_value *result, farcall_error **error) {
    struct fc_ranges units;
    if (!fc_holding_list_ranges(holding, &units))
        return fc_fail(error, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
    bool is_taken =
        !units.count || submission->calls->take_result(submission, &units, result, error);
    fc_ranges_release(&units);
    return is_taken;
}

static bool pass_on_result(struct fc_submission *submission, const struct fc_task *task,
                           const farcall_value *result, farcall_error **error) {
    if (fc_task_is_collection(task))
        return pass_on_collected(submission, task->holding, result, error);
    if (task->holding) {
        submission->calls->note_held(submission, task->job->done + task->job->held + task->count);
        return true;
    }
    struct fc_range range = {task->first, task->first + task->count};
    struct fc_ranges units = {.items = &range, .count = 1, .units = task->count};
    return submission->calls->take_result(submission, &units, result, error);
}

static void take_result(const struct fc_worker *worker, struct fc_task *task,
                        const farcall_value *result, farcall_error **failure) {
    struct fc_submission *submission = fc_submission_of(task->job);
    farcall_error *cause = NULL;
    if (!task->is_split) {
        keep_answer(task, false, result);
        return;
    }
    if (pass_on_result(submission, task, result, &cause))
        return;
    /* A full disk here, say, is not the worker's doing. */
    if (farcall_error_status(cause) == FARCALL_PROTOCOL)
        fc_worker_blame(worker, failure, FARCALL_PROTOCOL, farcall_error_message(cause));
    else
        fc_error_copy(failure, cause);
    farcall_error_free(cause);
}

void fc_jobs_take_answer(struct fc_peer *peer, const struct fc_message *answer) {
    struct fc_core *core = &peer->coordinator->core;
    struct fc_worker *worker = &peer->worker;
    struct fc_task *task = fc_scheduler_find_task(worker, answer->fields[0]);
    farcall_error *failure = NULL;
    if (!task)
        return;
    prefetch_later_job(worker);
    double seconds = 0;
    if (answer->type == FC_FAILED) {
        take_failure(worker, task, answer, &failure);
    } else {
        uint64_t undone = answer->fields[2];
        seconds = 1e-9 * (double)answer->fields[1];
        if (task->is_whole && undone > 0 && undone < task->count)
            fc_scheduler_shorten_task(&core->scheduler, task, undone, seconds);
        if (task->job)
            take_result(worker, task, answer->body, &failure);
    }
    fc_meter_task_ended(worker, task, !failure, seconds);
    fc_core_task_ended(core, worker, task, seconds, failure,
                       peer->coordinator->backend.net.read_at);
    farcall_error_free(failure);
}

static const farcall_value *origin_of(struct fc_peer *peer) {
    if (!peer->origin) {
        peer->origin = farcall_value_map();
        fc_put_count(peer->origin, "worker", peer->worker.id);
        fc_put_text(peer->origin, "host", fc_worker_host(&peer->worker));
    }
    return peer->origin;
}

void fc_jobs_take_output(struct fc_peer *peer, const struct fc_message *piece) {
    struct fc_task *task = fc_scheduler_find_task(&peer->worker, piece->fields[0]);
    if (!task || (!task->job && !task->cancelled_job))
        return;
    struct fc_job *job = task->job ? task->job : task->cancelled_job;
    struct fc_submission *submission = fc_submission_of(job);
    uint64_t stream = piece->fields[1];
    const farcall_value *body = piece->body;
    if (stream == FC_ATTEMPT_FAILED && task->may_continue)
        return; /* it has only heeded its warning */
    if (stream == FC_ATTEMPT_BEGINS) {
        keep_output(job, NULL); /* what an earlier try left no longer counts */
        body = origin_of(peer);
    }
    if (fc_job_is_gathered(job))
        fc_gathering_take_output(submission, task->rank, stream, piece->fields[2], body);
    else
        submission->calls->take_output(submission, stream, piece->fields[2], body);
}

void fc_jobs_settle(struct fc_scheduler *scheduler, struct fc_job *job,
                    const farcall_error *cause) {
    struct fc_submission *submission = fc_submission_of(job);
    struct fc_outcome outcome = {cause, submission->output, 0, job->retries};
    submission->output = NULL;
    if (fc_job_is_gathered(job))
        outcome.output = fc_gathering_finish(submission, cause);
    if (!cause && job->plan.first_chunk) {
        farcall_value_free(outcome.output);
        outcome.output =
            fc_roster_shares(FC_CONTAINER_OF(scheduler, struct fc_core, scheduler), job);
        outcome.seconds = round(1e9 * (fc_now() - job->started)) / 1e9;
    }
    submission->calls->end(submission, outcome);
}

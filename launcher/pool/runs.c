/* A future's way through the pool: submitted, held until workers are there, scheduled, settled. */
#include "launcher/attach/attach.h"

#include "proto/support/clock.h"

#include <inttypes.h>
#include <math.h>

static farcall_future *future_of(struct fc_job *job) {
    return FC_CONTAINER_OF(job, farcall_future, scheduled);
}

static struct fc_worker *worker_of(struct fc_seat *seat) {
    return FC_CONTAINER_OF(seat, struct fc_worker, seat);
}

static void park(farcall_future *future, enum fc_stage stage, struct fc_list *list) {
    future->stage = stage;
    fc_list_push_back(list, &future->link);
}

void fc_run_settle(farcall_future *future, const farcall_error *cause) {
    if (cause)
        fc_error_copy(&future->error, cause);
    else if (!future->run.output || future->run.output->incomplete)
        fc_error_set(&future->error, FARCALL_NO_MEMORY, "out of memory");
    if (future->can_report) {
        pthread_mutex_lock(&future->pool->lock);
        future->can_report = false;
        pthread_mutex_unlock(&future->pool->lock);
    }
    bool is_saving = future->recording && fc_recording_conclude(future);
    if (future->run.state)
        future->job->kind->end(&future->run);
    future->run.state = NULL;
    if (is_saving) {
        park(future, FC_SAVING, &future->pool->recorder.saving);
        return;
    }
    if (future->client)
        fc_relay_settled(future);
    future->stage = FC_SETTLED;
    fc_list_push_back(&future->pool->settled, &future->link);
    fc_needs_release(future);
    fc_dependents_wake(future);
}

void fc_run_end(farcall_future *future, const farcall_error *cause) {
    if (future->stage == FC_SCHEDULED && future->pool->uplink)
        fc_uplink_withdraw(future);
    if (future->stage == FC_SCHEDULED && !future->pool->uplink)
        fc_scheduler_end_job(&future->pool->scheduler, &future->scheduled, cause);
    else if (future->stage < FC_SAVING)
        fc_run_settle(future, cause);
}

void fc_runs_end_all(farcall_pool *pool, const farcall_error *cause) {
    /* Ending one may move others on, so the list of those comes last. */
    struct fc_list *lists[] = {&pool->scheduled, &pool->held, &pool->watching, &pool->blocked,
                               &pool->moving};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        while (!fc_list_is_empty(lists[i]))
            fc_run_end(fc_future_at(lists[i]->next), cause);
}

static bool find_seat(farcall_future *future) {
    farcall_pool *pool = future->pool;
    int64_t id = future->worker;
    if (id < 0 || pool->uplink)
        return true;
    if ((size_t)id >= pool->worker_count)
        return fc_fail(&future->error, FARCALL_BAD_INPUT,
                       "--on %" PRId64 ": there is no such worker; the last is %zu", id,
                       pool->worker_count - 1);
    if (pool->workers[id]->state == FC_GONE)
        fc_error_copy(&future->error, pool->workers[id]->cause);
    future->scheduled.only = &pool->workers[id]->seat;
    return !future->error;
}

static bool enqueue(farcall_future *future, const struct fc_ranges *done) {
    if (future->pool->uplink)
        return fc_uplink_forward(future, done, &future->error);
    if (future->client)
        return fc_relay_schedule(future, &future->error);
    if (done)
        return fc_scheduler_resume_job(&future->pool->scheduler, &future->scheduled, done) ||
               fc_fail(&future->error, FARCALL_NO_MEMORY, "out of memory");
    fc_scheduler_add_job(&future->pool->scheduler, &future->scheduled);
    return true;
}

static void schedule(farcall_future *future) {
    const struct fc_job_kind *kind = future->job->kind;
    const struct fc_ranges *done = NULL;
    future->scheduled.plan = future->job->plan;
    if (!find_seat(future) || (future->recording && kind->resume
                                   ? !(done = fc_recording_resume(future))
                                   : kind->begin && !kind->begin(&future->run, &future->error))) {
        fc_run_settle(future, future->error);
        return;
    }
    park(future, FC_SCHEDULED, &future->pool->scheduled);
    if (!enqueue(future, done))
        fc_run_settle(future, future->error);
}

static void skip(farcall_future *future, const farcall_future *failed) {
    farcall_status status = farcall_error_status(failed->error);
    if (status != FARCALL_SKIPPED)
        fc_error_set(&future->error, FARCALL_SKIPPED, "a job before it did not succeed: %s",
                     farcall_error_message(failed->error));
    fc_run_settle(future, failed->error);
}

void fc_run_spread(farcall_future *future, const farcall_value *devices) {
    if (fc_needs_run_on_all(future, farcall_value_get(devices, "workers"))) {
        park(future, FC_BLOCKED, &future->pool->blocked);
        return;
    }
    future->run.output = future->needs ? farcall_value_list() : NULL;
    fc_run_settle(future, NULL);
}

static void advance_on_all(farcall_future *future) {
    const farcall_future *failed = fc_needs_first_failed(future);
    if (!future->needs) {
        farcall_value *devices = fc_roster_devices(future->pool, NULL);
        fc_run_spread(future, devices);
        farcall_value_free(devices);
        return;
    }
    if (!failed)
        future->run.output = fc_needs_gather(future);
    fc_run_settle(future, failed ? failed->error : NULL);
}

/* In an attached pool. For a job on all workers, the server is first asked which there are. */
static void advance_to_server(farcall_future *future) {
    farcall_pool *pool = future->pool;
    if (future->worker == FC_ALL_WORKERS && future->needs) {
        advance_on_all(future);
    } else if (!fc_uplink_has_room(pool)) {
        park(future, FC_HELD, &pool->held);
    } else if (future->worker != FC_ALL_WORKERS) {
        schedule(future);
    } else {
        park(future, FC_SCHEDULED, &pool->scheduled);
        if (!fc_uplink_forward(future, NULL, &future->error))
            fc_run_settle(future, future->error);
    }
}

/* For a job that waits for no other, and whose result is not known. */
static void advance_to_work(farcall_future *future) {
    farcall_pool *pool = future->pool;
    bool has_tasks = future->job->kind->task != 0, is_for_all = future->worker == FC_ALL_WORKERS;
    bool needs_everyone = !has_tasks || (is_for_all && !future->needs);
    if (pool->uplink) {
        advance_to_server(future);
    } else if (future->job->kind->control) {
        fc_control_advance(future);
    } else if (future->job->kind->is_status) {
        future->run.output = fc_pool_status(pool);
        fc_run_settle(future, NULL);
    } else if (!pool->open_for_work || (needs_everyone && pool->reported < pool->worker_count) ||
               fc_presence_may_be_running(pool, future->job->kind->task)) {
        park(future, FC_HELD, &pool->held);
        fc_startup_need_workers(pool);
    } else if (future->client && !fc_client_may_run(future, &future->error)) {
        fc_run_settle(future, future->error);
    } else if (is_for_all) {
        advance_on_all(future);
    } else if (has_tasks) {
        schedule(future);
    } else {
        future->run.output = fc_roster_devices(pool, future->scheduled.party);
        fc_run_settle(future, NULL);
    }
}

static void advance(farcall_future *future) {
    farcall_pool *pool = future->pool;
    if (future->stage == FC_SUBMITTED)
        fc_needs_link(future);
    if (future->job->kind->task && !future->number)
        future->number = ++pool->last_job_number;
    const farcall_future *failed =
        future->worker == FC_ALL_WORKERS ? NULL : fc_needs_first_failed(future);
    if (pool->failure)
        fc_run_settle(future, pool->failure);
    else if (failed)
        skip(future, failed);
    else if (future->needs_unsettled)
        park(future, FC_BLOCKED, &pool->blocked);
    else if (future->recording && fc_recording_recall(future))
        fc_run_settle(future, future->error);
    else
        advance_to_work(future);
}

void fc_run_cancel(farcall_future *future) {
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_CANCELLED, "the job was cancelled");
    for (size_t i = 0; future->worker == FC_ALL_WORKERS && i < future->need_count; i++)
        fc_run_end(future->needs[i].needed, cause);
    fc_run_end(future, cause);
    farcall_error_free(cause);
}

/* Takes the new futures, and returns one that is to be cancelled, if there is one. */
static farcall_future *collect(farcall_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    fc_list_take_all(&pool->moving, &pool->submitted);
    struct fc_list *link = fc_list_pop_front(&pool->cancelled);
    pool->closing = pool->close_asked;
    pool->wake_sent = false;
    pthread_mutex_unlock(&pool->lock);
    return link ? FC_CONTAINER_OF(link, farcall_future, in_cancelled) : NULL;
}

void fc_runs_take_requests(farcall_pool *pool) {
    if (pool->held_may_move) {
        fc_list_take_all(&pool->moving, &pool->held);
        fc_list_take_all(&pool->moving, &pool->watching);
    }
    pool->held_may_move = false;
    for (farcall_future *future; (future = collect(pool));)
        fc_run_cancel(future);
    for (struct fc_list *link; (link = fc_list_pop_front(&pool->moving));)
        advance(fc_future_at(link));
}

bool fc_run_absorb(farcall_future *future, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error) {
    const struct fc_job_kind *kind = future->job->kind;
    if (!kind->absorb) {
        future->run.output = fc_value_share(result);
        return true;
    }
    /* Other threads read the state only once it can report, and most small jobs never get so far.
     */
    bool is_watched = future->can_report;
    if (is_watched)
        pthread_mutex_lock(&future->pool->lock);
    bool absorbed = kind->absorb(&future->run, task, result, error);
    future->units_done += absorbed ? task->count : 0;
    future->started = future->scheduled.started;
    bool is_complete = future->units_done == future->scheduled.plan.units;
    bool may_grow = kind->extend && is_complete;
    uint64_t units = may_grow ? kind->extend(&future->run) : 0;
    if (is_watched)
        pthread_mutex_unlock(&future->pool->lock);
    if (kind->report && absorbed && (units || !is_complete))
        future->can_report = true;
    if (absorbed && future->recording)
        fc_recording_note_task(future, task);
    if (may_grow && future->pool->uplink)
        fc_uplink_extend(future, units);
    else if (units)
        fc_scheduler_extend_job(&future->pool->scheduler, &future->scheduled, units);
    return absorbed;
}

/* A full disk here, say, is not the worker's doing. */
static void blame_for_absorbing(const struct fc_worker *worker, const farcall_error *cause,
                                farcall_error **failure) {
    if (farcall_error_status(cause) == FARCALL_PROTOCOL)
        fc_worker_blame(worker, failure, FARCALL_PROTOCOL, farcall_error_message(cause));
    else
        fc_error_copy(failure, cause);
}

/* Among thousands of short tasks, a future has left the cache by the time of its answer. So this
 * fetches those of the next answers, reading only what the calls before have fetched. */
static void fetch_following(const struct fc_seat *seat) {
    if (seat->task_count < 6)
        return;
    const struct fc_task *near =
        FC_CONTAINER_OF(seat->tasks.next->next->next, struct fc_task, link);
    const struct fc_task *far = FC_CONTAINER_OF(near->link.next->next, struct fc_task, link);
    __builtin_prefetch(far->link.next);
    for (size_t offset = 0; far->job && offset < sizeof(farcall_future); offset += 64)
        __builtin_prefetch((const char *)future_of(far->job) + offset);
    if (near->job)
        __builtin_prefetch(&future_of(near->job)->job->kind);
}

void fc_runs_take_answer(struct fc_worker *worker, const struct fc_message *answer) {
    struct fc_task *task = fc_scheduler_find_task(&worker->seat, answer->fields[0]);
    farcall_error *cause = NULL, *failure = NULL;
    if (!task)
        return;
    fetch_following(&worker->seat);
    uint64_t undone = answer->type == FC_DONE ? answer->fields[2] : 0;
    if (task->is_whole && undone > 0 && undone < task->count)
        fc_scheduler_shorten_task(&worker->pool->scheduler, task, undone,
                                  1e-9 * (double)answer->fields[1]);
    if (answer->type == FC_FAILED)
        fc_worker_blame(worker, &failure, (farcall_status)answer->fields[1],
                        fc_text_of(answer->body));
    else if (task->job && !fc_run_absorb(future_of(task->job), task, answer->body, &cause))
        blame_for_absorbing(worker, cause, &failure);
    if (!failure)
        fc_health_task_succeeded(worker, task);
    double seconds = failure ? 0 : 1e-9 * (double)answer->fields[1];
    fc_meter_task_ended(worker, task, !failure, seconds);
    fc_scheduler_task_ended(&worker->pool->scheduler, &worker->seat, task, seconds, failure,
                            worker->pool->net.read_at);
    farcall_error_free(cause);
    farcall_error_free(failure);
}

static uint64_t flags_of(const struct fc_task *task) {
    uint64_t flags = 0;
    if (task->is_short)
        flags |= FC_TASK_IS_SHORT;
    if (task->is_whole)
        flags |= FC_TASK_MAY_STOP;
    if (task->launch_key)
        flags |= FC_TASK_MAY_JOIN;
    return flags;
}

static void send_task(struct fc_seat *seat, const struct fc_task *task) {
    const farcall_job *job = future_of(task->job)->job;
    fc_meter_task_sent(worker_of(seat));
    if (job->asset)
        fc_worker_provide(worker_of(seat), job->asset);
    struct fc_message message = {
        FC_TASK,
        {task->number, job->kind->task, job->first_unit + task->first, task->count, flags_of(task)},
        job->spec};
    fc_worker_send(worker_of(seat)->executor, &message);
}

static void take_back(struct fc_seat *seat, uint64_t last) {
    fc_worker_send(worker_of(seat)->supervisor, &(struct fc_message){FC_TAKE_BACK, {last}, NULL});
}

static void abort_task(struct fc_seat *seat, uint64_t task, double grace) {
    fc_worker_send(worker_of(seat)->supervisor,
                   &(struct fc_message){FC_ABORT, {task, (uint64_t)(1e3 * grace)}, NULL});
}

static void settle_job(struct fc_job *job, const farcall_error *cause) {
    farcall_future *future = future_of(job);
    const struct fc_job_kind *kind = future->job->kind;
    double seconds = kind->finish ? round(1e9 * (fc_now() - job->started)) / 1e9 : 0;
    if (!cause && kind->finish &&
        (future->run.output = kind->finish(&future->run, &future->error))) {
        FC_ADD(future->run.output, "seconds", farcall_value_float(seconds));
        FC_ADD(future->run.output, "retries", farcall_value_uint(job->retries));
        FC_ADD(future->run.output, "workers", fc_roster_shares(future->pool, job));
    }
    fc_run_settle(future, cause);
}

const struct fc_actions fc_run_actions = {send_task, take_back, abort_task, settle_job};

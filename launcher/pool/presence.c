#include "launcher/pool/pool.h"

#include "launcher/providers/slurm/slurm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In seconds. */
#define KILLING_TIME 2.0 /* from a lease's end until its processes are dead */
#define LEAST_DEFAULT_PATIENCE 20.0

static const struct fc_message dismissal = {.type = FC_DISMISS};

static double reconnect_timeout(const farcall_pool *pool) {
    if (fc_option_has(pool->request.options, FC_OPT_RECONNECT_TIMEOUT))
        return fc_option_real(pool->request.options, FC_OPT_RECONNECT_TIMEOUT);
    return fmax(2 * pool->heartbeat_timeout, LEAST_DEFAULT_PATIENCE);
}

void fc_presence_put_terms(const struct fc_worker *worker, farcall_value *settings) {
    const farcall_pool *pool = worker->pool;
    fc_put_real(settings, "heartbeat_timeout", pool->heartbeat_timeout);
    fc_put_real(settings, "redial", reconnect_timeout(pool));
    fc_put_real(settings, "grace", pool->request.grace_seconds);
    char *key_file = pool->request.grace_seconds
                         ? fc_batch_file(&pool->request, worker->allocation->files, "key")
                         : NULL;
    if (key_file)
        farcall_value_put(settings, "key_file", farcall_value_bytes(key_file, strlen(key_file)));
    free(key_file);
    fc_put_count(settings, "direct", worker->presence.is_direct);
}

static bool has_effects(uint64_t task_kind) {
    return task_kind == FC_TASK_CALL || task_kind == FC_TASK_EXEC;
}

static bool has_task_with_effects(const struct fc_seat *seat) {
    for (const struct fc_list *at = seat->tasks.next; at != &seat->tasks; at = at->next) {
        const struct fc_job *job = FC_CONTAINER_OF(at, struct fc_task, link)->job;
        if (job && has_effects(FC_CONTAINER_OF(job, farcall_future, scheduled)->job->kind->task))
            return true;
    }
    return false;
}

static void close_supervisor(struct fc_worker *worker) {
    fc_connection_close(worker->supervisor);
    worker->supervisor = NULL;
}

static void release_tasks(struct fc_worker *worker) {
    struct fc_scheduler *scheduler = &worker->pool->scheduler;
    worker->presence.holds_tasks = false;
    if (worker->state != FC_GONE) {
        fc_scheduler_seat_stopped(scheduler, &worker->seat, 0, NULL);
        return;
    }
    fc_connection_part(worker->supervisor, &dismissal);
    worker->supervisor = NULL;
    fc_scheduler_remove_seat(scheduler, &worker->seat, worker->cause);
}

static void hold_or_release_tasks(struct fc_worker *worker) {
    struct fc_presence *presence = &worker->presence;
    presence->holds_tasks = presence->may_be_running && has_task_with_effects(&worker->seat);
    if (presence->holds_tasks)
        fc_scheduler_pause_seat(&worker->pool->scheduler, &worker->seat);
    else
        release_tasks(worker);
}

static void note_nothing_runs(struct fc_worker *worker) {
    worker->presence.may_be_running = false;
    if (worker->presence.holds_tasks)
        release_tasks(worker);
}

static void go_absent(struct fc_worker *worker, double lease_left, const char *why) {
    farcall_pool *pool = worker->pool;
    close_supervisor(worker);
    fc_worker_drop_executor(worker, FC_ABSENT);
    worker->presence.seconds_to_wait = lease_left + KILLING_TIME + pool->tick_seconds;
    snprintf(worker->presence.why_absent, sizeof worker->presence.why_absent, "%s", why);
    fc_pool_notice(pool, FARCALL_WARNING, "worker %zu on %s: %s; it has %g s to reconnect",
                   worker->seat.id, fc_worker_host(worker), why, reconnect_timeout(pool));
    pool->watch.is_urgent = true; /* Slurm may know why */
    hold_or_release_tasks(worker);
}

/* The supervisor may be the first to have noticed, so the old connection may still seem open. */
static void take_back_in(struct fc_worker *worker) {
    struct fc_scheduler *scheduler = &worker->pool->scheduler;
    close_supervisor(worker);
    fc_worker_drop_executor(worker, FC_ABSENT);
    release_tasks(worker);
    fc_scheduler_taken_back(scheduler, &worker->seat, 0, 0); /* the answer will never come */
    fc_pool_notice(worker->pool, FARCALL_NOTE, "worker %zu on %s has reconnected", worker->seat.id,
                   fc_worker_host(worker));
}

bool fc_presence_join(struct fc_worker *worker, struct fc_connection *connection,
                      const struct fc_message *join) {
    struct fc_presence *presence = &worker->presence;
    bool is_same_supervisor =
        farcall_value_equal(worker->place, join->body) && join->fields[1] > presence->joins;
    if (worker->state == FC_GONE && is_same_supervisor)
        note_nothing_runs(worker);
    if (worker->state == FC_GONE || (worker->place && !is_same_supervisor)) {
        fc_connection_part(connection, &dismissal);
        return false;
    }
    if (worker->state != FC_EXPECTED)
        take_back_in(worker);
    *presence = (struct fc_presence){
        .joins = join->fields[1],
        .is_direct = join->fields[2] && join->fields[2] == fc_connection_peer_port(connection),
        .may_be_running = true};
    connection->owner = worker;
    worker->supervisor = connection;
    worker->silent_seconds = 0;
    return true;
}

void fc_presence_left(struct fc_worker *worker, const char *why) {
    close_supervisor(worker);
    worker->presence.may_be_running = false;
    fc_worker_retire(worker, FARCALL_WORKERS_LOST, why);
    note_nothing_runs(worker);
}

/* Anything on the way can reset a connection, and the supervisor need not have heard of it. */
void fc_presence_lost(struct fc_worker *worker, const char *why) {
    if (worker->supervisor->was_closed_by_peer && worker->presence.is_direct)
        fc_presence_left(worker, why);
    else if (worker->state == FC_GONE)
        close_supervisor(worker);
    else
        go_absent(worker, worker->pool->heartbeat_timeout, why);
}

void fc_presence_dismiss(struct fc_worker *worker) {
    farcall_pool *pool = worker->pool;
    if (worker->supervisor)
        worker->presence.seconds_to_wait =
            pool->heartbeat_timeout + KILLING_TIME + pool->tick_seconds;
    hold_or_release_tasks(worker);
    fc_worker_send(worker->supervisor, &dismissal);
}

void fc_presence_dismiss_all(farcall_pool *pool) {
    for (size_t i = 0; i < pool->worker_count; i++) {
        if (pool->batch.is_handed_over && pool->workers[i]->state != FC_GONE)
            close_supervisor(pool->workers[i]);
        fc_connection_part(pool->workers[i]->supervisor, &dismissal);
        pool->workers[i]->supervisor = NULL;
    }
}

static void give_up_waiting(struct fc_worker *worker) {
    char cause[sizeof worker->presence.why_absent + 80];
    snprintf(cause, sizeof cause, "%s, and it did not reconnect within --reconnect-timeout",
             worker->presence.why_absent);
    fc_worker_retire(worker, FARCALL_WORKERS_LOST, cause);
}

void fc_presence_tick(struct fc_worker *worker) {
    farcall_pool *pool = worker->pool;
    if (worker->state != FC_ABSENT && worker->state != FC_GONE) {
        /* The first tick may have come at once, so it does not count. */
        if (worker->supervisor && worker->silent_seconds > pool->heartbeat_timeout)
            go_absent(worker, 0, "it has been silent for longer than --heartbeat-timeout");
        worker->silent_seconds += pool->tick_seconds;
        return;
    }
    if ((worker->presence.seconds_to_wait -= pool->tick_seconds) <= 0)
        note_nothing_runs(worker);
    if (worker->state == FC_ABSENT && worker->seconds_in_state > reconnect_timeout(pool))
        give_up_waiting(worker);
}

void fc_presence_inherit(farcall_pool *pool, size_t first, double lease) {
    pool->batch.old_lease_seconds = lease + KILLING_TIME + pool->tick_seconds;
    for (size_t i = first; i < pool->worker_count; i++)
        pool->workers[i]->presence.has_old_lease = true;
}

bool fc_presence_may_be_running(const farcall_pool *pool, uint64_t task_kind) {
    return pool->batch.old_lease_seconds > 0 && has_effects(task_kind);
}

/* Slurm kills what is left of a job that has ended, unless it has lost the node. */
static const struct fc_worker *find_old_lease(const farcall_pool *pool) {
    for (size_t i = 0; i < pool->worker_count; i++) {
        const struct fc_worker *worker = pool->workers[i];
        if (worker->presence.has_old_lease && (!fc_job_has_ended(&worker->allocation->job) ||
                                               fc_job_is(&worker->allocation->job, "NODE_FAIL")))
            return worker;
    }
    return NULL;
}

void fc_presence_tick_old_leases(farcall_pool *pool) {
    struct fc_batch *batch = &pool->batch;
    if (batch->old_lease_seconds <= 0)
        return;
    const struct fc_worker *missing = find_old_lease(pool);
    batch->old_lease_seconds = missing ? batch->old_lease_seconds - pool->tick_seconds : 0;
    pool->held_may_move |= batch->old_lease_seconds <= 0;
    if (!missing || !pool->open_for_work || fc_list_is_empty(&pool->held) ||
        batch->has_told_of_leases)
        return;
    batch->has_told_of_leases = true;
    fc_pool_notice(pool, FARCALL_NOTE,
                   "Slurm job %s has not reconnected and may still be running a task, so calls and "
                   "commands wait for up to %.0f s",
                   missing->allocation->job.id, ceil(batch->old_lease_seconds));
}

/* A pool at one moment, as plain data. docs/shell.md lists the keys. */
#include "launcher/attach/attach.h"

#include "proto/support/clock.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_JOBS = 100 /* of the pool's own that are described; there may be thousands */
};

static const char *state_of(const struct fc_worker *worker) {
    if (worker->is_leaving && worker->state != FC_GONE)
        return "leaving";
    switch (worker->state) {
    case FC_EXPECTED:
        return "waiting";
    case FC_WORKING:
        return worker->seat.task_count ? "busy" : "idle";
    case FC_ABSENT:
        return "reconnecting";
    case FC_GONE:
        return "lost";
    default:
        return worker->has_reported ? "restarting" : "starting";
    }
}

static uint64_t process_of(const farcall_future *future) {
    return future->client ? fc_get_count(future->client->about, "pid") : (uint64_t)getpid();
}

static double seconds_held(const struct fc_worker *worker, double now) {
    const struct fc_meter *meter = &worker->meter;
    return worker->device ? (worker->state == FC_GONE ? meter->left : now) - meter->joined : 0;
}

static void put_task(farcall_value *map, const struct fc_worker *worker, double now) {
    const struct fc_task *task = fc_running_task(worker);
    if (!task || !task->job) {
        fc_put_text(map, "task", NULL);
        return;
    }
    const farcall_future *future = FC_CONTAINER_OF(task->job, farcall_future, scheduled);
    bool has_rate = task->is_split && worker->seat.id < task->job->share_count;
    farcall_value *item = farcall_value_map();
    fc_put_count(item, "pid", process_of(future));
    fc_put_text(item, "title", future->job->title);
    fc_put_real(item, "seconds", now - worker->seat.busy_since);
    fc_put_real(item, "rate",
                has_rate         ? task->job->shares[worker->seat.id].rate
                : task->is_split ? 0
                                 : fc_meter_task_rate(&worker->meter, now));
    fc_put_text(item, "unit", task->is_split ? "samples" : "tasks");
    farcall_value_put(map, "task", item);
}

static farcall_value *describe_worker(const struct fc_worker *worker, double now) {
    const farcall_value *gpu = farcall_value_get(worker->device, "gpu");
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "id", worker->seat.id);
    fc_put_text(map, "host", worker->place ? fc_worker_host(worker) : NULL);
    fc_put_text(map, "state", state_of(worker));
    fc_put_text(map, "device", worker->device ? fc_get_text(worker->device, "device") : NULL);
    farcall_value_put(map, "gpu", gpu ? fc_value_share(gpu) : farcall_value_nil());
    fc_put_count(map, "threads", fc_get_count(worker->device, "threads"));
    put_task(map, worker, now);
    fc_put_count(map, "tasks", worker->meter.tasks);
    fc_put_real(map, "seconds", seconds_held(worker, now));
    fc_put_real(map, "busy_seconds", fc_meter_busy_seconds(worker, now));
    if (worker->state == FC_GONE)
        fc_put_text(map, "message", farcall_error_message(worker->cause));
    return map;
}

static bool was_given_back(const struct fc_worker *worker) {
    return worker->state == FC_GONE && farcall_error_status(worker->cause) == FARCALL_CANCELLED;
}

static farcall_value *describe_workers(const farcall_pool *pool, double now) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; i < pool->worker_count; i++)
        if (!was_given_back(pool->workers[i]))
            farcall_value_append(list, describe_worker(pool->workers[i], now));
    return list;
}

/* Workers that share a GPU each count for their part of it. */
static farcall_value *describe_hours(const farcall_pool *pool, bool of_gpus, double now) {
    double held = 0, used = 0;
    for (size_t i = 0; i < pool->worker_count; i++) {
        const struct fc_worker *worker = pool->workers[i];
        if (!worker->device || fc_worker_has_gpu(worker) != of_gpus)
            continue;
        held += seconds_held(worker, now);
        used += fc_meter_busy_seconds(worker, now);
    }
    double per_hour = 3600.0 * (of_gpus ? pool->request.workers_per_gpu : 1);
    farcall_value *map = farcall_value_map();
    fc_put_real(map, "used", used / per_hour);
    fc_put_real(map, "idle", fmax(held - used, 0) / per_hour);
    return map;
}

static bool has_started(const farcall_future *future) {
    return future->stage == FC_SCHEDULED && future->scheduled.started >= 0;
}

static farcall_value *describe_job(const farcall_future *future) {
    const struct fc_plan *plan =
        future->stage == FC_SCHEDULED ? &future->scheduled.plan : &future->job->plan;
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "pid", process_of(future));
    fc_put_text(map, "title", future->job->title);
    fc_put_text(map, "state", has_started(future) ? "running" : "waiting");
    fc_put_count(map, "done", future->units_done);
    fc_put_count(map, "total", plan->units);
    fc_put_text(map, "unit", plan->first_chunk ? "samples" : "tasks");
    double seconds = has_started(future) ? fc_now() - future->scheduled.started : 0;
    fc_put_real(map, "seconds", future->earlier_seconds + seconds);
    return map;
}

/* To its user a sweep or a list of commands is one job. NULL if the client has no work. */
static farcall_value *describe_client(const struct fc_client *client) {
    const farcall_future *shown = NULL;
    for (size_t slot = 0; slot < client->slots && !(shown && has_started(shown)); slot++)
        if (client->futures[slot] && client->futures[slot]->job->kind->task)
            shown = client->futures[slot];
    if (!shown)
        return NULL;
    farcall_value *map = describe_job(shown);
    fc_put_text(map, "title", fc_get_text(client->about, "command"));
    if (client->submitted > 1) {
        fc_put_count(map, "done", client->settled);
        fc_put_count(map, "total", client->submitted);
        fc_put_text(map, "unit", "tasks");
        fc_put_real(map, "seconds", fc_now() - client->attached);
    }
    return map;
}

static void put_jobs(farcall_value *map, const farcall_pool *pool) {
    const struct fc_list *lists[] = {&pool->scheduled, &pool->held, &pool->blocked};
    const struct fc_list *clients = pool->server ? &pool->server->clients : NULL;
    farcall_value *jobs = farcall_value_list(), *job;
    for (struct fc_list *at = clients ? clients->next : NULL; at != clients; at = at->next)
        if ((job = describe_client(fc_client_at(at))))
            farcall_value_append(jobs, job);
    uint64_t count = farcall_value_length(jobs);
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        for (struct fc_list *at = lists[i]->next; at != lists[i]; at = at->next)
            if (!fc_future_at(at)->client && fc_future_at(at)->job->kind->task &&
                count++ < MOST_JOBS)
                farcall_value_append(jobs, describe_job(fc_future_at(at)));
    farcall_value_put(map, "jobs", jobs);
    fc_put_count(map, "job_count", count);
}

/* Slurm is asked rarely, and a worker that has connected is newer word than its last. */
static const char *state_of_allocation(const struct fc_allocation *allocation) {
    const struct fc_slurm_job *job = &allocation->job;
    if (allocation->has_joined && (!*job->state || fc_job_is(job, "PENDING")))
        return "RUNNING";
    return *job->state ? job->state : *job->id ? "PENDING" : "SUBMITTING";
}

static void put_time_until(farcall_value *map, const char *key, time_t moment) {
    if (moment)
        fc_put_real(map, key, fmax(difftime(moment, time(NULL)), 0));
    else
        fc_put_text(map, key, NULL);
}

static farcall_value *describe_allocation(const struct fc_allocation *allocation) {
    const struct fc_slurm_job *job = &allocation->job;
    const char *state = state_of_allocation(allocation);
    bool is_pending = strcmp(state, "PENDING") == 0;
    bool has_reason = is_pending && *job->reason && strcmp(job->reason, "None") != 0;
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "id", *job->id ? job->id : NULL);
    fc_put_text(map, "state", state);
    fc_put_text(map, "reason", has_reason ? job->reason : NULL);
    fc_put_count(map, "workers", allocation->workers);
    put_time_until(map, "seconds_to_start", is_pending ? job->start : 0);
    put_time_until(map, "seconds_left", fc_job_is(job, "RUNNING") ? job->end : 0);
    return map;
}

static farcall_value *describe_allocations(const farcall_pool *pool) {
    farcall_value *list = farcall_value_list();
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next)
        if (fc_allocation_at(at)->stage != FC_JOB_ENDED)
            farcall_value_append(list, describe_allocation(fc_allocation_at(at)));
    return list;
}

farcall_value *fc_pool_status(farcall_pool *pool) {
    double now = fc_now();
    pool->watch.is_wanted = true;
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "pool", fc_option_text(pool->request.options, FC_OPT_POOL));
    fc_put_count(map, "pid", (uint64_t)getpid());
    fc_put_text(map, "launcher", pool->request.launcher->name);
    fc_put_real(map, "seconds", now - pool->opened);
    farcall_value_put(map, "workers", describe_workers(pool, now));
    farcall_value_put(map, "allocations", describe_allocations(pool));
    put_jobs(map, pool);
    farcall_value_put(map, "gpu_hours", describe_hours(pool, true, now));
    farcall_value_put(map, "cpu_worker_hours", describe_hours(pool, false, now));
    return map;
}

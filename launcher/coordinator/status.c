/* A pool at one moment, as plain data. docs/reference/shell.md lists the keys. */
#include "launcher/coordinator/server.h"

#include "proto/support/clock.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_JOBS = 100 /* of the pool's own that are described; there may be thousands */
};

static const char *state_of(const struct fc_worker *worker, bool has_ranks) {
    if (worker->is_leaving && worker->state != FC_GONE)
        return "leaving";
    switch (worker->state) {
    case FC_EXPECTED:
        return "waiting";
    case FC_WORKING:
        if (worker->task_count || has_ranks)
            return "busy";
        return worker->is_set_aside ? "aside" : "idle";
    case FC_ABSENT:
        return "reconnecting";
    case FC_GONE:
        return "lost";
    default:
        return worker->has_worked ? "restarting" : "starting";
    }
}

static double seconds_held(const struct fc_worker *worker, double now) {
    const struct fc_meter *meter = &fc_peer_of(worker)->meter;
    if (!worker->has_worked)
        return 0;
    return (worker->state == FC_GONE ? meter->left : now) - meter->joined;
}

static double rate_of(const struct fc_worker *worker, const struct fc_task *task, double now) {
    if (!task->is_split)
        return fc_meter_task_rate(&fc_peer_of(worker)->meter, now);
    return worker->id < task->job->share_count ? task->job->shares[worker->id].rate : 0;
}

static farcall_value *describe_task(const struct fc_worker *worker, double now) {
    const struct fc_task *task = fc_first_task(worker);
    if (!task || !task->job)
        return farcall_value_nil();
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "pid", fc_process_of(task->job));
    fc_put_text(map, "title", fc_submission_of(task->job)->title);
    fc_put_real(map, "seconds", now - worker->busy_since);
    fc_put_real(map, "rate", rate_of(worker, task, now));
    fc_put_text(map, "unit", task->is_split ? "samples" : "tasks");
    return map;
}

static farcall_value *describe_worker(const struct fc_worker *worker, double now) {
    const struct fc_peer *peer = fc_peer_of(worker);
    const farcall_value *gpu = farcall_value_get(peer->device, "gpu");
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "id", worker->id);
    fc_put_text(map, "host", worker->facts.host);
    farcall_value *ranks = fc_describe_ranks_on(worker, now);
    fc_put_text(map, "state", state_of(worker, farcall_value_length(ranks) > 0));
    fc_put_text(map, "device", peer->device ? fc_get_text(peer->device, "device") : NULL);
    farcall_value_put(map, "gpu", gpu ? fc_value_share(gpu) : farcall_value_nil());
    farcall_value_put(map, "gpu_use", fc_gauge_describe(fc_peer_of(worker), now));
    fc_put_count(map, "threads", fc_get_count(peer->device, "threads"));
    farcall_value_put(map, "task", describe_task(worker, now));
    farcall_value_put(map, "ranks", ranks);
    fc_put_count(map, "tasks", peer->meter.tasks);
    fc_put_real(map, "seconds", seconds_held(worker, now));
    fc_put_real(map, "busy_seconds",
                fmin(fc_meter_busy_seconds(worker, now), seconds_held(worker, now)));
    if (worker->state == FC_GONE)
        fc_put_text(map, "message", farcall_error_message(worker->cause));
    return map;
}

static bool was_given_back(const struct fc_worker *worker) {
    return worker->state == FC_GONE && farcall_error_status(worker->cause) == FARCALL_CANCELLED;
}

static farcall_value *describe_workers(const struct fc_coordinator *coordinator, double now) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; i < coordinator->core.worker_count; i++)
        if (!was_given_back(coordinator->core.workers[i]))
            farcall_value_append(list, describe_worker(coordinator->core.workers[i], now));
    return list;
}

/* Workers that share a GPU each count for their part of it. */
static farcall_value *describe_hours(const struct fc_coordinator *coordinator, bool of_gpus,
                                     double now) {
    double held = 0, used = 0;
    for (size_t i = 0; i < coordinator->core.worker_count; i++) {
        const struct fc_worker *worker = coordinator->core.workers[i];
        if (!worker->has_worked || (worker->facts.gpu_uuid != NULL) != of_gpus)
            continue;
        const struct fc_request *request = fc_request_of(&coordinator->fleet, worker->allocation);
        unsigned sharers = of_gpus ? request->workers_per_gpu : 1;
        held += seconds_held(worker, now) / sharers;
        used += fc_meter_busy_seconds(worker, now) / sharers;
    }
    farcall_value *map = farcall_value_map();
    fc_put_real(map, "used", used / 3600);
    fc_put_real(map, "idle", fmax(held - used, 0) / 3600);
    return map;
}

static bool has_started(const struct fc_job *job) {
    return job->is_scheduled && job->started >= 0;
}

static farcall_value *describe_job(const struct fc_submission *submission) {
    const struct fc_job *job = &submission->job;
    double seconds = has_started(job) ? fc_now() - job->started : 0;
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "pid", fc_process_of(job));
    fc_put_text(map, "title", submission->title);
    fc_put_text(map, "state", has_started(job) ? "running" : "waiting");
    fc_put_count(map, "done", job->done + job->held);
    fc_put_count(map, "total", job->plan.units);
    fc_put_text(map, "unit", job->plan.first_chunk ? "samples" : "tasks");
    fc_put_real(map, "seconds", job->is_scheduled ? submission->earlier_seconds + seconds : 0);
    return map;
}

/* To its user a sweep or a list of commands is one job. NULL if the client has no work. */
static farcall_value *describe_client(const struct fc_client *client) {
    const struct fc_submission *shown = NULL;
    for (size_t slot = 0; slot < client->slots && !(shown && has_started(&shown->job)); slot++)
        if (client->submissions[slot] && client->submissions[slot]->task)
            shown = client->submissions[slot];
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

static farcall_value *describe_own_job(const struct fc_coordinator *coordinator,
                                       const struct fc_submission *submission,
                                       const struct fc_list *list) {
    farcall_value *map = describe_job(submission);
    if (list == &coordinator->backend.blocked)
        fc_put_text(map, "waiting_for", "the jobs that it follows");
    else
        fc_put_waiting_for(map, &coordinator->core, &submission->job);
    return map;
}

static void put_jobs(farcall_value *map, const struct fc_coordinator *coordinator) {
    farcall_value *jobs = farcall_value_list();
    if (coordinator->server) {
        FC_LIST_EACH (at, &coordinator->server->clients) {
            farcall_value *job = describe_client(fc_client_at(at));
            if (job)
                farcall_value_append(jobs, job);
        }
    }
    uint64_t count = farcall_value_length(jobs);
    const struct fc_list *lists[] = {&coordinator->core.scheduler.all_jobs, &coordinator->core.held,
                                     &coordinator->backend.blocked};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        FC_LIST_EACH (at, lists[i]) {
            const struct fc_submission *submission = fc_submission_at(at);
            if (!submission->job.submitter && submission->task && count++ < MOST_JOBS)
                farcall_value_append(jobs, describe_own_job(coordinator, submission, lists[i]));
        }
    }
    farcall_value_put(map, "jobs", jobs);
    fc_put_count(map, "job_count", count);
}

static farcall_value *describe_allocations(const struct fc_coordinator *coordinator) {
    const struct fc_provider_calls *provider = coordinator->fleet.request.provider->calls;
    farcall_value *list = farcall_value_list();
    FC_LIST_EACH (at, &coordinator->core.allocations)
        if (fc_allocation_at(at)->stage != FC_ALLOCATION_ENDED)
            farcall_value_append(list, provider->describe(fc_allocation_at(at)));
    return list;
}

farcall_value *fc_describe_status(struct fc_coordinator *coordinator) {
    double now = fc_now();
    coordinator->fleet.wants_status = true;
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "pool", fc_option_text(coordinator->fleet.request.options, FC_OPT_POOL));
    fc_put_count(map, "pid", (uint64_t)getpid());
    fc_put_text(map, "launcher", coordinator->fleet.request.provider->name);
    fc_put_real(map, "seconds", now - coordinator->opened);
    farcall_value_put(map, "workers", describe_workers(coordinator, now));
    farcall_value_put(map, "allocations", describe_allocations(coordinator));
    put_jobs(map, coordinator);
    farcall_value_put(map, "waiting", fc_describe_waiting_shapes(&coordinator->core));
    farcall_value_put(map, "gpu_hours", describe_hours(coordinator, true, now));
    farcall_value_put(map, "cpu_worker_hours", describe_hours(coordinator, false, now));
    return map;
}

/* A job that is split counts by the part of it that is done. */
static farcall_value *summarise_client(const struct fc_client *client) {
    farcall_value *map = farcall_value_copy(client->about);
    double done = (double)client->settled;
    for (size_t slot = 0; slot < client->slots; slot++) {
        const struct fc_submission *submission = client->submissions[slot];
        if (submission && submission->job.is_scheduled)
            done += (double)(submission->job.done + submission->job.held) /
                    (double)submission->job.plan.units;
    }
    fc_put_count(map, "id", client->number);
    fc_put_real(map, "seconds", fc_now() - client->attached);
    fc_put_count(map, "submitted", client->submitted);
    fc_put_real(map, "done", done);
    return map;
}

farcall_value *fc_server_summary(const struct fc_coordinator *coordinator) {
    const struct fc_server *server = coordinator->server;
    farcall_value *map = farcall_value_map(), *clients = farcall_value_list();
    fc_put_text(map, "pool", server->record.name);
    fc_put_text(map, "state", coordinator->core.opening.is_open ? "up" : "starting");
    fc_put_text(map, "host", server->record.host);
    fc_put_count(map, "pid", server->record.pid);
    fc_put_text(map, "launcher", coordinator->fleet.request.provider->name);
    fc_put_real(map, "seconds", fc_now() - coordinator->opened);
    fc_put_real(map, "idle_seconds", server->idle_seconds);
    farcall_value_put(map, "idle_timeout",
                      isinf(server->idle_limit) ? farcall_value_nil()
                                                : farcall_value_float(server->idle_limit));
    fc_roster_count_workers(&coordinator->core, map);
    FC_LIST_EACH (at, &server->clients)
        farcall_value_append(clients, summarise_client(fc_client_at(at)));
    farcall_value_put(map, "clients", clients);
    return map;
}

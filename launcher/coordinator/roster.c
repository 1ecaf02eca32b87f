/* A pool's workers as plain data. */
#include "launcher/coordinator/coordinator.h"

static farcall_value *identify_worker(const struct fc_worker *worker) {
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "id", worker->id);
    fc_put_text(map, "host", worker->facts.host);
    return map;
}

static farcall_value *describe_living(const struct fc_peer *peer) {
    farcall_value *map = identify_worker(&peer->worker);
    bool was_optional = peer->coordinator->fleet.request.device == FC_GPU_IF_WORKING;
    for (size_t i = 0; farcall_value_key(peer->device, i); i++)
        if (strcmp(farcall_value_key(peer->device, i), "share") != 0) /* which is for the core */
            farcall_value_put(map, farcall_value_key(peer->device, i),
                              fc_value_share(farcall_value_at(peer->device, i)));
    if (peer->worker.why_cpu)
        fc_put_text(map, "gpu_failed", was_optional ? "optional" : "required");
    fc_put_count(map, "pid", fc_get_count(peer->place, "pid"));
    return map;
}

static farcall_value *describe_gone(const struct fc_worker *worker) {
    farcall_value *map = identify_worker(worker);
    fc_put_text(map, "code", farcall_status_name(farcall_error_status(worker->cause)));
    fc_put_text(map, "message", farcall_error_message(worker->cause));
    return map;
}

farcall_value *fc_roster_devices(const struct fc_coordinator *coordinator,
                                 const struct fc_submitter *submitter) {
    farcall_value *reply = farcall_value_map();
    farcall_value *workers = farcall_value_list(), *failed = farcall_value_list();
    for (size_t i = 0; i < coordinator->core.worker_count; i++) {
        const struct fc_worker *worker = coordinator->core.workers[i];
        if (worker->is_leaving || !fc_submitter_may_use(submitter, worker))
            continue;
        if (worker->state != FC_GONE)
            farcall_value_append(workers, describe_living(fc_peer_of(worker)));
        else if (farcall_error_status(worker->cause) != FARCALL_CANCELLED) /* or was given back */
            farcall_value_append(failed, describe_gone(worker));
    }
    farcall_value_put(reply, "workers", workers);
    farcall_value_put(reply, "failed", failed);
    return reply;
}

static farcall_value *describe_share(const struct fc_peer *peer, uint64_t tasks) {
    farcall_value *map = identify_worker(&peer->worker);
    fc_put_text(map, "device", fc_get_text(peer->device, "device"));
    fc_put_count(map, "tasks", tasks);
    return map;
}

/* Every small job has one of two entries for each worker, so its results share those. */
static farcall_value *share_of(struct fc_peer *peer, uint64_t tasks) {
    if (tasks >= FC_USUAL_SHARES)
        return describe_share(peer, tasks);
    if (!peer->usual_shares[tasks])
        peer->usual_shares[tasks] = describe_share(peer, tasks);
    return fc_value_share(peer->usual_shares[tasks]);
}

void fc_roster_forget_shares(struct fc_peer *peer) {
    for (size_t tasks = 0; tasks < FC_USUAL_SHARES; tasks++) {
        farcall_value_free(peer->usual_shares[tasks]);
        peer->usual_shares[tasks] = NULL;
    }
}

farcall_value *fc_roster_shares(const struct fc_core *core, const struct fc_job *job) {
    farcall_value *list = fc_list_with_room(core->worker_count);
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *worker = core->workers[i];
        uint64_t tasks = i < job->share_count ? job->shares[i].tasks : 0;
        bool may_run =
            job->only ? job->only == worker : fc_submitter_may_use(job->submitter, worker);
        if (tasks || (worker->ready && may_run))
            farcall_value_append(list, share_of(fc_peer_of(worker), tasks));
    }
    return list;
}

void fc_roster_count_workers(const struct fc_core *core, farcall_value *map) {
    uint64_t ready = 0, gpus = 0, coming = 0, leaving = 0;
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *worker = core->workers[i];
        if (worker->state == FC_GONE)
            continue;
        if (worker->is_leaving) {
            leaving++;
        } else if (!worker->has_worked) {
            coming++;
        } else {
            ready++;
            gpus += worker->facts.gpu_uuid != NULL;
        }
    }
    fc_put_count(map, "workers", ready);
    fc_put_count(map, "gpus", gpus);
    fc_put_count(map, "coming", coming);
    fc_put_count(map, "leaving", leaving);
}

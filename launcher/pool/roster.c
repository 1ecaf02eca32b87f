/* A pool's workers as plain data, and as messages name them. */
#include "launcher/pool/pool.h"

const char *fc_worker_host(const struct fc_worker *worker) {
    return fc_get_text(worker->place, "host");
}

bool fc_worker_has_gpu(const struct fc_worker *worker) {
    return farcall_value_type(farcall_value_get(worker->device, "gpu")) == FARCALL_MAP;
}

void fc_worker_blame(const struct fc_worker *worker, farcall_error **error, farcall_status status,
                     const char *cause) {
    int exit_code = farcall_status_exit_code(status);
    if (exit_code < 1 || exit_code > 3) /* it came over the wire */
        status = FARCALL_PROTOCOL;
    fc_error_set(error, status, "worker %zu%s%s: %s", worker->seat.id, worker->place ? " on " : "",
                 fc_worker_host(worker), cause);
}

static farcall_value *identify(const struct fc_worker *worker) {
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "id", worker->seat.id);
    fc_put_text(map, "host", worker->place ? fc_worker_host(worker) : NULL);
    return map;
}

static farcall_value *describe(const struct fc_worker *worker) {
    farcall_value *map = identify(worker);
    for (size_t i = 0; farcall_value_key(worker->device, i); i++)
        farcall_value_put(map, farcall_value_key(worker->device, i),
                          fc_value_share(farcall_value_at(worker->device, i)));
    if (worker->why_cpu)
        fc_put_text(map, "gpu_failed",
                    worker->pool->request.device == FC_GPU_IF_WORKING ? "optional" : "required");
    fc_put_count(map, "pid", fc_get_count(worker->place, "pid"));
    return map;
}

static farcall_value *describe_gone(const struct fc_worker *worker) {
    farcall_value *map = identify(worker);
    fc_put_text(map, "code", farcall_status_name(farcall_error_status(worker->cause)));
    fc_put_text(map, "message", farcall_error_message(worker->cause));
    return map;
}

farcall_value *fc_roster_devices(const farcall_pool *pool, const struct fc_party *party) {
    farcall_value *reply = farcall_value_map();
    farcall_value *workers = farcall_value_list(), *failed = farcall_value_list();
    for (size_t i = 0; i < pool->worker_count; i++) {
        const struct fc_worker *worker = pool->workers[i];
        if (worker->is_leaving || !fc_party_may_use(party, &worker->seat))
            continue;
        if (worker->state != FC_GONE)
            farcall_value_append(workers, describe(worker));
        else if (farcall_error_status(worker->cause) != FARCALL_CANCELLED) /* or was given back */
            farcall_value_append(failed, describe_gone(worker));
    }
    farcall_value_put(reply, "workers", workers);
    farcall_value_put(reply, "failed", failed);
    return reply;
}

static farcall_value *describe_share(const struct fc_worker *worker, uint64_t tasks) {
    farcall_value *map = identify(worker);
    fc_put_text(map, "device", fc_get_text(worker->device, "device"));
    fc_put_count(map, "tasks", tasks);
    return map;
}

/* Every small job has one of two entries for each worker, so its results share those. */
static farcall_value *share_of(struct fc_worker *worker, uint64_t tasks) {
    if (tasks >= FC_USUAL_SHARES)
        return describe_share(worker, tasks);
    if (!worker->usual_shares[tasks])
        worker->usual_shares[tasks] = describe_share(worker, tasks);
    return fc_value_share(worker->usual_shares[tasks]);
}

void fc_roster_forget_shares(struct fc_worker *worker) {
    for (size_t tasks = 0; tasks < FC_USUAL_SHARES; tasks++) {
        farcall_value_free(worker->usual_shares[tasks]);
        worker->usual_shares[tasks] = NULL;
    }
}

farcall_value *fc_roster_shares(const farcall_pool *pool, const struct fc_job *job) {
    farcall_value *list = fc_list_with_room(pool->worker_count);
    for (size_t i = 0; i < pool->worker_count; i++) {
        struct fc_worker *worker = pool->workers[i];
        uint64_t tasks = i < job->share_count ? job->shares[i].tasks : 0;
        bool could_have_helped =
            worker->seat.ready &&
            (job->only ? job->only == &worker->seat : fc_party_may_use(job->party, &worker->seat));
        if (tasks || could_have_helped)
            farcall_value_append(list, share_of(worker, tasks));
    }
    return list;
}

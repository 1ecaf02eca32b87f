/* Workers' connections: their messages as the core's events. */
#include "launcher/coordinator/coordinator.h"

#include "proto/support/clock.h"

#include <string.h>
#include <sys/param.h>

static void tell_provider(struct fc_peer *peer) {
    struct fc_fleet *fleet = &peer->coordinator->fleet;
    if (fleet->request.provider->calls->hear && !peer->worker.parent)
        fleet->request.provider->calls->hear(fleet, &peer->worker);
}

static void take_supervisor(struct fc_peer *peer, struct fc_connection *connection,
                            const struct fc_message *join) {
    struct fc_core *core = &peer->coordinator->core;
    uint64_t joins = join->fields[1], port = join->fields[2];
    bool is_same = farcall_value_equal(peer->place, join->body) && joins > peer->joins;
    if (!fc_core_admit_supervisor(core, &peer->worker, is_same)) {
        fc_connection_send(connection, &(struct fc_message){.type = FC_DISMISS}, NULL);
        fc_connection_flush_and_close(connection);
        return;
    }
    connection->owner = peer;
    peer->supervisor = connection;
    peer->prints_seen = (struct fc_message){0};
    peer->joins = joins;
    peer->is_direct = port && port == fc_connection_peer_port(connection);
    if (!peer->place)
        peer->place = fc_value_share(join->body);
    peer->worker.facts.host = fc_get_text(peer->place, "host");
    peer->worker.facts.node = fc_get_text(peer->place, "node");
    fc_core_supervisor_joined(core, &peer->worker);
    tell_provider(peer);
}

static void warn_if_sharing(struct fc_coordinator *coordinator, const struct fc_worker *worker) {
    struct fc_core *core = &coordinator->core;
    size_t others = 0, last = 0;
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *other = core->workers[i];
        if (other != worker && other->state != FC_GONE && other->facts.gpu_uuid &&
            strcmp(other->facts.gpu_uuid, worker->facts.gpu_uuid) == 0) {
            others++;
            last = i;
        }
    }
    const struct fc_request *request = fc_request_of(&coordinator->fleet, worker->allocation);
    if (others >= request->workers_per_gpu && !request->has_gpu_parts)
        fc_core_notice(core, FARCALL_WARNING,
                       "workers %zu and %zu on %s share one GPU (%s). Ask for a GPU per worker, or "
                       "say --workers-per-gpu",
                       last, worker->id, fc_worker_host(worker), worker->facts.gpu_uuid);
}

static void greet_gpu(struct fc_peer *peer) {
    struct fc_core *core = &peer->coordinator->core;
    const struct fc_request *request = &peer->coordinator->fleet.request;
    const struct fc_worker *worker = &peer->worker;
    warn_if_sharing(peer->coordinator, worker);
    if (request->device == FC_GPU_IF_WORKING)
        fc_core_notice(core, FARCALL_NOTE, "worker %zu on %s uses %s", worker->id,
                       fc_worker_host(worker),
                       fc_get_text(farcall_value_get(peer->device, "gpu"), "name"));

    /* Only a worker can count this machine's GPUs, so the first tells how many more to start. */
    uint64_t wanted = fc_get_count(peer->device, "visible_gpus") * request->workers_per_gpu;
    if (request->one_per_gpu && worker->id == 0 && wanted > 1)
        core->actions->request_workers(core, (unsigned)wanted - 1, &core->failure);
}

static void read_share(struct fc_worker_facts *facts, const farcall_value *device) {
    const farcall_value *share = farcall_value_get(device, "share");
    const farcall_value *ids = farcall_value_get(share, "core_ids");
    bool has_ids = farcall_value_type(ids) == FARCALL_ARRAY && ids->dtype == FARCALL_U16;
    facts->own_gpus = fc_get_text(share, "own_gpus");
    facts->visible_gpus = fc_get_text(share, "visible_gpus");
    facts->core_ids = has_ids ? farcall_value_data(ids) : NULL;
    facts->core_id_count = has_ids ? ids->size / sizeof *facts->core_ids : 0;
    facts->threads = (uint32_t)MIN(fc_get_count(device, "threads"), FC_MOST_NODE_CORES);
    facts->node_cores = (uint32_t)fc_get_count(share, "node_cores");
    facts->node_memory = fc_get_count(share, "node_memory");
}

static void take_executor(struct fc_peer *peer, struct fc_connection *connection,
                          const struct fc_message *ready) {
    struct fc_worker *worker = &peer->worker;
    bool is_first = !worker->has_worked;
    connection->owner = peer;
    peer->executor = connection;
    farcall_value_free(peer->device);
    peer->device = fc_value_share(ready->body);
    fc_roster_forget_shares(peer);
    fc_store_release(&peer->assets);

    const farcall_value *gpu = farcall_value_get(peer->device, "gpu");
    worker->facts.gpu_uuid =
        farcall_value_type(gpu) == FARCALL_MAP ? fc_get_text(gpu, "uuid") : NULL;
    worker->facts.joins = ready->fields[2];
    read_share(&worker->facts, peer->device);
    peer->master_port = (uint16_t)ready->fields[4];
    fc_core_executor_ready(&peer->coordinator->core, worker, ready->fields[1], fc_now());
    if (is_first)
        tell_provider(peer);
    if (is_first && worker->facts.gpu_uuid)
        greet_gpu(peer);
}

/* A connection's first message says whose it is. */
static bool hear_stranger(struct fc_connection *connection, const struct fc_message *message) {
    const struct fc_core *core = &fc_coordinator_of(connection)->core;
    if (message->type == FC_COMPILE)
        return fc_compiling_take_request(connection, message);
    uint64_t id = message->fields[0], slot = message->fields[3];
    if (id >= core->worker_count || slot > core->slot_count)
        return false;
    struct fc_peer *peer = fc_peer_of(slot ? core->slots[slot - 1] : core->workers[id]);
    if (message->type == FC_JOIN)
        take_supervisor(peer, connection, message);
    else if (message->type == FC_READY && fc_worker_awaits_executor(&peer->worker))
        take_executor(peer, connection, message);
    return connection->owner != NULL;
}

/* A NUL ends a line as a newline does. */
static void pass_on_prints(struct fc_peer *peer, const struct fc_message *message) {
    struct fc_coordinator *coordinator = peer->coordinator;
    const char *text = fc_text_of(message->body);
    const char *end = text + (farcall_value_as_string(message->body) ? message->body->size : 0);
    uint64_t mark = message->fields[0] ? message->fields[0] : peer->prints_seen.fields[0];
    peer->prints_seen = (struct fc_message){FC_MARK_SEEN, {mark, message->fields[1]}, NULL};
    coordinator->speaker = &peer->worker;
    while (text < end) {
        size_t length = strcspn(text, "\n");
        fc_core_notice(&coordinator->core, FARCALL_PRINTED, "[%zu] %.*s", peer->worker.id,
                       (int)length, text);
        text += length + 1;
    }
    coordinator->speaker = NULL;
    fc_pacing_review(peer);
}

static bool hear_supervisor(struct fc_peer *peer, const struct fc_message *message) {
    struct fc_core *core = &peer->coordinator->core;
    struct fc_worker *worker = &peer->worker;
    fc_core_supervisor_heard(worker);
    if (worker->state == FC_GONE && message->type != FC_LEAVING)
        return true;
    switch (message->type) {
    case FC_LEAVING:
        fc_core_supervisor_lost(core, worker, true, "it was ended by a signal");
        return true;
    case FC_ENDING:
        fc_core_supervisor_ending(core, worker);
        return true;
    case FC_HEARTBEAT:
        fc_connection_post(peer->supervisor, message);
        return true;
    case FC_TAKEN_BACK:
        fc_scheduler_taken_back(&core->scheduler, worker, message->fields[0], message->fields[1]);
        return true;
    case FC_LOCATED:
        fc_scheduler_located(worker, message->fields[0],
                             (struct fc_sample_range){message->fields[1], message->fields[2]});
        return true;
    case FC_DIED:
        fc_core_executor_died(core, worker, message->fields[0], (farcall_status)message->fields[1],
                              fc_text_of(message->body));
        return true;
    case FC_GAUGED:
        return fc_gauge_take(peer, message->body);
    case FC_PRINTED:
        pass_on_prints(peer, message);
        return true;
    default:
        return false;
    }
}

static bool on_message(struct fc_connection *connection, const struct fc_message *message) {
    struct fc_peer *peer = connection->owner;
    if (!peer)
        return hear_stranger(connection, message);
    if (connection == peer->supervisor)
        return hear_supervisor(peer, message);
    if (message->type == FC_OUTPUT)
        fc_jobs_take_output(peer, message);
    else if (message->type == FC_DONE || message->type == FC_FAILED)
        fc_jobs_take_answer(peer, message);
    else
        return false;
    fc_pacing_review(peer);
    return true;
}

static void on_lost(struct fc_connection *connection, const char *why) {
    struct fc_peer *peer = connection->owner;
    if (!peer) {
        fc_compiling_forget(connection);
    } else if (connection == peer->supervisor) {
        /* Anything on the way can reset a connection, and the supervisor need not have heard. */
        bool has_left = connection->was_closed_by_peer && peer->is_direct;
        if (has_left && peer->worker.parent)
            fc_core_slot_closed(&peer->coordinator->core, &peer->worker);
        else
            fc_core_supervisor_lost(&peer->coordinator->core, &peer->worker, has_left, why);
    } else {
        fc_core_executor_closed(&peer->coordinator->core, &peer->worker);
    }
}

const struct fc_net_handlers fc_peer_handlers = {on_message, on_lost};

/* The core's actions: messages to workers, and calls of the provider. jobs.c has those for jobs. */
#include "launcher/coordinator/server.h"

#include <stdlib.h>

static struct fc_worker *new_worker(struct fc_core *core) {
    struct fc_peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return NULL;
    peer->coordinator = fc_coordinator_of_core(core);
    fc_store_init(&peer->assets, FC_EXECUTOR_BUDGET);
    return &peer->worker;
}

static void free_worker(struct fc_worker *worker) {
    struct fc_peer *peer = fc_peer_of(worker);
    farcall_value_free(peer->place);
    farcall_value_free(peer->gauge.readings);
    farcall_value_free(peer->origin);
    fc_store_release(&peer->assets);
    farcall_value_free(peer->device);
    fc_roster_forget_shares(peer);
    free(peer);
}

static void tell_supervisor(struct fc_worker *worker, enum fc_message_type type, uint64_t first,
                            uint64_t second) {
    fc_connection_post(fc_peer_of(worker)->supervisor,
                       &(struct fc_message){type, {first, second}, NULL});
}

static void take_back(struct fc_worker *worker, uint64_t last) {
    tell_supervisor(worker, FC_TAKE_BACK, last, 0);
}

static void abort_task(struct fc_worker *worker, uint64_t task, double grace) {
    tell_supervisor(worker, FC_ABORT, task, (uint64_t)(1e3 * grace));
}

static void locate_task(struct fc_worker *worker, uint64_t task) {
    tell_supervisor(worker, FC_LOCATE, task, 0);
}

static void signal_task(struct fc_worker *worker, uint64_t task, int signal) {
    tell_supervisor(worker, FC_SIGNAL, task, (uint64_t)signal);
}

static void expire_task(struct fc_worker *worker, uint64_t task) {
    tell_supervisor(worker, FC_TIME_IS_UP, task, 0);
}

static void start_slot(struct fc_worker *slot) {
    tell_supervisor(slot->parent, FC_START_SLOT, slot->slot_number + 1, 0);
}

static void dismiss_supervisor(struct fc_worker *worker) {
    tell_supervisor(worker, FC_DISMISS, 0, 0);
}

static void drop_holding(struct fc_worker *worker, unsigned place) {
    fc_connection_post(fc_peer_of(worker)->executor,
                       &(struct fc_message){FC_DROP_HOLDING, {place}, NULL});
}

static void start_executor(struct fc_worker *worker) {
    const struct fc_peer *peer = fc_peer_of(worker);
    const struct fc_policy *policy = &peer->coordinator->core.policy;
    const struct fc_request *request = fc_request_of(&peer->coordinator->fleet, worker->allocation);
    const char *ticket_file = worker->allocation ? worker->allocation->ticket_file : NULL;
    farcall_value *settings = fc_request_settings(
        request, worker->parent ? "it has only what its tasks need" : worker->why_cpu);
    fc_put_count(settings, "examine", worker->quarantine.fault != NULL);
    if (peer->coordinator->init)
        farcall_value_put(settings, "init", fc_value_share(peer->coordinator->init));

    /* The terms of its supervisor's lease. */
    fc_put_real(settings, "heartbeat_timeout", policy->heartbeat_timeout);
    fc_put_real(settings, "redial", policy->reconnect_timeout);
    fc_put_real(settings, "grace", request->grace_seconds);
    fc_put_count(settings, "direct", peer->is_direct);
    if (ticket_file)
        farcall_value_put(settings, "key_file",
                          farcall_value_bytes(ticket_file, strlen(ticket_file)));
    fc_connection_post(peer->supervisor,
                       &(struct fc_message){FC_START, {worker->last_number}, settings});
    farcall_value_free(settings);
}

static void close_executor(struct fc_worker *worker) {
    fc_connection_close(fc_peer_of(worker)->executor);
    fc_peer_of(worker)->executor = NULL;
}

static void close_supervisor(struct fc_worker *worker) {
    fc_connection_flush_and_close(fc_peer_of(worker)->supervisor);
    fc_peer_of(worker)->supervisor = NULL;
}

static struct fc_fleet *fleet_of(struct fc_core *core) {
    return &fc_coordinator_of_core(core)->fleet;
}

static const struct fc_provider_calls *provider_of(struct fc_core *core) {
    return fleet_of(core)->request.provider->calls;
}

static bool request_workers(struct fc_core *core, unsigned count, farcall_error **error) {
    return provider_of(core)->submit(fleet_of(core), count, error);
}

static bool request_for_needs(struct fc_core *core, const struct fc_needs *needs, unsigned workers,
                              const struct fc_allocation *like, farcall_error **error) {
    return provider_of(core)->submit_for(fleet_of(core), needs, workers, like, error);
}

static void give_back(struct fc_core *core, struct fc_allocation *allocation) {
    if (provider_of(core)->give_back)
        provider_of(core)->give_back(fleet_of(core), allocation);
}

static void explain_silence(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text) {
    provider_of(core)->explain_silence(fleet_of(core), allocation, text);
}

static void explain_failure(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text, farcall_status *status) {
    if (provider_of(core)->explain_failure)
        provider_of(core)->explain_failure(fleet_of(core), allocation, text, status);
}

static bool review_workers(struct fc_core *core) {
    return provider_of(core)->review_workers && provider_of(core)->review_workers(fleet_of(core));
}

static void give_notice(struct fc_core *core, farcall_level level, const char *text) {
    struct fc_coordinator *coordinator = fc_coordinator_of_core(core);
    if (coordinator->server && !coordinator->backend.is_closing)
        fc_server_notice(coordinator, level, text);
    fc_backend_notice(&coordinator->backend, level, "%s", text);
}

const struct fc_actions fc_coordinator_actions = {
    .tasks = {fc_jobs_send_task, take_back, abort_task, fc_jobs_settle, drop_holding, locate_task},
    .admit = fc_jobs_admit,
    .new_worker = new_worker,
    .free_worker = free_worker,
    .start_executor = start_executor,
    .close_executor = close_executor,
    .dismiss_supervisor = dismiss_supervisor,
    .close_supervisor = close_supervisor,
    .note_state = fc_meter_state_changed,
    .signal_task = signal_task,
    .expire_task = expire_task,
    .request_workers = request_workers,
    .request_for_needs = request_for_needs,
    .start_slot = start_slot,
    .give_back = give_back,
    .explain_silence = explain_silence,
    .explain_failure = explain_failure,
    .review_workers = review_workers,
    .notice = give_notice,
};

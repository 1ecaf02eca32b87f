/* The core's actions: which part of the coordinator, or of the provider, carries out each. */
#include "launcher/coordinator/server.h"

static struct fc_coordinator *coordinator_of(struct fc_core *core) {
    return FC_CONTAINER_OF(core, struct fc_coordinator, core);
}

static const struct fc_provider_calls *provider_of(struct fc_core *core) {
    return coordinator_of(core)->fleet.request.provider->calls;
}

static bool request_workers(struct fc_core *core, unsigned count, farcall_error **error) {
    return provider_of(core)->submit(&coordinator_of(core)->fleet, count, error);
}

static bool request_for_needs(struct fc_core *core, const struct fc_needs *needs, unsigned workers,
                              const struct fc_allocation *like, farcall_error **error) {
    return provider_of(core)->submit_for(&coordinator_of(core)->fleet, needs, workers, like, error);
}

static void give_back(struct fc_core *core, struct fc_allocation *allocation) {
    if (provider_of(core)->give_back)
        provider_of(core)->give_back(&coordinator_of(core)->fleet, allocation);
}

static void explain_silence(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text) {
    provider_of(core)->explain_silence(&coordinator_of(core)->fleet, allocation, text);
}

static void explain_failure(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text, farcall_status *status) {
    if (provider_of(core)->explain_failure)
        provider_of(core)->explain_failure(&coordinator_of(core)->fleet, allocation, text, status);
}

static bool review_workers(struct fc_core *core) {
    return provider_of(core)->review_workers &&
           provider_of(core)->review_workers(&coordinator_of(core)->fleet);
}

static void give_notice(struct fc_core *core, farcall_level level, const char *text) {
    struct fc_coordinator *coordinator = coordinator_of(core);
    if (coordinator->server && !coordinator->backend.is_closing)
        fc_server_notice(coordinator, level, text);
    fc_backend_notice(&coordinator->backend, level, "%s", text);
}

const struct fc_actions fc_coordinator_actions = {
    .tasks = {fc_jobs_send_task, fc_peer_take_back, fc_peer_abort, fc_jobs_settle,
              fc_peer_drop_holding, fc_peer_locate},
    .admit = fc_jobs_admit,
    .new_worker = fc_peer_new,
    .free_worker = fc_peer_free,
    .start_executor = fc_peer_start_executor,
    .close_executor = fc_peer_close_executor,
    .dismiss_supervisor = fc_peer_dismiss_supervisor,
    .close_supervisor = fc_peer_close_supervisor,
    .note_state = fc_meter_state_changed,
    .signal_task = fc_peer_signal_task,
    .expire_task = fc_peer_expire_task,
    .request_workers = request_workers,
    .request_for_needs = request_for_needs,
    .start_slot = fc_peer_start_slot,
    .give_back = give_back,
    .explain_silence = explain_silence,
    .explain_failure = explain_failure,
    .review_workers = review_workers,
    .notice = give_notice,
};

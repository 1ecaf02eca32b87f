/* The coordinator as a backend: its beginning, its turn, its tick and its end. */
#include "launcher/call/init.h"
#include "launcher/coordinator/server.h"

#include "launcher/options/forms.h"
#include "launcher/process/child.h"
#include "proto/support/clock.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

/* In seconds. */
#define KILLING_TIME 2.0
#define LEAST_DEFAULT_RECONNECT_TIMEOUT 20.0
#define DEFAULT_IDLE_TIMEOUT 60.0 /* with --max-workers; otherwise idle workers stay */

static struct fc_coordinator *coordinator_of(struct fc_backend *backend) {
    return FC_CONTAINER_OF(backend, struct fc_coordinator, backend);
}

static const struct fc_provider_calls *provider_of(const struct fc_coordinator *coordinator) {
    return coordinator->fleet.request.provider->calls;
}

static struct fc_policy policy_for(const struct fc_request *request) {
    const farcall_options *options = request->options;
    struct fc_policy policy = {
        .heartbeat_timeout = fc_option_real(options, FC_OPT_HEARTBEAT_TIMEOUT),
        .start_timeout = fc_option_real(options, FC_OPT_START_TIMEOUT),
        .killing_seconds = KILLING_TIME,
        .growth = request->provider->growth,
        .workers = request->workers,
        .max_workers = request->max_workers,
        .allocation_workers = request->job_workers,
        .keeps_ceiling = fc_option_has(options, FC_OPT_MAX_WORKERS),
        /* After a wait in a queue, some workers are better than none. On this machine there was no
         * wait, and a worker that the user asked for and cannot have is better known at once. */
        .needs_every_worker = !request->provider->program && !request->one_per_gpu,
        .awaits_queue = fc_option_has(options, FC_OPT_POOL),
        .may_renew = request->renewals < request->most_renewals,
        .is_last_renewal = request->most_renewals && request->renewals >= request->most_renewals,
        .wants_gpus = request->device != FC_USE_CPU,
        .may_fall_back = request->device == FC_GPU_IF_WORKING || options->is_checkup,
        .allocation_noun = request->provider->allocation_noun};
    double shortest = fmin(policy.heartbeat_timeout, policy.start_timeout);
    policy.tick_seconds = fmax(fmin(shortest / 8, 0.5), 0.01);
    policy.reconnect_timeout = fmax(2 * policy.heartbeat_timeout, LEAST_DEFAULT_RECONNECT_TIMEOUT);
    if (fc_option_has(options, FC_OPT_RECONNECT_TIMEOUT))
        policy.reconnect_timeout = fc_option_real(options, FC_OPT_RECONNECT_TIMEOUT);
    policy.idle_timeout = policy.keeps_ceiling ? DEFAULT_IDLE_TIMEOUT : INFINITY;
    if (fc_option_has(options, FC_OPT_IDLE_TIMEOUT))
        policy.idle_timeout = fc_option_real(options, FC_OPT_IDLE_TIMEOUT);
    return policy;
}

static bool start_listening(struct fc_coordinator *coordinator, struct fc_port_range ports,
                            farcall_error **error) {
    struct fc_fleet *fleet = &coordinator->fleet;
    struct fc_net *net = &coordinator->backend.net;
    const char *address = fc_option_text(fleet->request.options, FC_OPT_LISTEN);
    /* A named pool may be used from the other login nodes. */
    bool is_shared = coordinator->server && fleet->request.on_login_node;
    if (!address && !fleet->request.provider->program && !is_shared)
        address = "127.0.0.1";
    int socket = fc_endpoint_open(address, ports, &fleet->ticket, error);
    memcpy(fleet->ticket.key, net->key, sizeof fleet->ticket.key);
    if (socket < 0 || !fc_net_listen(net, socket, error))
        return false;
    return !coordinator->server || fc_server_publish(coordinator, !address, error);
}

static void launch_on_ports(struct fc_fleet *fleet, struct fc_port_range ports) {
    struct fc_coordinator *coordinator = FC_CONTAINER_OF(fleet, struct fc_coordinator, fleet);
    farcall_error **failure = &coordinator->core.failure;
    if (*failure || !start_listening(coordinator, ports, failure))
        return;
    if (!provider_of(coordinator)->begin || provider_of(coordinator)->begin(fleet, failure))
        fc_core_start(&coordinator->core, failure);
}

static void launch_workers(struct fc_coordinator *coordinator) {
    const struct fc_provider_calls *provider = provider_of(coordinator);
    const char *named_ports = fc_option_text(coordinator->backend.options, FC_OPT_PORTS);
    struct fc_port_range ports = {0};
    coordinator->has_launched = true;
    if (named_ports)
        fc_parse_ports(named_ports, &ports, NULL);
    else if (provider->find_ports && provider->find_ports(&coordinator->fleet, launch_on_ports))
        return;
    launch_on_ports(&coordinator->fleet, ports);
}

static void on_scheduler_timer(uv_timer_t *timer) {
    struct fc_coordinator *coordinator = timer->data;
    coordinator->scheduler_due = INFINITY;
    fc_scheduler_tick(&coordinator->core.scheduler, fc_now());
}

static void on_tick(uv_timer_t *timer) {
    struct fc_coordinator *coordinator = timer->data;
    struct fc_core *core = &coordinator->core;
    fc_net_expire_strangers(&coordinator->backend.net, fc_now());
    for (size_t i = 0; i < core->worker_count; i++)
        fc_meter_tick(core->workers[i], core->policy.tick_seconds);
    fc_core_tick(core, fc_now());
    if (core->opening.has_started && !core->failure && provider_of(coordinator)->poll)
        provider_of(coordinator)->poll(&coordinator->fleet);
    if (coordinator->server)
        fc_server_tick(coordinator);
    fc_trace_flush(&coordinator->backend.trace);
}

static bool begin_coordinator(struct fc_backend *backend, uv_loop_t *loop, farcall_error **error) {
    struct fc_coordinator *coordinator = coordinator_of(backend);
    uint64_t tick = (uint64_t)(1e3 * coordinator->core.policy.tick_seconds);
    coordinator->fleet.loop = loop;
    coordinator->opened = fc_now();
    fc_net_init(&backend->net, loop, &fc_peer_handlers);
    uv_timer_init(loop, &coordinator->scheduler_timer);
    uv_timer_init(loop, &coordinator->ticker);
    coordinator->scheduler_timer.data = coordinator->ticker.data = coordinator;
    uv_timer_start(&coordinator->ticker, on_tick, tick, tick);
    if (!fc_trace_open(&backend->trace, backend->options, error))
        return false;
    if (!backend->may_need_no_workers)
        launch_workers(coordinator);
    if (coordinator->core.failure)
        fc_error_copy(error, coordinator->core.failure);
    return !coordinator->core.failure;
}

static void submit_job(struct fc_backend *backend, struct fc_submission *submission) {
    struct fc_coordinator *coordinator = coordinator_of(backend);
    if (fc_submission_needs_workers(submission) && !coordinator->has_launched &&
        !coordinator->core.failure)
        launch_workers(coordinator);
    fc_jobs_submit(coordinator, submission);
}

static void extend_job(struct fc_backend *backend, struct fc_submission *submission,
                       uint64_t units) {
    fc_scheduler_extend_job(&coordinator_of(backend)->core.scheduler, &submission->job, units);
}

static void stop_job(struct fc_backend *backend, struct fc_submission *submission) {
    fc_scheduler_stop_job(&coordinator_of(backend)->core.scheduler, &submission->job);
}

static void cancel_job(struct fc_backend *backend, struct fc_submission *submission) {
    fc_scheduler_cancel_job(&coordinator_of(backend)->core.scheduler, &submission->job);
}

static void end_job(struct fc_backend *backend, struct fc_submission *submission,
                    const farcall_error *cause) {
    fc_scheduler_end_job(&coordinator_of(backend)->core.scheduler, &submission->job, cause);
}

/* Ends all jobs and gives the workers back. The ends of the provider's children are still to come.
 */
static void shut_down(struct fc_coordinator *coordinator, bool leaves_workers) {
    struct fc_core *core = &coordinator->core;
    if (coordinator->has_shut_down)
        return;
    coordinator->has_shut_down = true;
    coordinator->backend.failure = core->failure;
    if (coordinator->server)
        fc_server_end(coordinator);
    fc_core_end_jobs(core);
    fc_questions_answer(coordinator);
    fc_child_kill(coordinator->compiler);
    provider_of(coordinator)->close(&coordinator->fleet);
    fc_core_shut_down(core, leaves_workers);
    fc_net_close(&coordinator->backend.net);
    uv_timer_stop(&coordinator->ticker);
}

static void advance_core(struct fc_coordinator *coordinator) {
    struct fc_core *core = &coordinator->core;
    double now = fc_now();
    unsigned downs = coordinator->server ? coordinator->server->downs : 0;
    if (downs > 1 || (downs && !fc_core_wind_down(core)))
        fc_error_set(&core->failure, FARCALL_WORKERS_LOST, "it was shut down with `farcall down`");
    fc_core_advance(core, now);
    if (core->failure)
        shut_down(coordinator, false);
    fc_questions_answer(coordinator);
    double patience = fc_scheduler_patience(&core->scheduler);
    if (now + patience < coordinator->scheduler_due) {
        coordinator->scheduler_due = now + patience;
        uv_timer_start(&coordinator->scheduler_timer, on_scheduler_timer,
                       (uint64_t)(1e3 * patience), 0);
    }
}

static void flush_coordinator(struct fc_backend *backend) {
    struct fc_coordinator *coordinator = coordinator_of(backend);
    advance_core(coordinator);
    fc_net_flush(&backend->net);
    fc_pacing_review_all(coordinator);
    advance_core(coordinator); /* a write that failed has given its worker's tasks back */
    backend->has_tasks_ahead = coordinator->core.scheduler.tasks_ahead > 0;
}

static bool wind_down_coordinator(struct fc_backend *backend) {
    return fc_core_wind_down(&coordinator_of(backend)->core);
}

static void close_coordinator(struct fc_backend *backend, bool hands_over) {
    struct fc_coordinator *coordinator = coordinator_of(backend);
    const struct fc_provider_calls *provider = provider_of(coordinator);
    bool leaves_workers =
        hands_over && provider->hand_over && provider->hand_over(&coordinator->fleet);
    fc_error_set(&coordinator->core.failure, FARCALL_CANCELLED, "the pool was closed");
    shut_down(coordinator, leaves_workers);
    fc_questions_answer(coordinator);
    uv_close((uv_handle_t *)&coordinator->scheduler_timer, NULL);
    uv_close((uv_handle_t *)&coordinator->ticker, NULL);
}

static void free_coordinator(struct fc_backend *backend) {
    struct fc_coordinator *coordinator = coordinator_of(backend);
    struct fc_fleet *fleet = &coordinator->fleet;
    fc_trace_close(&backend->trace);
    if (fleet->state && provider_of(coordinator)->release)
        provider_of(coordinator)->release(fleet);
    free(fleet->state);
    fc_core_release(&coordinator->core);
    fc_server_free(coordinator->server);
    farcall_value_free(coordinator->init);
    fc_buffer_release(&coordinator->grant_text);
    fc_request_release(&fleet->request);
    sodium_memzero(&fleet->ticket, sizeof fleet->ticket);
    free(coordinator);
}

static bool prepare_coordinator(struct fc_coordinator *coordinator, const farcall_options *options,
                                farcall_error **error) {
    struct fc_fleet *fleet = &coordinator->fleet;
    if (!fc_request_init(&fleet->request, options, error))
        return false;
    struct fc_policy policy = policy_for(&fleet->request);
    fc_core_init(&coordinator->core, &policy, &fc_coordinator_actions);
    coordinator->backend.options = fleet->request.options;
    coordinator->scheduler_due = INFINITY;
    fc_list_init(&coordinator->questions);
    fc_list_init(&fleet->launches);
    fleet->core = &coordinator->core;
    fleet->handover = &coordinator->backend.handover;
    fleet->is_served = fc_option_has(options, FC_OPT_POOL);
    fleet->state = calloc(1, provider_of(coordinator)->state_size + 1);
    if (!fleet->state)
        return fc_fail_no_memory(error);
    if (!fc_init_read(options, &coordinator->init, error))
        return false;
    return !fleet->is_served || fc_server_prepare(coordinator, error);
}

struct fc_backend *fc_coordinator_new(const farcall_options *options, farcall_error **error) {
    static const struct fc_backend_calls calls = {
        begin_coordinator, submit_job,      extend_job,        stop_job,
        cancel_job,        end_job,         flush_coordinator, wind_down_coordinator,
        close_coordinator, free_coordinator};
    struct fc_coordinator *coordinator = calloc(1, sizeof *coordinator);
    if (!coordinator) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    coordinator->backend.calls = &calls;
    if (prepare_coordinator(coordinator, options, error))
        return &coordinator->backend;
    free_coordinator(&coordinator->backend);
    return NULL;
}

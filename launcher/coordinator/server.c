/* A pool that has a name: claiming that, showing that the pool lives, and ending when idle. */
#include "launcher/coordinator/server.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_IDLE_SECONDS 1800.0
#define UNSERVED_PATIENCE 1.0 /* seconds */

/* Where allocations come and go, the option is for each of them, and the pool stays. */
static double idle_limit_of(const struct fc_coordinator *coordinator) {
    if (!fc_option_has(coordinator->fleet.request.options, FC_OPT_IDLE_TIMEOUT))
        return DEFAULT_IDLE_SECONDS;
    double asked = fc_option_real(coordinator->fleet.request.options, FC_OPT_IDLE_TIMEOUT);
    return fc_core_is_elastic(&coordinator->core) ? fmax(asked, DEFAULT_IDLE_SECONDS) : asked;
}

bool fc_server_prepare(struct fc_coordinator *coordinator, farcall_error **error) {
    struct fc_server *server = coordinator->server = calloc(1, sizeof *server);
    const char *name = fc_option_text(coordinator->backend.options, FC_OPT_POOL);
    struct fc_line line;
    char pools[PATH_MAX];
    if (!server)
        return fc_fail_no_memory(error);
    server->log = -1;
    server->idle_limit = idle_limit_of(coordinator);
    fc_list_init(&server->clients);
    enum fc_finding finding = fc_reach(&server->record, name, &line, error);
    fc_line_close(&line);
    if (finding != FC_MISSING)
        return finding == FC_FOUND && fc_fail_taken(&server->record, error);
    return fc_home_path(pools, "pools", error) && fc_make_private_folder(pools, error) &&
           fc_make_private_folder(server->record.folder, error);
}

/* This comes before any worker is asked for, so the loser of a race has submitted nothing. */
bool fc_server_publish(struct fc_coordinator *coordinator, bool listens_everywhere,
                       farcall_error **error) {
    struct fc_server *server = coordinator->server;
    struct fc_record *record = &server->record;
    record->ticket = coordinator->fleet.ticket;
    record->pid = (unsigned long)getpid();
    record->listens_everywhere = listens_everywhere;
    fc_host_name(record->host);
    if (!fc_record_publish(record, error))
        return false;
    if (listens_everywhere && !coordinator->fleet.request.provider->program)
        snprintf(coordinator->fleet.ticket.addresses, sizeof coordinator->fleet.ticket.addresses,
                 "127.0.0.1");
    coordinator->backend.net.handlers = &fc_server_handlers;
    server->is_published = true;
    fc_log_begin(server);
    fc_log(server, "pool '%s' starts as process %lu on %s, with the %s launcher", record->name,
           record->pid, record->host, coordinator->fleet.request.provider->name);
    return true;
}

/* Looking at a pool, or staying attached to it, is not work. */
static bool has_worked(struct fc_coordinator *coordinator) {
    const struct fc_core *core = &coordinator->core;
    uint64_t answers = 0, before = coordinator->server->last_answers;
    bool is_busy = false;
    bool is_queueing =
        !core->scheduler.ready_workers && !fc_list_is_empty(&core->scheduler.all_jobs);
    for (size_t i = 0; i < core->worker_count; i++) {
        answers += core->workers[i]->answers;
        is_busy |= fc_worker_is_busy(core->workers[i]);
    }
    coordinator->server->last_answers = answers;
    return answers != before || is_busy || is_queueing || !core->opening.is_open;
}

static void follow_workers(struct fc_client *client) {
    farcall_error *error = NULL;
    if (client->submitter.job_count && !fc_client_choose_workers(client, &error))
        fc_relay_end_all(client, error);
    farcall_error_free(error);
}

/* A running task is never ended for another's sake, so this wait can be long. */
static void explain_if_unserved(struct fc_client *client) {
    const struct fc_core *core = &client->coordinator->core;
    bool has_rivals = core->scheduler.submitters.next != core->scheduler.submitters.previous;
    bool waits = fc_client_is_unserved(client) && core->scheduler.ready_workers && has_rivals;
    if (client->seconds_unserved > UNSERVED_PATIENCE)
        return; /* it has been told */
    client->seconds_unserved = waits ? client->seconds_unserved + core->policy.tick_seconds : 0;
    if (client->seconds_unserved > UNSERVED_PATIENCE)
        fc_client_notice(client, FARCALL_NOTE,
                         "waiting for a worker to finish another job's task; see `farcall jobs`");
}

void fc_server_tick(struct fc_coordinator *coordinator) {
    struct fc_core *core = &coordinator->core;
    struct fc_server *server = coordinator->server;
    if (core->failure || !server->is_published)
        return;
    FC_LIST_EACH (at, &server->clients) {
        follow_workers(fc_client_at(at));
        explain_if_unserved(fc_client_at(at));
    }
    fc_deadlock_tick(coordinator);
    server->idle_seconds =
        has_worked(coordinator) ? 0 : server->idle_seconds + core->policy.tick_seconds;
    if (server->idle_seconds > server->idle_limit)
        fc_error_set(&core->failure, FARCALL_WORKERS_LOST,
                     "it had no work for its --idle-timeout of %g s", server->idle_limit);
    server->seconds_since_touch += core->policy.tick_seconds;
    if (server->seconds_since_touch >= FC_TOUCH_SECONDS) {
        server->seconds_since_touch = 0;
        if (!fc_record_touch(&server->record))
            fc_error_set(&core->failure, FARCALL_WORKERS_LOST, "its ticket in %s was removed",
                         server->record.folder);
    }
}

void fc_server_end(struct fc_coordinator *coordinator) {
    struct fc_server *server = coordinator->server;
    farcall_status status = farcall_error_status(coordinator->core.failure);
    farcall_error *cause = NULL;
    fc_error_set(&cause, farcall_status_exit_code(status) == 3 ? status : FARCALL_WORKERS_LOST,
                 "pool '%s' has ended: %s", server->record.name,
                 farcall_error_message(coordinator->core.failure));
    fc_log(server, "%s", farcall_error_message(cause));
    if (server->is_published)
        fc_record_remove(&server->record);
    while (!fc_list_is_empty(&server->clients))
        fc_client_drop(fc_client_at(server->clients.next), cause);
    farcall_error_free(cause);
}

void fc_server_free(struct fc_server *server) {
    if (!server)
        return;
    for (size_t i = 0; i < server->farewell_count; i++)
        close(server->farewells[i]);
    if (server->log >= 0)
        close(server->log);
    sodium_memzero(&server->record.ticket, sizeof server->record.ticket);
    free(server);
}

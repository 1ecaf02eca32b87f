/* A pool that has a name: claiming that, showing that the pool lives, and ending when idle. */
#include "launcher/attach/attach.h"

#include "proto/support/clock.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_IDLE_SECONDS 1800.0
#define UNSERVED_PATIENCE 1.0 /* seconds */

/* With sbatch the option is for each Slurm job, and the pool stays to submit more. */
static double idle_limit_of(const farcall_pool *pool) {
    if (!fc_option_has(pool->request.options, FC_OPT_IDLE_TIMEOUT))
        return DEFAULT_IDLE_SECONDS;
    double asked = fc_option_real(pool->request.options, FC_OPT_IDLE_TIMEOUT);
    return fc_pool_is_batch(pool) ? fmax(asked, DEFAULT_IDLE_SECONDS) : asked;
}

static bool prepare(farcall_pool *pool, const char *name, farcall_error **error) {
    struct fc_server *server = pool->server = calloc(1, sizeof *server);
    struct fc_line line;
    char pools[PATH_MAX];
    if (!server)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    server->log = -1;
    server->idle_limit = idle_limit_of(pool);
    fc_list_init(&server->clients);
    enum fc_finding finding = fc_reach(&server->record, name, &line, error);
    fc_line_close(&line);
    if (finding != FC_MISSING)
        return finding == FC_FOUND && fc_fail_taken(&server->record, error);
    return fc_home_path(pools, "pools", error) && fc_make_private_folder(pools, error) &&
           fc_make_private_folder(server->record.folder, error);
}

farcall_pool *farcall_pool_serve(const char *name, const farcall_options *options,
                                 farcall_error **error) {
    farcall_pool *pool = fc_pool_new(error);
    farcall_options *named = farcall_options_copy(options);
    name = name ? name : fc_option_text(options, FC_OPT_POOL);
    bool is_prepared = pool && farcall_options_set(named, "pool", name ? name : "default", error) &&
                       fc_request_init(&pool->request, named, error) && prepare(pool, name, error);
    farcall_options_free(named);
    return fc_pool_start(pool, is_prepared ? fc_startup_begin : NULL, error);
}

/* This comes before any worker is asked for, so the loser of a race has submitted nothing. */
bool fc_server_publish(farcall_pool *pool, bool listens_everywhere, farcall_error **error) {
    struct fc_server *server = pool->server;
    struct fc_record *record = &server->record;
    record->ticket = pool->ticket;
    record->pid = (unsigned long)getpid();
    record->listens_everywhere = listens_everywhere;
    fc_host_name(record->host);
    if (!fc_record_publish(record, error))
        return false;
    if (listens_everywhere && !pool->request.launcher->program)
        snprintf(pool->ticket.addresses, sizeof pool->ticket.addresses, "127.0.0.1");
    pool->net.handlers = &fc_server_handlers;
    server->is_published = pool->held_may_move = true;
    fc_log_begin(server);
    fc_log(server, "pool '%s' starts as process %lu on %s, with the %s launcher", record->name,
           record->pid, record->host, pool->request.launcher->name);
    return true;
}

/* Short tasks are answered in batches, so any of them may be the one that runs. */
static bool may_be_running(const struct fc_seat *seat, const struct fc_party *party) {
    for (struct fc_list *at = seat->tasks.next; at != &seat->tasks; at = at->next) {
        const struct fc_task *task = FC_CONTAINER_OF(at, struct fc_task, link);
        if (task->job && task->job->party == party)
            return true;
        if (!task->is_short)
            break;
    }
    return false;
}

void fc_server_notice(farcall_pool *pool, farcall_level level, const char *text) {
    struct fc_list *clients = &pool->server->clients;
    fc_log(pool->server, "%s%s", level == FARCALL_WARNING ? "warning: " : "", text);
    for (struct fc_list *at = clients->next; at != clients; at = at->next) {
        struct fc_party *party = &fc_client_at(at)->party;
        if (!pool->speaker || may_be_running(&pool->speaker->seat, party))
            fc_client_notice(fc_client_at(at), level, text);
    }
}

/* Looking at a pool, or staying attached to it, is not work. */
static bool has_worked(farcall_pool *pool) {
    uint64_t answers = 0, before = pool->server->last_answers;
    bool is_busy = false,
         is_queueing = !pool->scheduler.ready_seats && !fc_list_is_empty(&pool->scheduled);
    for (size_t i = 0; i < pool->worker_count; i++) {
        answers += pool->workers[i]->seat.answers;
        is_busy |= pool->workers[i]->seat.task_count > 0;
    }
    pool->server->last_answers = answers;
    return answers != before || is_busy || is_queueing || !pool->open_for_work;
}

static void follow_workers(struct fc_client *client) {
    farcall_error *error = NULL;
    if (client->party.job_count && !fc_client_choose_workers(client, &error))
        fc_relay_end_all(client, error);
    farcall_error_free(error);
}

/* A running task is never ended for another's sake, so this wait can be long. */
static void explain_if_unserved(struct fc_client *client) {
    const farcall_pool *pool = client->pool;
    const struct fc_party *party = &client->party;
    bool waits = party->job_count && !party->seats_held && !party->is_paused &&
                 pool->scheduler.ready_seats &&
                 pool->scheduler.parties.next != pool->scheduler.parties.previous;
    if (client->seconds_unserved > UNSERVED_PATIENCE)
        return; /* it has been told */
    client->seconds_unserved = waits ? client->seconds_unserved + pool->tick_seconds : 0;
    if (client->seconds_unserved > UNSERVED_PATIENCE)
        fc_client_notice(client, FARCALL_NOTE,
                         "waiting for a worker to finish another job's task; see `farcall jobs`");
}

void fc_server_tick(farcall_pool *pool) {
    struct fc_server *server = pool->server;
    farcall_error *end = NULL;
    if (pool->failure || !server->is_published)
        return;
    for (struct fc_list *at = server->clients.next; at != &server->clients; at = at->next) {
        follow_workers(fc_client_at(at));
        explain_if_unserved(fc_client_at(at));
    }
    server->idle_seconds = has_worked(pool) ? 0 : server->idle_seconds + pool->tick_seconds;
    if (server->idle_seconds > server->idle_limit)
        fc_error_set(&end, FARCALL_WORKERS_LOST, "it had no work for its --idle-timeout of %g s",
                     server->idle_limit);
    if ((server->seconds_since_touch += pool->tick_seconds) >= FC_TOUCH_SECONDS) {
        server->seconds_since_touch = 0;
        if (!fc_record_touch(&server->record))
            fc_error_set(&end, FARCALL_WORKERS_LOST, "its ticket in %s was removed",
                         server->record.folder);
    }
    if (end)
        fc_pool_fail(pool, end);
    farcall_error_free(end);
}

void fc_server_end(farcall_pool *pool) {
    struct fc_server *server = pool->server;
    farcall_status status = farcall_error_status(pool->failure);
    farcall_error *cause = NULL;
    fc_error_set(&cause, farcall_status_exit_code(status) == 3 ? status : FARCALL_WORKERS_LOST,
                 "pool '%s' has ended: %s", server->record.name,
                 farcall_error_message(pool->failure));
    fc_log(server, "%s", farcall_error_message(cause));
    if (server->is_published)
        fc_record_remove(&server->record);
    while (!fc_list_is_empty(&server->clients))
        fc_client_drop(fc_client_at(server->clients.next), cause);
    farcall_error_free(cause);
}

void fc_server_free(farcall_pool *pool) {
    struct fc_server *server = pool->server;
    if (!server)
        return;
    for (size_t i = 0; i < server->farewell_count; i++)
        close(server->farewells[i]);
    if (server->log >= 0)
        close(server->log);
    sodium_memzero(&server->record.ticket, sizeof server->record.ticket);
    free(server);
    pool->server = NULL;
}

/* A job that is split counts by the part of it that is done. */
static farcall_value *describe_client(const struct fc_client *client) {
    farcall_value *map = farcall_value_copy(client->about);
    double done = (double)client->settled;
    for (size_t slot = 0; slot < client->slots; slot++) {
        const farcall_future *future = client->futures[slot];
        if (future && future->stage == FC_SCHEDULED)
            done += (double)future->scheduled.done / (double)future->scheduled.plan.units;
    }
    fc_put_count(map, "id", client->number);
    fc_put_real(map, "seconds", fc_now() - client->attached);
    fc_put_count(map, "submitted", client->submitted);
    fc_put_real(map, "done", done);
    return map;
}

farcall_value *fc_server_summary(const farcall_pool *pool) {
    const struct fc_server *server = pool->server;
    farcall_value *map = farcall_value_map(), *clients = farcall_value_list();
    fc_put_text(map, "pool", server->record.name);
    fc_put_text(map, "state", pool->open_for_work ? "up" : "starting");
    fc_put_text(map, "host", server->record.host);
    fc_put_count(map, "pid", server->record.pid);
    fc_put_text(map, "launcher", pool->request.launcher->name);
    fc_put_real(map, "seconds", fc_now() - pool->opened);
    fc_put_real(map, "idle_seconds", server->idle_seconds);
    farcall_value_put(map, "idle_timeout",
                      isinf(server->idle_limit) ? farcall_value_nil()
                                                : farcall_value_float(server->idle_limit));
    fc_control_count_workers(pool, map);
    for (struct fc_list *at = server->clients.next; at != &server->clients; at = at->next)
        farcall_value_append(clients, describe_client(fc_client_at(at)));
    farcall_value_put(map, "clients", clients);
    return map;
}

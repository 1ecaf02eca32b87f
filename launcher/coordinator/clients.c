/* A server's connections from processes other than its workers. */
#include "launcher/coordinator/server.h"

#include "proto/support/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    KEEPALIVE_SECONDS = 30,
    SPARE_FILES = 32 /* for workers that reconnect, the provider's commands and `farcall down` */
};

static void say_last_words(struct fc_connection *connection, const farcall_error *cause) {
    if (cause)
        fc_client_send_text(connection, FC_ENDED, farcall_error_status(cause),
                            farcall_error_message(cause));
    fc_connection_flush_and_close(connection);
}

void fc_client_drop(struct fc_client *client, const farcall_error *cause) {
    struct fc_coordinator *coordinator = client->coordinator;
    farcall_error *gone = NULL;
    client->connection->client = NULL;
    say_last_words(client->connection, cause);
    client->connection = NULL;
    if (client->submitted > client->settled && !coordinator->core.failure)
        fc_log(coordinator->server,
               "process %" PRIu64 " on %s has gone, so its jobs are cancelled: %s",
               fc_get_count(client->about, "pid"), fc_get_text(client->about, "host"),
               fc_get_text(client->about, "command"));
    fc_error_set(&gone, FARCALL_CANCELLED, "its client has gone");
    fc_relay_end_all(client, gone);
    farcall_error_free(gone);
    fc_scheduler_remove_submitter(&coordinator->core.scheduler, &client->submitter);
    fc_list_remove(&client->link);
    for (size_t i = 0; i < FC_ASSET_SLOTS; i++)
        farcall_value_free(client->assets[i]);
    farcall_value_free(client->about);
    farcall_value_free(client->header);
    free(client->submitter.chosen);
    free(client->submissions);
    free(client);
}

static bool is_same_version(struct fc_connection *connection, const struct fc_message *message,
                            const char *name) {
    farcall_error *cause = NULL;
    char theirs[FC_BUILD_BYTES];
    snprintf(theirs, sizeof theirs, "%.20s/%" PRIu64, fc_get_text(message->body, "version"),
             message->fields[0]);
    if (fc_check_builds(name, FC_BUILD, theirs, &cause))
        return true;
    say_last_words(connection, cause);
    farcall_error_free(cause);
    return false;
}

/* The lowest free descriptor is always taken, so a high one means that few are left. */
static bool leaves_spare_files(struct fc_connection *connection, const char *name) {
    farcall_error *cause = NULL;
    struct rlimit files;
    uv_os_fd_t socket;
    if (getrlimit(RLIMIT_NOFILE, &files) ||
        uv_fileno((uv_handle_t *)&connection->socket, &socket) ||
        (rlim_t)socket + SPARE_FILES < files.rlim_cur)
        return true;
    fc_error_set(&cause, FARCALL_UNREACHABLE,
                 "pool '%s' takes no more commands at once, as it may have only %llu files open "
                 "(ulimit -n). One `farcall run` can carry many tasks",
                 name, (unsigned long long)files.rlim_cur);
    say_last_words(connection, cause);
    farcall_error_free(cause);
    return false;
}

/* Only what is expected is kept, since it goes into every summary. */
static farcall_value *take_introduction(const farcall_value *given) {
    static const char *const keys[] = {"host", "command", "directory"};
    farcall_value *about = farcall_value_map();
    char text[PATH_MAX];
    fc_put_count(about, "pid", fc_get_count(given, "pid"));
    if (fc_get_count(given, "job"))
        fc_put_count(about, "job", fc_get_count(given, "job"));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        snprintf(text, sizeof text, "%s", fc_get_text(given, keys[i]));
        fc_put_text(about, keys[i], text);
    }
    return about;
}

static bool admit_client(struct fc_coordinator *coordinator, struct fc_connection *connection,
                         const struct fc_message *message) {
    struct fc_server *server = coordinator->server;
    if (!is_same_version(connection, message, server->record.name) ||
        !leaves_spare_files(connection, server->record.name) || message->fields[2] > FC_CPUS_ONLY)
        return false;
    struct fc_client *client = malloc(sizeof *client);
    if (!client)
        return false;
    *client = (struct fc_client){.coordinator = coordinator,
                                 .connection = connection,
                                 .number = ++server->last_client,
                                 .about = take_introduction(message->body),
                                 .attached = fc_now(),
                                 .traces = fc_get_count(message->body, "traces"),
                                 .submitter.host_worker =
                                     fc_deadlock_find_host(coordinator, message->body),
                                 .most_workers = message->fields[1],
                                 .device = (enum fc_wanted_device)message->fields[2]};
    connection->client = client;
    uv_tcp_keepalive(&connection->socket, 1, KEEPALIVE_SECONDS);
    fc_list_push_back(&server->clients, &client->link);
    fc_list_init(&client->submitter.jobs);
    return true;
}

static void dismiss_client(struct fc_coordinator *coordinator, uint64_t number) {
    struct fc_list *clients = &coordinator->server->clients, *at = clients->next;
    farcall_error *cause = NULL;
    while (at != clients && fc_client_at(at)->number != number)
        at = at->next;
    fc_error_set(&cause, FARCALL_CANCELLED, "the job was cancelled with `farcall cancel`");
    if (at != clients)
        fc_client_drop(fc_client_at(at), cause);
    farcall_error_free(cause);
}

static void go_down(struct fc_coordinator *coordinator, struct fc_connection *connection) {
    struct fc_server *server = coordinator->server;
    uv_os_fd_t socket;
    if (server->farewell_count < FC_MOST_FAREWELLS &&
        !uv_fileno((uv_handle_t *)&connection->socket, &socket) &&
        (socket = fcntl(socket, F_DUPFD_CLOEXEC, 0)) >= 0)
        server->farewells[server->farewell_count++] = socket;
    server->downs++;
}

static void send_summary(const struct fc_coordinator *coordinator,
                         struct fc_connection *connection) {
    farcall_value *summary = fc_server_summary(coordinator);
    fc_connection_post(connection, &(struct fc_message){FC_SUMMARY, {0}, summary});
    farcall_value_free(summary);
}

static bool on_message(struct fc_connection *connection, const struct fc_message *message) {
    struct fc_coordinator *coordinator = fc_coordinator_of(connection);
    if (connection->client)
        return fc_relay_hear(connection->client, message);
    if (connection->owner)
        return fc_peer_handlers.message(connection, message);
    switch (message->type) {
    case FC_ATTACH:
        return admit_client(coordinator, connection, message);
    case FC_DROP_CLIENT:
        dismiss_client(coordinator, message->fields[0]);
        send_summary(coordinator, connection);
        return true;
    case FC_DESCRIBE:
        send_summary(coordinator, connection);
        return true;
    case FC_DOWN:
        go_down(coordinator, connection);
        return true;
    default:
        return fc_peer_handlers.message(connection, message);
    }
}

static void on_lost(struct fc_connection *connection, const char *why) {
    if (connection->client)
        fc_client_drop(connection->client, NULL);
    else
        fc_peer_handlers.lost(connection, why);
}

const struct fc_net_handlers fc_server_handlers = {on_message, on_lost};

/* What a named pool has to say. All of it goes to its log, which outlives the pool; the one before
 * it is kept as log.1. Clients are told what concerns them. */
#include "launcher/coordinator/server.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGEST_LOG = 4 << 20
};

void fc_log_begin(struct fc_server *server) {
    char path[PATH_MAX], older[PATH_MAX];
    if (server->log >= 0)
        close(server->log);
    rename(fc_path_in(path, server->record.folder, "log"),
           fc_path_in(older, server->record.folder, "log.1"));
    server->log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    server->log_size = 0;
}

void fc_log(struct fc_server *server, const char *format, ...) {
    char when[32], *text;
    struct tm parts;
    va_list arguments;
    if (server->log_size > LARGEST_LOG)
        fc_log_begin(server);
    va_start(arguments, format);
    if (server->log >= 0 && vasprintf(&text, format, arguments) >= 0) {
        strftime(when, sizeof when, "%F %T", localtime_r(&(time_t){time(NULL)}, &parts));
        int size = dprintf(server->log, "%s %s\n", when, text);
        server->log_size += size > 0 ? (size_t)size : 0;
        free(text);
    }
    va_end(arguments);
}

void fc_client_send_text(struct fc_connection *connection, enum fc_message_type type,
                         uint64_t field, const char *text) {
    farcall_value *body = farcall_value_string(text);
    fc_connection_post(connection, &(struct fc_message){type, {field}, body});
    farcall_value_free(body);
}

/* Prints cannot pile up, as their workers are held. The rest may concern others' jobs. */
void fc_client_notice(struct fc_client *client, farcall_level level, const char *text) {
    if (level == FARCALL_PRINTED || !fc_client_is_full(client))
        fc_client_send_text(client->connection, FC_NOTICE, level, text);
    else
        client->skipped_notices++;
}

void fc_client_tell_of_skipped(struct fc_client *client) {
    char text[128];
    if (!client->skipped_notices || fc_client_is_full(client))
        return;
    snprintf(text, sizeof text, "%zu of the pool's own messages are only in `farcall logs`",
             client->skipped_notices);
    client->skipped_notices = 0;
    fc_client_notice(client, FARCALL_NOTE, text);
}

/* The two hosts' clocks have nothing in common. */
void fc_client_trace(struct fc_client *client, struct fc_trace_event event) {
    event.start -= client->attached;
    event.end -= client->attached;
    farcall_value *body = farcall_value_bytes(&event, sizeof event);
    fc_connection_post(client->connection, &(struct fc_message){FC_TRACED, {0}, body});
    farcall_value_free(body);
}

/* Short tasks are answered in batches, so any of them may be the one that runs. */
bool fc_client_may_be_on(const struct fc_client *client, const struct fc_worker *worker) {
    FC_LIST_EACH (at, &worker->tasks) {
        const struct fc_task *task = fc_task_at(at);
        if (task->job && task->job->submitter == &client->submitter)
            return true;
        if (!task->is_short)
            break;
    }
    return false;
}

void fc_server_notice(struct fc_coordinator *coordinator, farcall_level level, const char *text) {
    fc_log(coordinator->server, "%s%s", level == FARCALL_WARNING ? "warning: " : "", text);
    FC_LIST_EACH (at, &coordinator->server->clients)
        if (!coordinator->speaker || fc_client_may_be_on(fc_client_at(at), coordinator->speaker))
            fc_client_notice(fc_client_at(at), level, text);
}

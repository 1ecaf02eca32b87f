/* Finding a named pool, and telling one that is over from one that is out of reach. */
#include "launcher/state/record.h"

#include "proto/dial.h"
#include "proto/support/clock.h"
#include "proto/support/text.h"

#include <dirent.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10.0
#define PATIENCE_WHEN_SUSPENDED 1.0
#define MOST_NAMES_OFFERED 5

/* Long enough for NFS's caches and for clocks that differ. */
#define STALE_SECONDS 120.0

static bool is_loopback(const char *addresses) {
    return fc_starts_with(addresses, "127.") || strcmp(addresses, "::1") == 0;
}

/* As a shell's pool is after Ctrl-Z. */
static bool is_suspended(const struct fc_record *record) {
    char path[64], text[128];
    snprintf(path, sizeof path, "/proc/%lu/stat", record->pid);
    fc_read_start(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && fc_starts_with(name_end, ") T");
}

static void dial(const struct fc_record *record, bool is_here, struct fc_line *line,
                 struct fc_dial_report *report) {
    struct fc_ticket ticket = record->ticket;
    double patience = is_here && is_suspended(record) ? PATIENCE_WHEN_SUSPENDED : PATIENCE_SECONDS;
    if (is_here && record->listens_everywhere)
        snprintf(ticket.addresses, sizeof ticket.addresses, "127.0.0.1");
    if (!is_here && is_loopback(ticket.addresses))
        fc_buffer_add_text(&report->tried, "nothing, as it listens only to its own host");
    else
        line->socket = fc_dial(&ticket, &line->channel, fc_now() + patience, report);
    sodium_memzero(&ticket, sizeof ticket);
}

static bool has_exited(const struct fc_record *record) {
    return record->pid && record->pid <= INT_MAX && kill((pid_t)record->pid, 0) != 0;
}

/* From another host a refusal proves nothing, since it may be a firewall's. */
enum fc_finding fc_reach(struct fc_record *record, const char *name, struct fc_line *line,
                         farcall_error **error) {
    struct fc_dial_report report = {0};
    char host[HOST_NAME_MAX + 1];
    *record = (struct fc_record){0};
    *line = (struct fc_line){.socket = -1};
    if (!fc_record_locate(record, name, error))
        return FC_UNKNOWN;
    enum fc_finding finding = fc_record_read(record, error);
    if (finding != FC_FOUND)
        return finding;
    fc_host_name(host);
    bool is_here = strcmp(host, record->host) == 0;
    if (record->ticket.port && sodium_init() >= 0)
        dial(record, is_here, line, &report);
    bool is_over = line->socket < 0 &&
                   (!record->ticket.port || (is_here ? report.was_refused || has_exited(record)
                                                     : record->age > STALE_SECONDS));
    if (is_over)
        fc_record_remove(record);
    else if (line->socket < 0 && is_here && is_suspended(record))
        fc_error_set(error, FARCALL_UNREACHABLE,
                     "cannot reach pool '%s', as its process is suspended. Resume it with `fg` in "
                     "its terminal, or with `kill -CONT %lu`",
                     record->name, record->pid);
    else if (line->socket < 0)
        fc_error_set(error, FARCALL_UNREACHABLE,
                     "cannot reach pool '%s', which is process %lu on %s, at port %u. Tried %s. %s",
                     record->name, record->pid, record->host, record->ticket.port,
                     fc_buffer_text(&report.tried),
                     is_here ? "See whether that process is stopped, or end it with `farcall down`"
                             : "Use it from that host, or end it with `farcall down`");
    fc_buffer_release(&report.tried);
    return line->socket >= 0 ? FC_FOUND : is_over ? FC_MISSING : FC_UNKNOWN;
}

void fc_line_close(struct fc_line *line) {
    if (line->socket >= 0)
        close(line->socket);
    line->socket = -1;
    fc_channel_release(&line->channel);
}

/* Adds a sentence on the pools that have a ticket. None is dialled, so this takes no time. */
static void name_others(struct fc_buffer *names) {
    char pools[PATH_MAX], folder[PATH_MAX], ticket[PATH_MAX];
    struct dirent **entries = NULL;
    int count = fc_home_path(pools, "pools", NULL) ? scandir(pools, &entries, NULL, alphasort) : 0;
    for (int i = 0, named = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        fc_path_in(ticket, fc_path_in(folder, pools, name), "ticket");
        if (named > MOST_NAMES_OFFERED || !fc_check_pool_name(name, NULL) || access(ticket, F_OK))
            continue;
        fc_buffer_add_text(names, named++ ? ", " : ". Your pools: ");
        fc_buffer_add_text(names, named > MOST_NAMES_OFFERED ? "..." : name);
    }
    free((void *)entries);
}

bool fc_fail_absent(const struct fc_record *record, bool is_to_be_used, farcall_error **error) {
    char path[PATH_MAX];
    struct fc_buffer advice = {0};
    const char *name = strcmp(record->name, "default") == 0 ? "" : record->name;
    const char *space = *name ? " " : "";
    if (is_to_be_used)
        fc_buffer_printf(&advice, ". Start one with `farcall up%s%s`", space, name);
    if (access(fc_path_in(path, record->folder, "log"), F_OK) == 0)
        fc_buffer_printf(&advice, "; `farcall logs%s%s` tells how the last one ended", space, name);
    name_others(&advice);
    fc_error_set(error, FARCALL_UNREACHABLE, "no pool named '%s' is running%s", record->name,
                 fc_buffer_text(&advice));
    fc_buffer_release(&advice);
    return false;
}

bool fc_fail_taken(const struct fc_record *record, farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "pool '%s' is already running. Use it, change it with `farcall scale`, end it "
                   "with `farcall down`, or choose another name",
                   record->name);
}

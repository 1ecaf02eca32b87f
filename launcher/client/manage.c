/* One question to a named pool, on a connection of its own and with no thread. */
#include "launcher/client/names.h"
#include "launcher/state/record.h"
#include "proto/support/clock.h"

#include <dirent.h>
#include <errno.h>
#include <farcall.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ANSWER_SECONDS 20.0
#define DOWN_SECONDS 60.0

static bool keep_summary(void *context, const struct fc_message *message) {
    *(farcall_value **)context = message->type == FC_SUMMARY ? fc_value_share(message->body) : NULL;
    return false;
}

/* Waits for the answer or for the connection's end. False if neither came in time. */
static bool ask(struct fc_line *line, struct fc_message question, double seconds,
                farcall_value **answer) {
    uint8_t data[FC_FRAME_BYTES];
    double deadline = fc_now() + seconds;
    struct pollfd input = {.fd = line->socket, .events = POLLIN};
    if (!fc_outbox_put(&line->channel.outbox, &question, NULL) ||
        send(line->socket, data, fc_channel_seal(&line->channel, data), MSG_NOSIGNAL) < 0)
        return true;
    while (fc_now() < deadline) {
        if (poll(&input, 1, fc_milliseconds_until(deadline)) <= 0)
            continue;
        ssize_t size = recv(line->socket, data, sizeof data, 0);
        if (size <= 0 ||
            !fc_channel_receive(&line->channel, data, (size_t)size, keep_summary, answer, NULL))
            return true;
    }
    return false;
}

static farcall_value *summary_after(const char *name, struct fc_message question,
                                    struct fc_record *record, enum fc_finding *finding,
                                    farcall_error **error) {
    struct fc_line line;
    farcall_value *summary = NULL;
    *finding = fc_reach(record, name, &line, error);
    if (*finding == FC_FOUND && !ask(&line, question, ANSWER_SECONDS, &summary))
        fc_error_set(error, FARCALL_UNREACHABLE, "pool '%s' on %s did not answer within %g s",
                     record->name, record->host, ANSWER_SECONDS);
    else if (*finding == FC_FOUND && !summary)
        *finding = FC_MISSING; /* it has just ended */
    fc_line_close(&line);
    return summary;
}

static farcall_value *describe_unreachable(const struct fc_record *record,
                                           const farcall_error *cause) {
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "pool", record->name);
    fc_put_text(map, "state", "unreachable");
    fc_put_text(map, "host", record->host);
    fc_put_count(map, "pid", record->pid);
    fc_put_text(map, "message", farcall_error_message(cause));
    return map;
}

static bool add_summary(farcall_value *list, const char *name, farcall_error **error) {
    struct fc_record record;
    enum fc_finding finding;
    farcall_error *cause = NULL;
    farcall_value *summary =
        summary_after(name, (struct fc_message){.type = FC_DESCRIBE}, &record, &finding, &cause);
    if (farcall_error_status(cause) == FARCALL_UNREACHABLE)
        summary = describe_unreachable(&record, cause);
    else if (cause)
        fc_error_copy(error, cause);
    if (summary)
        farcall_value_append(list, summary);
    farcall_error_free(cause);
    return summary || finding == FC_MISSING;
}

static bool add_all_summaries(farcall_value *list, farcall_error **error) {
    char folder[PATH_MAX];
    struct dirent **entries = NULL;
    if (!fc_home_path(folder, "pools", error))
        return false;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return errno == ENOENT ||
               fc_fail(error, FARCALL_BAD_INPUT, "cannot read %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        add_summary(list, entries[i]->d_name, NULL);
        free(entries[i]);
    }
    free(entries);
    return true;
}

farcall_value *farcall_pool_list(const char *name, farcall_error **error) {
    farcall_value *list = farcall_value_list();
    struct fc_full_name room;
    if (name)
        name = fc_pool_full_name(name, FC_TO_USE, &room);
    if (list && (name ? add_summary(list, name, error) : add_all_summaries(list, error)))
        return list;
    fc_error_set_no_memory(error);
    farcall_value_free(list);
    return NULL;
}

bool farcall_pool_dismiss(const char *name, uint64_t client, farcall_error **error) {
    struct fc_record record;
    enum fc_finding finding;
    struct fc_full_name room;
    name = fc_pool_full_name(name, FC_TO_USE, &room);
    farcall_value *summary = summary_after(
        name, (struct fc_message){FC_DROP_CLIENT, {client}, NULL}, &record, &finding, error);
    bool was_heard = summary != NULL;
    farcall_value_free(summary);
    return finding == FC_MISSING ? fc_fail_absent(&record, false, error) : was_heard;
}

/* A pool that is out of reach ends when it next looks at its ticket. */
static bool abandon(const struct fc_record *record, const farcall_error *cause,
                    farcall_error **error) {
    if (farcall_error_status(cause) != FARCALL_UNREACHABLE) {
        fc_error_copy(error, cause);
        return false;
    }
    fc_record_remove(record);
    return fc_fail(
        error, FARCALL_UNREACHABLE,
        "cannot reach pool '%s', so its ticket was removed and the name is free. If "
        "process %lu on %s still runs, that ends it within a minute, or once it is resumed",
        record->name, record->pid, record->host);
}

bool farcall_pool_down(const char *name, farcall_error **error) {
    struct fc_record record;
    struct fc_line line;
    farcall_error *cause = NULL;
    farcall_value *answer = NULL;
    struct fc_full_name room;
    enum fc_finding finding =
        fc_reach(&record, fc_pool_full_name(name, FC_TO_END, &room), &line, &cause);
    bool is_down;
    if (finding == FC_FOUND)
        is_down = ask(&line, (struct fc_message){.type = FC_DOWN}, DOWN_SECONDS, &answer) ||
                  fc_fail(error, FARCALL_UNREACHABLE,
                          "pool '%s' is still ending after %g s; see `squeue` and `farcall logs`",
                          record.name, DOWN_SECONDS);
    else
        is_down = finding == FC_MISSING ? fc_fail_absent(&record, false, error)
                                        : abandon(&record, cause, error);
    fc_line_close(&line);
    farcall_value_free(answer);
    farcall_error_free(cause);
    return is_down;
}

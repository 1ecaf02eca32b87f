/* The backend of an attached process: a connection to a named pool's coordinator. It passes
 * submissions on, and holds back those for which there is no slot. See coordinator/server.h. */
#include "launcher/client/pool.h"

#include "proto/support/array.h"
#include "proto/support/clock.h"
#include "proto/support/inherited.h"
#include "proto/task_variables.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Beyond a cancelled command's --kill-after, for a pool that may be frozen or cut off. */
#define CANCEL_PATIENCE_SECONDS 5.0

struct slot {
    struct fc_submission *submission; /* NULL once it has been ended here */
    size_t next_free;
    bool is_taken, is_cancelled;
};

struct remote {
    char name[FC_POOL_NAME_BYTES + 1], host[HOST_NAME_MAX + 1];
    farcall_options *options;
    farcall_value *directory;
    mode_t umask;
    uint64_t process;    /* a number that no other client has */
    struct fc_line line; /* until the loop has it */
    struct fc_connection *connection;
    farcall_error *failure;

    struct slot *slots;
    size_t slot_count, capacity, first_free; /* which is slot_count when none is */
    struct fc_list held;
    uv_timer_t cancel_timer; /* for the cancelled command that may take longest */
    double cancel_deadline;
    farcall_value *assets[FC_ASSET_SLOTS];
    size_t assets_sent;
    farcall_value *header; /* the last that was sent */
    struct fc_backend backend;
};

static struct remote *remote_of(struct fc_backend *backend) {
    return FC_CONTAINER_OF(backend, struct remote, backend);
}

static void send_message(struct remote *remote, struct fc_message message) {
    fc_connection_post(remote->connection, &message);
}

/* Whether it still waits here for a slot. */
static bool is_held(const struct fc_submission *submission) {
    return fc_list_is_linked(&submission->job.in_pool);
}

static void end_with_cause(struct fc_submission *submission, const farcall_error *cause) {
    fc_list_remove(&submission->job.in_pool);
    submission->calls->end(submission, (struct fc_outcome){.cause = cause});
}

static void shut_down(struct remote *remote) {
    remote->backend.failure = remote->failure;
    remote->connection = NULL;
    fc_net_close(&remote->backend.net);
    for (size_t slot = 0; slot < remote->slot_count; slot++)
        if (remote->slots[slot].submission)
            end_with_cause(remote->slots[slot].submission, remote->failure);
    remote->slot_count = 0;
    while (!fc_list_is_empty(&remote->held))
        end_with_cause(fc_submission_at(remote->held.next), remote->failure);
}

static bool take_slot(struct remote *remote, struct fc_submission *submission) {
    if (remote->first_free == remote->capacity) {
        struct slot *slots =
            fc_enlarge(remote->slots, &remote->capacity, 2 * remote->capacity + 4, sizeof *slots);
        if (!slots)
            return false;
        remote->slots = slots;
    }
    submission->slot = remote->first_free;
    if (submission->slot == remote->slot_count)
        remote->first_free = ++remote->slot_count;
    else
        remote->first_free = remote->slots[submission->slot].next_free;
    remote->slots[submission->slot] = (struct slot){.submission = submission, .is_taken = true};
    return true;
}

/* Jobs that are made apart have lists of their own, but may share what is in them. */
static bool have_same_items(const farcall_value *a, const farcall_value *b) {
    return a && a->count == b->count && memcmp(a->items, b->items, a->count * sizeof(void *)) == 0;
}

/* Has the pool keep the list, unless it does. Returns its place plus 1. */
static uint64_t provide_assets(struct remote *remote, farcall_value *assets) {
    for (size_t i = 0; i < FC_ASSET_SLOTS; i++)
        if (remote->assets[i] == assets || have_same_items(remote->assets[i], assets))
            return i + 1;
    size_t place = remote->assets_sent++ % FC_ASSET_SLOTS;
    farcall_value_free(remote->assets[place]);
    remote->assets[place] = fc_value_share(assets);
    send_message(remote, (struct fc_message){FC_KEEP, {place}, assets});
    return place + 1;
}

/* A run of like jobs shares one header. */
static bool send_header(struct remote *remote, const struct fc_submission *submission) {
    const struct fc_ranges *done = submission->job.done_before;
    size_t range_bytes = done ? done->count * sizeof *done->items : 0;
    struct fc_job_header header = {.plan = submission->job.plan,
                                   .worker = submission->job.worker,
                                   .first_unit = submission->first_unit,
                                   .earlier_seconds = submission->earlier_seconds,
                                   .task = submission->task,
                                   .question = submission->question};
    strncpy(header.title, submission->title, sizeof header.title - 1);
    if (!range_bytes && remote->header && remote->header->size == sizeof header &&
        memcmp(remote->header->data, (const char *)&header, sizeof header) == 0)
        return true;
    farcall_value_free(remote->header);
    remote->header = fc_value_blob(FARCALL_BYTES, NULL, sizeof header + range_bytes);
    if (!remote->header)
        return false;
    memcpy(remote->header->data, &header, sizeof header);
    if (range_bytes)
        memcpy(remote->header->data + sizeof header, done->items, range_bytes);
    send_message(remote, (struct fc_message){FC_PLAN, {0}, remote->header});
    return true;
}

static farcall_value *spec_to_send(const struct remote *remote, struct fc_submission *submission) {
    const struct fc_job_kind *kind =
        FC_CONTAINER_OF(submission, farcall_future, submission)->job->kind;
    if (submission->task && kind->spec_for_named_pool)
        return kind->spec_for_named_pool(submission->spec, remote->process, remote->directory,
                                         remote->umask);
    return fc_value_share(submission->spec);
}

static void send_job(struct remote *remote, struct fc_submission *submission) {
    if (!send_header(remote, submission) || !take_slot(remote, submission)) {
        farcall_error *cause = NULL;
        fc_error_set_no_memory(&cause);
        end_with_cause(submission, cause);
        farcall_error_free(cause);
        return;
    }
    uint64_t kept = submission->assets ? provide_assets(remote, submission->assets) : 0;
    farcall_value *spec = spec_to_send(remote, submission);
    send_message(remote, (struct fc_message){FC_SUBMIT, {submission->slot, kept}, spec});
    farcall_value_free(spec);
}

static void send_held_jobs(struct remote *remote) {
    while (remote->first_free < FC_MOST_SLOTS && !fc_list_is_empty(&remote->held))
        send_job(remote, fc_submission_at(fc_list_pop_front(&remote->held)));
}

static void submit_job(struct fc_backend *backend, struct fc_submission *submission) {
    submission->job.started = -1;
    fc_list_push_back(&remote_of(backend)->held, &submission->job.in_pool);
    send_held_jobs(remote_of(backend));
}

static void extend_job(struct fc_backend *backend, struct fc_submission *submission,
                       uint64_t units) {
    if (units)
        submission->job.plan.units = units;
    send_message(remote_of(backend),
                 (struct fc_message){FC_EXTEND, {submission->slot, units}, NULL});
}

static void stop_job(struct fc_backend *backend, struct fc_submission *submission) {
    if (is_held(submission))
        submission->job.plan.stop_seconds = FC_AT_ONCE;
    else
        send_message(remote_of(backend), (struct fc_message){FC_STOP, {submission->slot}, NULL});
}

static void end_job(struct fc_backend *backend, struct fc_submission *submission,
                    const farcall_error *cause) {
    struct remote *remote = remote_of(backend);
    if (!is_held(submission)) {
        remote->slots[submission->slot].submission = NULL;
        send_message(remote, (struct fc_message){FC_CANCEL, {submission->slot}, NULL});
    }
    end_with_cause(submission, cause);
}

static void end_as_cancelled(struct remote *remote, struct fc_submission *submission) {
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_CANCELLED, FC_CANCELLED_TEXT);
    end_job(&remote->backend, submission, cause);
    farcall_error_free(cause);
}

static void give_up_on_cancelled(uv_timer_t *timer) {
    struct remote *remote = FC_CONTAINER_OF(timer, struct remote, cancel_timer);
    for (size_t slot = 0; slot < remote->slot_count; slot++)
        if (remote->slots[slot].submission && remote->slots[slot].is_cancelled)
            end_as_cancelled(remote, remote->slots[slot].submission);
}

/* Only the pool knows whether a command is running, so it says when that has ended. */
static void cancel_job(struct fc_backend *backend, struct fc_submission *submission) {
    struct remote *remote = remote_of(backend);
    if (is_held(submission) || !submission->job.plan.command_key) {
        end_as_cancelled(remote, submission);
        return;
    }
    remote->slots[submission->slot].is_cancelled = true;
    send_message(remote, (struct fc_message){FC_CANCEL, {submission->slot}, NULL});
    double now = fc_now(), patience = submission->job.plan.kill_after + CANCEL_PATIENCE_SECONDS;
    remote->cancel_deadline = fmax(remote->cancel_deadline, now + patience);
    uv_timer_start(&remote->cancel_timer, give_up_on_cancelled,
                   (uint64_t)fc_milliseconds_until(remote->cancel_deadline), 0);
}

static void note_start(struct fc_submission *submission, uint64_t nanoseconds_ago) {
    submission->job.started = fc_now() - 1e-9 * (double)nanoseconds_ago;
}

static void take_result(struct remote *remote, struct fc_submission *submission,
                        const struct fc_ranges *units, const farcall_value *result) {
    farcall_error *cause = NULL;
    if (!submission->calls->take_result(submission, units, result, &cause))
        end_job(&remote->backend, submission, cause);
    farcall_error_free(cause);
}

static bool take_collected(struct remote *remote, struct fc_submission *submission,
                           const struct fc_message *message) {
    struct fc_ranges units = {0};
    bool is_proper = fc_read_ranges(&units, farcall_value_at(message->body, 0)) && units.count;
    note_start(submission, message->fields[1]);
    if (is_proper)
        take_result(remote, submission, &units, farcall_value_at(message->body, 1));
    fc_ranges_release(&units);
    return is_proper;
}

static bool take_piece(struct remote *remote, struct fc_submission *submission,
                       const struct fc_message *message) {
    const uint64_t *fields = message->fields;
    if (!submission->job.plan.first_chunk)
        return false;
    if (message->type == FC_COLLECTED)
        return take_collected(remote, submission, message);
    if (message->type == FC_HELD) {
        note_start(submission, fields[2]);
        submission->calls->note_held(submission, fields[1]);
        return true;
    }
    struct fc_range range = {fields[1], fields[1] + fields[2]};
    note_start(submission, fields[3]);
    take_result(remote, submission,
                &(struct fc_ranges){.items = &range, .count = 1, .units = fields[2]},
                message->body);
    return true;
}

static void take_outcome(struct fc_submission *submission, const struct fc_message *message) {
    farcall_status status = (farcall_status)message->fields[1];
    const farcall_value *output = message->body;
    farcall_error *cause = NULL;
    if (status != FARCALL_OK) {
        fc_error_set(&cause, status, "%s", fc_text_of(farcall_value_at(message->body, 0)));
        output = farcall_value_at(message->body, 1);
    }
    struct fc_outcome outcome = {cause, fc_value_share(output), (double)message->fields[2] / 1e9,
                                 message->fields[3]};
    submission->calls->end(submission, outcome);
    farcall_error_free(cause);
}

static bool hear_of_job(struct remote *remote, const struct fc_message *message) {
    uint64_t slot = message->fields[0];
    if (slot >= remote->slot_count || !remote->slots[slot].is_taken)
        return false;
    struct fc_submission *submission = remote->slots[slot].submission;
    if (message->type == FC_PIECE || message->type == FC_HELD || message->type == FC_COLLECTED)
        return !submission || take_piece(remote, submission, message);
    if (message->type == FC_OUTPUT_OF_JOB) {
        if (submission)
            submission->calls->take_output(submission, message->fields[1], message->fields[2],
                                           message->body);
        fc_connection_hold(remote->connection, remote->backend.is_full);
        return true;
    }
    remote->slots[slot] = (struct slot){.next_free = remote->first_free};
    remote->first_free = slot;
    if (submission)
        take_outcome(submission, message);
    send_held_jobs(remote);
    fc_connection_hold(remote->connection, remote->backend.is_full);
    return true;
}

static bool on_message(struct fc_connection *connection, const struct fc_message *message) {
    struct remote *remote = FC_CONTAINER_OF(connection->net, struct remote, backend.net);
    switch (message->type) {
    case FC_PIECE:
    case FC_HELD:
    case FC_COLLECTED:
    case FC_OUTPUT_OF_JOB:
    case FC_OUTCOME:
        return hear_of_job(remote, message);
    case FC_TRACED:
        return fc_trace_add_relayed(&remote->backend.trace, message->body);
    case FC_NOTICE:
        fc_backend_notice(&remote->backend, (farcall_level)message->fields[0], "%s",
                          fc_text_of(message->body));
        return true;
    case FC_ENDED:
        fc_error_set(&remote->failure, (farcall_status)message->fields[0], "%s",
                     fc_text_of(message->body));
        shut_down(remote);
        return true;
    default:
        return false;
    }
}

static void on_lost(struct fc_connection *connection, const char *why) {
    struct remote *remote = FC_CONTAINER_OF(connection->net, struct remote, backend.net);
    fc_error_set(&remote->failure, FARCALL_WORKERS_LOST,
                 "lost pool '%s' on %s: %s. `farcall logs %s` may tell why", remote->name,
                 remote->host, why, remote->name);
    shut_down(remote);
}

static enum fc_wanted_device wanted_device(const farcall_options *options) {
    if (fc_option_is(options, FC_OPT_DEVICE, "gpu"))
        return FC_GPUS_ONLY;
    return fc_option_is(options, FC_OPT_DEVICE, "cpu") ? FC_CPUS_ONLY : FC_ANY_DEVICE;
}

static void introduce_process(struct remote *remote) {
    char host[HOST_NAME_MAX + 1], line[FC_COMMAND_LINE_BYTES];
    const char *job = getenv("FARCALL_JOB_ID");
    farcall_value *about = farcall_value_map();
    fc_host_name(host);
    fc_put_text(about, "version", FC_VERSION);
    fc_put_text(about, "host", host);
    fc_put_count(about, "pid", (uint64_t)getpid());
    farcall_value_put(about, "directory", fc_value_share(remote->directory));
    fc_put_count(about, "traces", remote->backend.trace.file != NULL);
    fc_put_text(about, "command", fc_command_line(line));
    fc_put_text(about, "task_of_pool", fc_variable(FC_TASK_POOL));
    fc_put_text(about, "task_of_worker", fc_variable(FC_TASK_WORKER));
    fc_put_count(about, "job", job ? strtoull(job, NULL, 10) : 0);
    uint64_t most_workers = fc_option_whole(remote->options, FC_OPT_WORKERS);
    send_message(
        remote,
        (struct fc_message){
            FC_ATTACH, {FC_ATTACH_REVISION, most_workers, wanted_device(remote->options)}, about});
    farcall_value_free(about);
}

static bool begin_remote(struct fc_backend *backend, uv_loop_t *loop, farcall_error **error) {
    static const struct fc_net_handlers handlers = {on_message, on_lost};
    struct remote *remote = remote_of(backend);
    fc_net_init(&backend->net, loop, &handlers);
    uv_timer_init(loop, &remote->cancel_timer);
    if (!fc_trace_open(&backend->trace, remote->options, error))
        return false;
    remote->connection =
        fc_connection_adopt(&backend->net, remote->line.socket, &remote->line.channel);
    remote->line = (struct fc_line){.socket = -1};
    if (!remote->connection)
        return fc_fail_no_memory(error);
    introduce_process(remote);
    return true;
}

static void flush_remote(struct fc_backend *backend) {
    fc_connection_hold(remote_of(backend)->connection, backend->is_full);
    fc_net_flush(&backend->net);
}

static void close_remote(struct fc_backend *backend, bool hands_over) {
    (void)hands_over; /* the workers are not this process's */
    fc_error_set(&remote_of(backend)->failure, FARCALL_CANCELLED, "the pool was closed");
    shut_down(remote_of(backend));
    uv_close((uv_handle_t *)&remote_of(backend)->cancel_timer, NULL);
}

static void free_remote(struct fc_backend *backend) {
    struct remote *remote = remote_of(backend);
    fc_trace_close(&backend->trace);
    for (size_t i = 0; i < FC_ASSET_SLOTS; i++)
        farcall_value_free(remote->assets[i]);
    farcall_value_free(remote->header);
    farcall_value_free(remote->directory);
    farcall_options_free(remote->options);
    farcall_error_free(remote->failure);
    fc_line_close(&remote->line);
    free(remote->slots);
    free(remote);
}

struct fc_backend *fc_remote_new(const struct fc_record *record, struct fc_line *line,
                                 const farcall_options *options, farcall_error **error) {
    static const struct fc_backend_calls calls = {begin_remote, submit_job, extend_job,   stop_job,
                                                  cancel_job,   end_job,    flush_remote, NULL,
                                                  close_remote, free_remote};
    struct remote *remote = calloc(1, sizeof *remote);
    if (!remote) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    memcpy(remote->name, record->name, sizeof remote->name);
    memcpy(remote->host, record->host, sizeof remote->host);
    remote->line = *line;
    *line = (struct fc_line){.socket = -1};
    fc_list_init(&remote->held);
    randombytes_buf(&remote->process, sizeof remote->process);
    remote->process |= 1; /* 0 is the pool's own */
    char *directory = get_current_dir_name();
    remote->directory = farcall_value_string(directory ? directory : "");
    free(directory);
    remote->umask = fc_read_umask();
    remote->backend.options = remote->options = farcall_options_copy(options);
    remote->backend.calls = &calls;
    if (remote->options && remote->directory)
        return &remote->backend;
    fc_error_set_no_memory(error);
    free_remote(&remote->backend);
    return NULL;
}

/* A client's jobs: each becomes a submission whose results are sent back to the client. */
#include "launcher/coordinator/server.h"

#include "proto/call.h"
#include "proto/support/array.h"
#include "proto/support/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_UNITS (UINT64_C(1) << 62)
#define MOST_RETRIES 1000

struct relayed {
    struct fc_submission submission;
    farcall_value *header; /* into which its title and `done` point */
    struct fc_ranges done;
};

static uint64_t nanoseconds_running(const struct fc_job *job) {
    return job->started < 0 ? 0 : (uint64_t)(1e9 * (fc_now() - job->started));
}

static bool relay_collected(struct fc_submission *submission, const struct fc_ranges *units,
                            const farcall_value *result, farcall_error **error) {
    struct fc_message piece = {FC_COLLECTED,
                               {submission->slot, nanoseconds_running(&submission->job)},
                               fc_list_with_room(2)};
    farcall_value_append(
        piece.body,
        farcall_value_array(FARCALL_U64, 2, (uint64_t[]){units->count, 2}, units->items));
    farcall_value_append(piece.body, fc_value_share(result));
    bool is_sent =
        piece.body && !piece.body->incomplete
            ? fc_connection_send(fc_client_of(&submission->job)->connection, &piece, error)
            : fc_fail(error, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
    farcall_value_free(piece.body);
    return is_sent;
}

static bool relay_result(struct fc_submission *submission, const struct fc_ranges *units,
                         const farcall_value *result, farcall_error **error) {
    if (units->count > 1)
        return relay_collected(submission, units, result, error);
    struct fc_message piece = {FC_PIECE,
                               {submission->slot, units->items->first, units->units,
                                nanoseconds_running(&submission->job)},
                               (farcall_value *)result};
    return fc_connection_send(fc_client_of(&submission->job)->connection, &piece, error);
}

static void relay_held(struct fc_submission *submission, uint64_t units) {
    struct fc_message news = {
        FC_HELD, {submission->slot, units, nanoseconds_running(&submission->job)}, NULL};
    fc_connection_post(fc_client_of(&submission->job)->connection, &news);
}

static void relay_output(struct fc_submission *submission, uint64_t stream, uint64_t offset,
                         const farcall_value *bytes) {
    struct fc_message piece = {
        FC_OUTPUT_OF_JOB, {submission->slot, stream, offset}, (farcall_value *)bytes};
    fc_connection_post(fc_client_of(&submission->job)->connection, &piece);
}

static void relay_outcome(struct fc_submission *submission, struct fc_outcome outcome) {
    struct relayed *relayed = FC_CONTAINER_OF(submission, struct relayed, submission);
    struct fc_client *client = fc_client_of(&submission->job);
    struct fc_message message = {FC_OUTCOME,
                                 {submission->slot, farcall_error_status(outcome.cause),
                                  (uint64_t)llround(1e9 * outcome.seconds), outcome.retries},
                                 outcome.output};
    if (outcome.cause) {
        message.body = fc_list_with_room(2);
        farcall_value_append(message.body,
                             farcall_value_string(farcall_error_message(outcome.cause)));
        if (outcome.output)
            farcall_value_append(message.body, outcome.output);
    }
    fc_connection_post(client->connection, &message);
    farcall_value_free(message.body);
    client->submissions[submission->slot] = NULL;
    client->settled += submission->task != 0;
    farcall_value_free(submission->spec);
    farcall_value_free(submission->assets);
    farcall_value_free(relayed->header);
    free(relayed);
}

static struct fc_ranges ranges_after(const farcall_value *bytes) {
    struct fc_ranges done = {.items = (struct fc_range *)((struct fc_job_header *)bytes->data + 1),
                             .count = (bytes->size - sizeof(struct fc_job_header)) /
                                      sizeof(struct fc_range)};
    for (size_t i = 0; i < done.count; i++)
        done.units += done.items[i].end - done.items[i].first;
    return done;
}

static bool leaves_work(const struct fc_plan *plan, struct fc_ranges done) {
    for (size_t i = 0; i < done.count; i++) {
        struct fc_range range = done.items[i];
        bool is_in_order = i == 0 || range.first > done.items[i - 1].end;
        if (!plan->first_chunk || range.first >= range.end || range.end > plan->units ||
            !is_in_order)
            return false;
    }
    return done.units < plan->units;
}

static bool is_proper_header(const farcall_value *bytes) {
    if (farcall_value_type(bytes) != FARCALL_BYTES || bytes->size < sizeof(struct fc_job_header))
        return false;
    const struct fc_job_header *header = farcall_value_data(bytes);
    const struct fc_plan *plan = &header->plan;
    bool is_task = header->task && !header->question;
    bool is_question = !header->task && header->question && !plan->first_chunk;
    if (!(is_task || is_question) || header->title[sizeof header->title - 1])
        return false;
    if (plan->crash_retries > MOST_RETRIES || plan->failure_retries > MOST_RETRIES)
        return false;
    bool may_have_needs =
        is_task && plan->units == 1 && !plan->first_chunk && plan->has_effects && !plan->may_grow;
    if (!fc_needs_are_proper(&plan->needs) || (plan->needs.ranks && !may_have_needs))
        return false;
    const double times[] = {plan->task_seconds, plan->timeout,        plan->timed_seconds,
                            plan->hold_seconds, plan->stop_seconds,   header->earlier_seconds,
                            plan->kill_after,   plan->warning_seconds};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        if (!(times[i] >= 0))
            return false;
    return plan->units <= MOST_UNITS && plan->stop_step <= MOST_UNITS &&
           leaves_work(plan, ranges_after(bytes));
}

/* Clients take new slots in order. */
static bool find_slot(struct fc_client *client, uint64_t slot) {
    if (slot != client->slots)
        return slot < client->slots && !client->submissions[slot];
    if (slot >= FC_MOST_SLOTS)
        return false;
    struct fc_submission **submissions = fc_enlarge(
        client->submissions, &client->slots, 2 * client->slots + 4, sizeof(struct fc_submission *));
    if (submissions)
        client->submissions = submissions;
    return submissions != NULL;
}

/* A job that has to wait for its first worker is told what the pool is waiting for. */
static void explain_wait(struct fc_client *client) {
    const struct fc_core *core = &client->coordinator->core;
    const char *report = client->coordinator->fleet.last_report;
    if (core->opening.is_open &&
        (core->scheduler.ready_workers || core->reported == core->worker_count))
        return;
    fc_client_notice(client, FARCALL_NOTE,
                     *report ? report : "waiting for the pool's workers to start");
}

static bool take_job(struct fc_client *client, const struct fc_message *message) {
    static const struct fc_submission_calls calls = {relay_result, relay_held, relay_output,
                                                     relay_outcome};
    uint64_t slot = message->fields[0], kept = message->fields[1];
    if (!client->header || kept > FC_ASSET_SLOTS || !find_slot(client, slot))
        return false;
    struct relayed *relayed = malloc(sizeof *relayed);
    if (!relayed)
        return false;
    const struct fc_job_header *header = farcall_value_data(client->header);
    relayed->header = fc_value_share(client->header);
    relayed->done = ranges_after(client->header);
    relayed->submission =
        (struct fc_submission){.job = {.plan = header->plan,
                                       .submitter = &client->submitter,
                                       .worker = header->worker,
                                       .done_before = relayed->done.count ? &relayed->done : NULL},
                               .calls = &calls,
                               .task = header->task,
                               .question = header->question,
                               .first_unit = header->first_unit,
                               .spec = fc_value_share(message->body),
                               .assets = kept ? fc_value_share(client->assets[kept - 1]) : NULL,
                               .title = header->title,
                               .earlier_seconds = header->earlier_seconds,
                               .slot = slot};
    bool resizes = header->question == FC_ASK_SCALE || header->question == FC_ASK_GROW;
    if (!client->submitted && header->question != FC_ASK_STATUS && !resizes)
        explain_wait(client);
    client->submissions[slot] = &relayed->submission;
    client->submitted += header->task != 0;
    fc_jobs_submit(client->coordinator, &relayed->submission);
    return true;
}

static bool keep_value(farcall_value **place, const farcall_value *value) {
    farcall_value_free(*place);
    *place = fc_value_share(value);
    return true;
}

static bool are_assets(const farcall_value *list) {
    for (size_t i = 0; i < farcall_value_length(list); i++)
        if (farcall_value_type(farcall_value_at(farcall_value_at(list, i), FC_ASSET_HASH)) !=
            FARCALL_BYTES)
            return false;
    return farcall_value_type(list) == FARCALL_LIST;
}

/* A job may have ended while word about it was on its way. */
bool fc_relay_hear(struct fc_client *client, const struct fc_message *message) {
    struct fc_core *core = &client->coordinator->core;
    uint64_t slot = message->fields[0];
    struct fc_submission *submission = slot < client->slots ? client->submissions[slot] : NULL;
    switch (message->type) {
    case FC_KEEP:
        return slot < FC_ASSET_SLOTS && are_assets(message->body) &&
               keep_value(&client->assets[slot], message->body);
    case FC_PLAN:
        return is_proper_header(message->body) && keep_value(&client->header, message->body);
    case FC_SUBMIT:
        return take_job(client, message);
    case FC_EXTEND:
        if (message->fields[1] > MOST_UNITS)
            return false;
        if (submission && submission->job.is_scheduled && submission->job.plan.may_grow)
            fc_scheduler_extend_job(&core->scheduler, &submission->job, message->fields[1]);
        return true;
    case FC_STOP:
        if (submission && submission->job.plan.first_chunk)
            fc_scheduler_stop_job(&core->scheduler, &submission->job);
        return true;
    case FC_CANCEL:
        if (submission)
            fc_scheduler_cancel_job(&core->scheduler, &submission->job);
        return true;
    default:
        return false;
    }
}

void fc_relay_end_all(struct fc_client *client, const farcall_error *cause) {
    for (size_t slot = 0; slot < client->slots; slot++)
        if (client->submissions[slot])
            fc_scheduler_end_job(&client->coordinator->core.scheduler,
                                 &client->submissions[slot]->job, cause);
}

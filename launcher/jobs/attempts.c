#include "launcher/jobs/attempts.h"

#include "launcher/jobs/log_file.h"
#include "launcher/jobs/long_output.h"
#include "proto/support/clock.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct attempts {
    uint64_t latest;
    farcall_value *origin; /* its worker and host */
    double began;
    bool has_failed; /* the latest, by its own doing */
    struct fc_long_output outputs[FC_STREAMS];
    struct fc_log log;
    bool has_told_of_log;
    farcall_value *earlier; /* a list of the files of those that were cut short; or NULL */
    struct fc_buffer news;
};

farcall_value *fc_command_id(const farcall_job *job) {
    if (job->task_id)
        return fc_value_share(job->task_id);
    return farcall_value_uint(job->is_numbered ? job->key.number : 1);
}

static const char *directory_of(const struct fc_run *run) {
    return fc_text_of(farcall_value_at(run->job->spec, FC_COMMAND_DIRECTORY));
}

/* NULL when out of memory. */
static struct attempts *attempts_of(struct fc_run *run) {
    assert(run->job->kind->task == FC_TASK_EXEC);
    if (run->state)
        return run->state;
    struct attempts *attempts = run->state = calloc(1, sizeof *attempts);
    for (enum fc_stream_number stream = 0; attempts && stream < FC_STREAMS; stream++)
        attempts->outputs[stream] =
            (struct fc_long_output){.name = fc_stream_name(stream), .directory = directory_of(run)};
    return attempts;
}

static const char *find_log(const struct attempts *attempts, enum fc_stream_number stream) {
    return attempts->log.failure ? NULL : attempts->log.files[stream].path;
}

static bool has_one_log(const struct attempts *attempts) {
    const char *first = find_log(attempts, FC_STDOUT), *second = find_log(attempts, FC_STDERR);
    return first && second && strcmp(first, second) == 0;
}

static void begin_telling(struct fc_buffer *left, const struct fc_run *run, const char *what) {
    fc_buffer_printf(left, "%sthe %s of `%s` so far ", left->size ? "; " : "", what,
                     run->job->title);
}

/* Keeps what the latest attempt has written, and says where. Its log is enough, if it has one. */
static void keep_parts(struct fc_run *run, struct fc_buffer *left, farcall_value *files) {
    struct attempts *attempts = run->state;
    bool is_shared = has_one_log(attempts), has_told = false;
    for (enum fc_stream_number stream = 0; stream < FC_STREAMS; stream++) {
        struct fc_long_output *output = &attempts->outputs[stream];
        if (!output->size)
            continue;
        const char *path = find_log(attempts, stream);
        if (path)
            fc_long_output_discard(output);
        else
            path = fc_long_output_keep_part(output);
        if (path && files)
            fc_put_text(files, stream == FC_STDOUT ? "stdout_file" : "stderr_file", path);
        if (is_shared && has_told)
            continue;
        has_told = true;
        begin_telling(left, run, is_shared ? "output" : output->name);
        if (path)
            fc_buffer_printf(left, "is in %s", path);
        else
            fc_buffer_printf(left, "could not be kept: %s", strerror(output->failure));
    }
}

static void keep_earlier(struct fc_run *run) {
    struct attempts *attempts = run->state;
    farcall_value *files = farcall_value_map();
    fc_put_count(files, "attempt", attempts->latest);
    fc_buffer_printf(&attempts->news, "attempt %" PRIu64 " was cut short", attempts->latest);
    keep_parts(run, &attempts->news, files);
    if (!attempts->earlier)
        attempts->earlier = farcall_value_list();
    farcall_value_append(attempts->earlier, files);
    for (size_t stream = 0; stream < FC_STREAMS; stream++)
        fc_long_output_release(&attempts->outputs[stream]);
}

static void begin_attempt(struct fc_run *run, uint64_t number, const farcall_value *origin) {
    struct attempts *attempts = run->state;
    const char *pattern = fc_command_detail(run->job)->log;
    bool has_written = attempts->outputs[FC_STDOUT].size || attempts->outputs[FC_STDERR].size;
    bool is_retry = attempts->has_failed && run->job->plan.failure_retries;
    if (has_written && !is_retry)
        keep_earlier(run);
    for (size_t stream = 0; stream < FC_STREAMS; stream++)
        fc_long_output_discard(&attempts->outputs[stream]);
    fc_log_close(&attempts->log);
    attempts->latest = number;
    attempts->began = fc_now();
    farcall_value_free(attempts->origin);
    attempts->origin = fc_value_share(origin);
    attempts->has_failed = false;
    if (!*pattern)
        return;
    farcall_value *id = fc_command_id(run->job);
    struct fc_log_name name = {pattern, directory_of(run), id, number,
                               fc_get_count(origin, "worker")};
    fc_log_open(&attempts->log, &name);
    farcall_value_free(id);
}

void fc_attempts_take_output(struct fc_run *run, uint64_t stream, uint64_t offset,
                             const farcall_value *body) {
    struct attempts *attempts = attempts_of(run);
    if (!attempts)
        return;
    if (stream == FC_ATTEMPT_BEGINS) {
        begin_attempt(run, offset, body);
    } else if (stream == FC_ATTEMPT_FAILED) {
        attempts->has_failed = true;
    } else if (stream < FC_STREAMS && farcall_value_type(body) == FARCALL_BYTES) {
        fc_log_add(&attempts->log, stream, body->data, body->size);
        fc_long_output_add(&attempts->outputs[stream], offset, body->data, body->size);
    }
}

char *fc_attempts_take_news(struct fc_run *run) {
    struct attempts *attempts = run->state;
    if (!attempts)
        return NULL;
    if (attempts->log.failure && !attempts->has_told_of_log) {
        attempts->has_told_of_log = true;
        fc_buffer_printf(&attempts->news, "%s%s", attempts->news.size ? "; " : "",
                         farcall_error_message(attempts->log.failure));
    }
    return attempts->news.size ? fc_buffer_take(&attempts->news) : NULL;
}

uint64_t fc_attempts_latest(const struct fc_run *run) {
    const struct attempts *attempts = run->state;
    return attempts ? attempts->latest : 0;
}

static bool is_key_of_stream(const char *key) {
    return strncmp(key, "std", strlen("std")) == 0;
}

static void complete_result(struct fc_run *run, bool must_last, farcall_error **error) {
    farcall_value *answer = run->output;
    struct attempts *attempts = attempts_of(run);
    run->output = attempts ? farcall_value_map() : NULL;
    for (size_t i = 0; farcall_value_key(answer, i); i++)
        if (!is_key_of_stream(farcall_value_key(answer, i)))
            farcall_value_put(run->output, farcall_value_key(answer, i),
                              fc_value_share(farcall_value_at(answer, i)));
    for (size_t stream = 0; attempts && run->output && stream < FC_STREAMS; stream++)
        fc_long_output_report(&attempts->outputs[stream], answer, must_last, run->output, error);
    if (attempts && attempts->earlier)
        farcall_value_put(run->output, "cut_short", fc_value_share(attempts->earlier));
    farcall_value_free(answer);
}

static farcall_value *describe_unfinished(const struct attempts *attempts) {
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "attempt", attempts->latest);
    fc_put_text(map, "host", fc_get_text(attempts->origin, "host"));
    fc_put_real(map, "seconds", fc_round_seconds(fc_now() - attempts->began));
    FC_ADD(map, "last_line", fc_long_output_last_line(&attempts->outputs[FC_STDOUT]));
    return map;
}

void fc_attempts_complete(struct fc_run *run, bool must_last, struct fc_buffer *left,
                          farcall_error **error) {
    struct attempts *attempts = run->state;
    const farcall_value *answer = run->output;
    bool is_long = fc_get_count(answer, "stdout_bytes") || fc_get_count(answer, "stderr_bytes");
    if (answer && (is_long || (attempts && attempts->earlier)))
        complete_result(run, must_last, error);
    if (!attempts)
        return;
    if (!answer) {
        run->last_attempt = describe_unfinished(attempts);
        keep_parts(run, left, NULL);
    }
    fc_log_close(&attempts->log);
    if (answer && attempts->log.failure)
        fc_error_copy(error, attempts->log.failure);
}

void fc_attempts_release(struct fc_run *run) {
    struct attempts *attempts = run->state;
    for (size_t stream = 0; stream < FC_STREAMS; stream++)
        fc_long_output_release(&attempts->outputs[stream]);
    fc_log_close(&attempts->log);
    farcall_error_free(attempts->log.failure);
    farcall_value_free(attempts->earlier);
    farcall_value_free(attempts->origin);
    fc_buffer_release(&attempts->news);
    free(attempts);
}

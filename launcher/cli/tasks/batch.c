#include "launcher/cli/tasks/batch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    IS_TASK = 1,
    HAS_FAILED = 2
};

enum {
    BUCKETS = 1 << 15,

    /* Room for 16,000 small tasks, or 4,000 commands, whose results are larger. One that waits for
     * another weighs little, so that a crowd of them does not keep others from the workers. */
    ROOM = 32 << 20,
    TASK_WEIGHT = 2048,
    COMMAND_WEIGHT = 8192,
    WAITING_WEIGHT = 256
};

static struct cli_task **place_of(struct cli_batch *batch, uint32_t line) {
    struct cli_task **at = &batch->buckets[line % BUCKETS];
    while (*at && (*at)->line != line)
        at = &(*at)->next_in_bucket;
    return at;
}

static void forget(struct cli_batch *batch, struct cli_task *task) {
    *place_of(batch, task->line) = task->next_in_bucket;
    batch->weight -= task->weight;
    for (size_t i = 0; i < task->points.count; i++)
        farcall_future_free(task->points.futures[i]);
    if (!task->points.count)
        farcall_future_free(task->future);
    free(task->points.futures);
    farcall_value_free(task->id);
    farcall_value_free(task->input);
    free(task->message);
    free(task);
}

static void print_in_order(struct cli_batch *batch) {
    for (; batch->next_to_print < batch->marks.count; batch->next_to_print++) {
        if (!cli_is_marked(&batch->marks, batch->next_to_print, IS_TASK))
            continue;
        struct cli_task *task = *place_of(batch, batch->next_to_print);
        if (!task || !task->has_finished)
            return;
        cli_report_task(&batch->report, task);
        forget(batch, task);
    }
}

static void finish(struct cli_batch *batch, struct cli_task *task, farcall_status status) {
    task->has_finished = true;
    task->status = status;
    batch->report.finished++;
    batch->report.failed += status != FARCALL_OK;
    if (status != FARCALL_OK)
        cli_mark(&batch->marks, task->line, HAS_FAILED);
    if (batch->keeps_order) {
        print_in_order(batch);
    } else {
        cli_report_task(&batch->report, task);
        forget(batch, task);
    }
}

void cli_batch_expect(struct cli_batch *batch, uint32_t line) {
    cli_mark(&batch->marks, line, IS_TASK);
}

static struct cli_task *adopt(struct cli_batch *batch, const struct cli_task *given, bool waits) {
    struct cli_task *task = cli_allocated(malloc(sizeof *task));
    *task = *given;
    task->weight += waits                       ? WAITING_WEIGHT
                    : task->kind == CLI_COMMAND ? COMMAND_WEIGHT
                                                : TASK_WEIGHT;
    batch->weight += task->weight;
    *place_of(batch, task->line) = task;
    cli_batch_expect(batch, task->line);
    return task;
}

static void finish_unsubmitted(struct cli_batch *batch, const struct cli_task *given,
                               farcall_status status, const char *message) {
    struct cli_task *task = adopt(batch, given, false);
    task->message = cli_allocated(strdup(message));
    finish(batch, task, status);
}

void cli_batch_refuse(struct cli_batch *batch, const struct cli_task *task, const char *message) {
    batch->has_bad_input = true;
    finish_unsubmitted(batch, task, FARCALL_BAD_INPUT, message);
}

/* The pool opens with the first good task, so that bad or empty input launches nothing. */
static farcall_pool *pool_of(struct cli_batch *batch) {
    if (!batch->pool)
        batch->pool = cli_open_pool(batch->call, &batch->failure);
    return batch->pool;
}

static void track(struct cli_batch *batch, struct cli_task *task, farcall_future *future) {
    task->future = future;
    farcall_future_set_context(future, task);
    batch->unfinished += future != NULL;
}

static void submit_pending(struct cli_batch *batch) {
    farcall_future *futures[CLI_TASKS_PER_TURN];
    size_t count = batch->pending;
    bool is_taken = count && farcall_submit_many(pool_of(batch), batch->pending_jobs, count,
                                                 futures, &batch->failure);
    for (size_t i = 0; i < count; i++) {
        track(batch, batch->pending_tasks[i], is_taken ? futures[i] : NULL);
        farcall_job_free(batch->pending_jobs[i]);
    }
    batch->pending = 0;
}

struct awaited {
    farcall_future **futures;
    size_t count, capacity;
};

static void add_awaited(struct awaited *awaited, const struct cli_task *before) {
    size_t count = before->points.count ? before->points.count : 1;
    awaited->futures = cli_grow(awaited->futures, &awaited->capacity, awaited->count + count,
                                sizeof(farcall_future *));
    for (size_t i = 0; i < count; i++)
        awaited->futures[awaited->count++] =
            before->points.count ? before->points.futures[i] : before->future;
}

static void submit_one(struct cli_batch *batch, struct cli_task *task, const farcall_job *job,
                       const struct awaited *awaited) {
    track(batch, task,
          farcall_submit_after(pool_of(batch), job, awaited->futures, awaited->count,
                               &batch->failure));
}

static farcall_job *numbered(struct cli_batch *batch, const struct cli_task *task, farcall_job *job,
                             size_t point) {
    return cli_number_job(job, cli_task_number(task->id, task->line), point, batch->call->options,
                          &batch->failure);
}

static void submit_points(struct cli_batch *batch, struct cli_task *task,
                          const farcall_sweep *sweep, const struct awaited *awaited) {
    size_t count = farcall_sweep_size(sweep);
    task->points =
        (struct cli_points){cli_allocated(calloc(count, sizeof(farcall_future *))), count, count};
    task->weight += count * TASK_WEIGHT;
    batch->weight += count * TASK_WEIGHT;
    for (size_t i = 0; i < count; i++) {
        farcall_job *job = numbered(batch, task, farcall_sweep_job(sweep, i, &batch->failure), i);
        submit_one(batch, task, job, awaited);
        task->points.futures[i] = task->future;
        farcall_job_free(job);
    }
}

static void submit_after(struct cli_batch *batch, const struct cli_task *given,
                         struct cli_work work, const uint32_t *after, size_t count) {
    struct awaited awaited = {0};
    for (size_t i = 0; i < count; i++) {
        const struct cli_task *before = *place_of(batch, after[i]);
        if (before && !before->has_finished)
            add_awaited(&awaited, before);
    }
    struct cli_task *task = adopt(batch, given, awaited.count > 0);
    if (work.job)
        submit_one(batch, task, work.job, &awaited);
    else
        submit_points(batch, task, work.sweep, &awaited);
    free(awaited.futures);
}

bool cli_work_free(struct cli_work work) {
    bool was_any = work.job || work.sweep;
    farcall_job_free(work.job);
    farcall_sweep_free(work.sweep);
    return was_any;
}

void cli_batch_submit(struct cli_batch *batch, const struct cli_task *task, struct cli_work work,
                      const uint32_t *after, size_t count) {
    if (work.job && !(work.job = numbered(batch, task, work.job, 0))) {
        adopt(batch, task, false);
        return;
    }
    if (!count && work.job) {
        batch->pending_tasks[batch->pending] = adopt(batch, task, false);
        batch->pending_jobs[batch->pending++] = work.job;
        return;
    }
    size_t good = 0;
    while (good < count && !cli_is_marked(&batch->marks, after[good], HAS_FAILED))
        good++;
    if (good < count) {
        char message[80];
        snprintf(message, sizeof message, "the task on line %u did not succeed", after[good]);
        finish_unsubmitted(batch, task, FARCALL_SKIPPED, message);
    } else {
        submit_pending(batch);
        submit_after(batch, task, work, after, count);
    }
    cli_work_free(work);
}

/* A batch cancels none of its own tasks while it works, so a cancel is of the whole command. */
static bool is_pool_failure(const struct cli_task *task, farcall_status status) {
    bool lacks_workers = farcall_status_exit_code(status) == 3 && status != FARCALL_PROTOCOL;
    return status == FARCALL_JOURNAL_FAILED ||
           ((lacks_workers || status == FARCALL_CANCELLED) && !task->is_pinned);
}

/* A sweep ends as its first point that did not succeed. */
static farcall_status status_of(struct cli_task *task) {
    for (size_t i = task->points.count; i-- > 0;)
        if (farcall_future_status(task->points.futures[i]) != FARCALL_OK)
            task->future = task->points.futures[i];
    return task->future ? farcall_future_status(task->future) : FARCALL_CANCELLED;
}

/* Returns whether more may be waiting. */
static bool collect(struct cli_batch *batch) {
    for (int taken = 0; taken < CLI_TASKS_PER_TURN; taken++) {
        farcall_future *future = cli_next_finished(batch->pool);
        if (!future)
            return false;
        struct cli_task *task = farcall_future_context(future);
        farcall_status status = farcall_future_status(future);
        batch->unfinished--;
        batch->has_bad_input |= status == FARCALL_BAD_INPUT; /* such as --on, for no worker */
        if (is_pool_failure(task, status))
            farcall_future_result(future, &batch->failure);
        else if (!task->points.count)
            finish(batch, task, status);
        else if (--task->points.unfinished == 0)
            finish(batch, task, status_of(task));
    }
    return true;
}

static bool has_room(const struct cli_batch *batch) {
    return batch->weight < ROOM || !(batch->unfinished + batch->pending);
}

static enum fc_input_step feed(struct cli_batch *batch) {
    enum fc_input_step step = FC_INPUT_GOT;
    for (int given = 0; given < CLI_TASKS_PER_TURN && step == FC_INPUT_GOT; given++)
        if (has_room(batch) && !batch->failure)
            step = batch->source(batch->context, batch);
    submit_pending(batch);
    return step;
}

/* Returns the signal that has come, or 0. */
static int await(struct cli_batch *batch, bool wants_input, bool is_busy) {
    struct pollfd watched[] = {{.fd = batch->report.signals, .events = POLLIN},
                               {.fd = wants_input ? batch->stream->file : -1, .events = POLLIN},
                               {.fd = farcall_pool_descriptor(batch->pool), .events = POLLIN}};
    poll(watched, 3, is_busy ? 0 : batch->unfinished ? CLI_REDRAW_MILLISECONDS : -1);

    if (watched[1].revents)
        fc_lines_fill(batch->stream);
    return watched[0].revents ? cli_take_signal(watched[0].fd) : 0;
}

static int work(struct cli_batch *batch) {
    for (enum fc_input_step step = FC_INPUT_GOT;;) {
        step = step == FC_INPUT_END ? step : feed(batch);
        bool is_busy = collect(batch) || (step == FC_INPUT_GOT && has_room(batch));
        fflush(batch->report.out);
        cli_report_progress(&batch->report);
        bool is_over = batch->failure || batch->report.write_failure ||
                       (step == FC_INPUT_END && !batch->unfinished);
        int signal = await(batch, step == FC_INPUT_WAIT && !is_over, is_busy || is_over);
        if (signal || is_over)
            return signal;
    }
}

/* After an early end: every task that was taken gets its line, unless the pool never worked. */
static void report_the_rest(struct cli_batch *batch) {
    bool is_silent = batch->failure && !batch->report.finished;
    uint32_t first = batch->keeps_order ? batch->next_to_print : 0;
    for (size_t line = first; batch->weight && line < batch->marks.count; line++) {
        struct cli_task *task = *place_of(batch, (uint32_t)line);
        if (!task)
            continue;
        if (!task->has_finished)
            task->status = status_of(task);
        if (is_pool_failure(task, task->status))
            task->status = FARCALL_CANCELLED;
        if (!is_silent)
            cli_report_task(&batch->report, task);
        forget(batch, task);
    }
}

static int conclude(struct cli_batch *batch, int signal) {
    int failure = batch->report.write_failure;
    int code = batch->has_bad_input ? 2 : batch->report.failed > 0;
    if (failure && failure != EPIPE && !signal) {
        cli_note(FARCALL_NOTE, "error: cannot write the results: %s", strerror(failure));
        code = 1;
    }
    if (batch->stream && *batch->stream->problem)
        code = cli_refuse(batch->call, "%s", batch->stream->problem);
    if (batch->failure)
        code = cli_fail(batch->call, batch->failure);
    return signal ? 128 + signal : failure == EPIPE ? 128 + SIGPIPE : code;
}

int cli_batch_run(struct cli_batch *batch) {
    if (cli_option(batch->call->options, FC_OPT_DRY_RUN)) {
        free(batch->marks.bytes);
        return cli_print_launch_command(batch->call);
    }
    if (!cli_open_journal(batch->call->options, &batch->failure)) {
        free(batch->marks.bytes);
        return cli_fail(batch->call, batch->failure);
    }
    batch->keeps_order = cli_option(batch->call->options, FC_OPT_KEEP_ORDER) != NULL;
    batch->buckets = cli_allocated(calloc(BUCKETS, sizeof(struct cli_task *)));
    batch->report.json = batch->call->json;
    batch->report.is_typed = batch->stream && isatty(batch->stream->file);
    cli_report_open(&batch->report, cli_watch_signals());
    int signal = work(batch);
    cli_stop_watching_signals(batch->report.signals);
    batch->report.signals = -1;
    cli_close_pool(batch->pool, signal);
    report_the_rest(batch);
    cli_report_close(&batch->report);
    free(batch->buckets);
    free(batch->marks.bytes);
    return conclude(batch, signal);
}

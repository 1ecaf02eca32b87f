/* Running a sweep: several points at a time, so that no worker idles between two, with the results
 * given in the points' order. A point that fails leaves the others running. */
#include "launcher/cli/reduce/reduce.h"

#include <sys/param.h>

/* Points share the workers, so more at once only delay the first results. A point with few samples
 * cannot fill a pool, though, and many such run together. Points that prove quick go to a worker
 * whole, and many more of those are needed to keep all busy. */
enum {
    FEWEST_AT_ONCE = 4,
    MOST_AT_ONCE = 256,
    SAMPLES_AT_ONCE = 1 << 20,
    MOST_QUICK_AT_ONCE = 4096,
    MOST_BYTES_HELD = 64 << 20 /* by the arrays of points that are not given out yet */
};
#define QUICK_SECONDS 0.1

struct point {
    farcall_future *future; /* until its result is given out */
    bool has_result;
};

struct run {
    const struct cli_call *call;
    const farcall_sweep *sweep;
    farcall_pool *pool;
    struct point *points;
    size_t size, submitted, finished, given;
    size_t at_once, fewest_at_once, most_at_once;
    size_t most_held; /* of points that are submitted and not given out */
    double samples;   /* of the finished points */
    double started;   /* when work began, or 0 */
    struct cli_speed speed;
    struct cli_rows *rows;
    farcall_value **replies; /* with -o, of each point that has been given out and has one */
    int code;
    farcall_error *fatal; /* what every other point would meet too */
};

static size_t at_once_for_count(farcall_future *future) {
    farcall_value *progress = farcall_future_progress(future);
    unsigned long long samples = cli_count(progress, "total");
    size_t points = SAMPLES_AT_ONCE / (samples ? samples : 1);
    farcall_value_free(progress);
    return MIN(MAX(points, FEWEST_AT_ONCE), MOST_AT_ONCE);
}

/* Of the histograms, arrays and tallies among the answers. */
static size_t count_cells(const farcall_value *answers) {
    size_t cells = 0;
    if (farcall_value_type(answers) != FARCALL_MAP)
        return farcall_value_length(answers);
    FC_EACH (answer, answers)
        cells += count_cells(answer);
    return cells;
}

/* A point's outputs are not known here, so the first result tells. */
static void learn_most_held(struct run *run, const farcall_value *reply) {
    size_t running_bytes = 3 * sizeof(uint64_t) * count_cells(farcall_value_get(reply, "result"));
    run->most_held =
        running_bytes ? MAX(MOST_BYTES_HELD / running_bytes, FEWEST_AT_ONCE) : run->size;
}

/* With a time-out they go singly, or a point that hangs would use up the time of the others. */
static void choose_at_once(struct run *run, farcall_future *first) {
    const farcall_options *options = run->call->options;
    run->at_once = at_once_for_count(first);
    run->most_at_once = cli_option(options, FC_OPT_BINS) ? MOST_AT_ONCE : MOST_QUICK_AT_ONCE;
    if (cli_option(options, FC_OPT_FOR)) /* so that the sweep takes that long, and not each point */
        run->at_once = run->most_at_once = MOST_AT_ONCE;
    if (cli_option(options, FC_OPT_UNTIL_STDERR))
        run->at_once = run->most_at_once = FEWEST_AT_ONCE;
    if (cli_option(options, FC_OPT_TIMEOUT))
        run->at_once = run->most_at_once = 1;
    run->fewest_at_once = run->at_once;
}

static void adapt_at_once(struct run *run, const farcall_value *reply) {
    bool was_quick = cli_number(reply, "seconds") < QUICK_SECONDS;
    if (was_quick && run->at_once < run->most_at_once)
        run->at_once++;
    else if (!was_quick && run->at_once / 2 >= run->fewest_at_once)
        run->at_once /= 2;
}

static farcall_job *make_job(struct run *run, size_t point) {
    farcall_job *job = farcall_sweep_job(run->sweep, point, &run->fatal);
    return cli_number_job(job, point, run->call->options, &run->fatal);
}

/* Together, which wakes the pool's thread once. */
static void submit_more(struct run *run) {
    farcall_job *jobs[MOST_AT_ONCE];
    farcall_future *futures[MOST_AT_ONCE];
    size_t count = 0, end = MIN(run->finished + run->at_once, run->given + run->most_held);
    for (size_t i = run->submitted; i < end && i < run->size && count < MOST_AT_ONCE; i++)
        jobs[count++] = make_job(run, i);
    bool is_taken = count && farcall_submit_many(run->pool, jobs, count, futures, &run->fatal);
    if (is_taken && !run->submitted)
        choose_at_once(run, futures[0]);
    for (size_t i = 0; i < count; i++) {
        farcall_job_free(jobs[i]);
        if (!is_taken)
            continue;
        struct point *point = &run->points[run->submitted++];
        point->future = futures[i];
        farcall_future_set_context(point->future, point);
    }
}

static bool has_room(const struct run *run) {
    return !run->fatal && run->submitted < run->size &&
           run->submitted - run->finished < run->at_once &&
           run->submitted - run->given < run->most_held;
}

static void collect(struct run *run, farcall_future *future) {
    struct point *point = farcall_future_context(future);
    farcall_error *error = NULL;
    const farcall_value *reply = farcall_future_result(future, &error);
    farcall_status status = farcall_error_status(error);
    if (farcall_status_exit_code(status) <= 1 && status != FARCALL_JOURNAL_FAILED &&
        status != FARCALL_CANCELLED) {
        point->has_result = true;
        adapt_at_once(run, reply);
        if (reply)
            learn_most_held(run, reply);
        run->code |= !reply;
        run->samples += cli_number(reply, "count");
    } else if (!run->fatal) {
        run->fatal = error;
        error = NULL;
    }
    run->finished++;
    farcall_error_free(error);
}

static void remark_on(const farcall_value *row, const farcall_value *point) {
    const farcall_value *failure = farcall_value_get(row, "error");
    const farcall_value *until = farcall_value_get(row, "until");
    char name[512], prefix[520], *text;
    bool was_interrupted = cli_says(row, "stopped", "interrupted");
    if (!failure && !until && !was_interrupted && !cli_has_lost_numbers(row))
        return;
    cli_name_point(name, sizeof name, point);
    snprintf(prefix, sizeof prefix, "%s%s", name, *name ? ": " : "");
    if (failure && asprintf(&text, "%s%s", prefix, cli_text(failure, "message")) >= 0) {
        cli_say_error(text);
        free(text);
    }
    cli_warn_of_lost_numbers(prefix, row);
    if (was_interrupted || (until && !cli_says(until, "stopped", "stderr")))
        cli_explain_stop(prefix, row);
}

static void give_json(struct run *run, const farcall_value *point, const farcall_value *row) {
    farcall_value *changed = NULL;
    if (run->replies || !farcall_value_get(row, "params"))
        row = changed =
            cli_without_large_arrays(row, run->replies ? CLI_MOST_BESIDE_FILE : SIZE_MAX);
    if (!farcall_value_get(row, "params"))
        farcall_value_put(changed, "params", farcall_value_copy(point));
    if (run->call->json) {
        cli_show_status("");
        cli_print_json(row);
    } else {
        cli_copy_json(row);
    }
    farcall_value_free(changed);
}

static void give_row(struct run *run, const farcall_value *point, const farcall_value *row) {
    remark_on(row, point);
    if (run->call->json || cli_json_copy)
        give_json(run, point, row);
    if (!run->call->json)
        cli_rows_add(run->rows, point, row);
}

/* Gives out the next point's result, if it has one, and is then done with that point. */
static void give_next(struct run *run) {
    size_t index = run->given++;
    farcall_future *future = run->points[index].future;
    if (run->points[index].has_result) {
        farcall_error *error = NULL;
        const farcall_value *reply = farcall_future_result(future, &error);
        farcall_value *failure =
            reply ? NULL
                  : cli_failed_reply(farcall_error_status(error), farcall_error_message(error));
        farcall_value *point = farcall_sweep_point(run->sweep, index);
        give_row(run, point, reply ? reply : failure);
        if (reply && run->replies)
            run->replies[index] = cli_allocated(farcall_value_copy(reply));
        farcall_value_free(point);
        farcall_value_free(failure);
        farcall_error_free(error);
    }
    farcall_future_free(future);
}

/* Points that have not begun are taken to be like those that have. */
static void show_progress(struct run *run, struct cli_progress *display) {
    double done = run->samples, total = run->samples, begun = (double)run->finished;
    for (size_t i = run->given; i < run->submitted; i++) {
        if (run->points[i].has_result)
            continue;
        farcall_value *progress = farcall_future_progress(run->points[i].future);
        if (cli_count(progress, "done")) {
            done += cli_number(progress, "done");
            total += cli_number(progress, "total");
            begun++;
        }
        farcall_value_free(progress);
    }
    if (done <= 0)
        return;
    run->started = run->started ? run->started : fc_now();
    farcall_value *progress = farcall_value_map();
    farcall_value_put(progress, "done", farcall_value_float(done));
    farcall_value_put(progress, "total", farcall_value_float(total / begun * (double)run->size));
    farcall_value_put(progress, "seconds", farcall_value_float(fc_now() - run->started));
    farcall_value_put(progress, "rate", farcall_value_float(cli_speed_at(&run->speed, done)));
    cli_show_progress(display, progress);
    farcall_value_free(progress);
}

/* Returns 0, or the signal that came first. */
static int drive(struct run *run, int signals) {
    struct cli_progress display = {.on_terminal = cli_is_screen(stderr)};
    int signal = 0;
    double next_redraw = 0;
    while (!signal && !run->fatal && run->finished < run->size && !cli_flush()) {
        while (has_room(run))
            submit_more(run);
        signal = cli_await_event(run->pool, signals);
        for (farcall_future *future; (future = farcall_pool_next_finished(run->pool, 0));)
            collect(run, future);
        while (has_room(run)) /* so that the workers go on while the rows are made */
            submit_more(run);
        while (run->given < run->submitted && run->points[run->given].has_result)
            give_next(run);
        if (fc_now() >= next_redraw) {
            show_progress(run, &display);
            next_redraw = fc_now() + 1e-3 * CLI_REDRAW_MILLISECONDS;
        }
    }
    cli_show_status("");
    return signal;
}

static void save_replies(struct run *run) {
    farcall_error *error = NULL;
    if (!farcall_sweep_save(run->sweep, (const farcall_value *const *)run->replies, run->size,
                            &error))
        run->code = cli_fail(run->call, error);
    for (size_t i = 0; i < run->size; i++)
        farcall_value_free(run->replies[i]);
    free(run->replies);
}

/* Whatever ended the sweep, the points that have finished are not lost. */
static void give_the_rest(struct run *run) {
    while (run->given < run->submitted)
        give_next(run);
    if (run->replies)
        save_replies(run);
    cli_rows_print(run->rows);
    cli_flush();
}

int cli_run_sweep(const struct cli_call *call, const farcall_sweep *sweep) {
    struct run run = {
        .call = call, .sweep = sweep, .size = farcall_sweep_size(sweep), .at_once = 1};
    bool may_be_large = cli_option(call->options, FC_OPT_BINS) ||
                        cli_option(call->options, FC_OPT_KERNEL) ||
                        cli_option(call->options, FC_OPT_SOURCE);
    run.most_held = may_be_large ? FEWEST_AT_ONCE : run.size;
    if (cli_option(call->options, FC_OPT_DRY_RUN))
        return cli_print_launch_command(call);
    /* Every point is checked against the journal before anything is launched. */
    for (size_t i = 0; cli_option(call->options, FC_OPT_JOURNAL) && i < run.size && !run.fatal; i++)
        farcall_job_free(make_job(&run, i));
    if (run.fatal)
        return cli_fail(call, run.fatal);
    run.points = cli_allocated(calloc(run.size + 1, sizeof *run.points));
    if (cli_option(call->options, FC_OPT_OUTPUT))
        run.replies = cli_allocated(calloc(run.size + 1, sizeof(farcall_value *)));
    int signals = cli_watch_signals();
    run.rows = cli_rows_new(call->options);
    run.pool = cli_open_pool(call, &run.fatal);
    int signal = drive(&run, signals);
    bool is_lone_point = run.size == 1 && run.submitted && !run.finished;
    if (signal && is_lone_point && cli_finish_early(run.pool, run.points->future, signals, signal))
        collect(&run, run.points->future);
    give_the_rest(&run);
    if (run.fatal)
        run.code = cli_fail(call, run.fatal);
    cli_stop_watching_signals(signals);
    cli_close_pool(run.pool, signal);
    free(run.points);
    return signal ? 128 + signal : run.code;
}

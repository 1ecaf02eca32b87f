/* Running a job on a pool of the command's own, and ending that pool however the command ends. */
#include "launcher/cli/cli.h"

#include <assert.h>
#include <signal.h>

/* How long a reduction that is stopping may show no progress before it is given up. */
#define STOPPING_PATIENCE_SECONDS 5.0

/* Returns 0, or the signal that came first. */
static int await_future(farcall_pool *pool, farcall_future *future, int signals) {
    struct cli_progress display = {.on_terminal = cli_is_screen(stderr)};
    int signal = 0;
    while (future && !signal && !farcall_future_wait(future, 0)) {
        farcall_value *progress = farcall_future_progress(future);
        cli_show_progress(&display, progress);
        farcall_value_free(progress);
        signal = cli_await_event(pool, signals);
        while (farcall_pool_next_finished(pool, 0)) /* or the descriptor would stay readable */
            continue;
    }
    cli_show_status("");
    return signal;
}

/* Later passes may take long, but they show that the workers are there. */
static bool has_moved(farcall_future *future, struct cli_progress *display, double *last_done) {
    farcall_value *progress = farcall_future_progress(future);
    bool is_in_later_pass = cli_count(progress, "pass") > 0;
    bool has_done_more = cli_number(progress, "done") != *last_done;
    *last_done = cli_number(progress, "done");
    if (is_in_later_pass)
        cli_show_progress(display, progress);
    farcall_value_free(progress);
    return is_in_later_pass || has_done_more;
}

/* A sample may be slow or may hang. At a terminal the user decides which, but a program that has
 * sent one signal expects an end. A second SIGINT counts only once it has been offered, as
 * `timeout` and other wrappers deliver one twice. */
static void await_stopped(farcall_pool *pool, farcall_future *future, int signals) {
    struct cli_progress display = {.on_terminal = cli_is_screen(stderr)};
    double began = fc_now(), last_move = began, last_done = 0;
    bool has_offered = false;
    while (!farcall_future_wait(future, 0)) {
        if (has_moved(future, &display, &last_done))
            last_move = fc_now();
        if (!display.on_terminal && fc_now() - last_move > STOPPING_PATIENCE_SECONDS) {
            cli_note(FARCALL_WARNING, "no sample has finished for %g s, so there is no answer",
                     STOPPING_PATIENCE_SECONDS);
            break;
        }
        if (!has_offered && fc_now() - began > CLI_FIRST_BAR) {
            cli_note(FARCALL_NOTE, "finishing the samples so far; press Ctrl-C again not to wait");
            has_offered = true;
        }
        int signal = cli_await_event(pool, signals);
        if (signal && (signal != SIGINT || has_offered))
            break;
    }
    cli_show_status("");
}

bool cli_finish_early(farcall_pool *pool, farcall_future *future, int signals, int signal) {
    farcall_value *progress = farcall_future_progress(future);
    bool has_begun = cli_count(progress, "done") || cli_count(progress, "pass");
    farcall_value_free(progress);
    if (signal != SIGINT || cli_is_detached() || !has_begun || !farcall_future_stop(future))
        return false;
    await_stopped(pool, future, signals);
    return farcall_future_wait(future, 0);
}

int cli_await_success(const struct cli_call *call, farcall_pool *pool, farcall_future *future,
                      int signals, farcall_error *error) {
    int signal = await_future(pool, future, signals);
    if (signal)
        return 128 + signal;
    return farcall_future_result(future, &error) ? 0 : cli_fail(call, error);
}

farcall_pool *cli_open_pool(const struct cli_call *call, farcall_error **error) {
    farcall_pool *pool = farcall_pool_open_or_attach(call->options, error);
    if (pool)
        cli_accept_if_detached(pool);
    return pool;
}

/* Ctrl-C and a cancel mean the work to end. Other signals come from a reaper or a lost terminal. */
void cli_close_pool(farcall_pool *pool, int signal) {
    if (signal && signal != SIGINT && !cli_try_was_cancelled())
        farcall_pool_hand_over(pool);
    else
        farcall_pool_close(pool);
}

int cli_print_launch_command(const struct cli_call *call) {
    farcall_error *error = NULL;
    char *line = farcall_pool_launch_command(call->options, &error);
    if (!line)
        return cli_fail(call, error);
    if (call->json)
        cli_print_json_text("command", line);
    else
        cli_print_command(line);
    farcall_free(line);
    return 0;
}

static int print_result(const struct cli_call *call, farcall_future *future) {
    const struct cli_command *command = call->command;
    assert(command->print || command->print_outcome);
    if (command->print_outcome)
        return command->print_outcome(call, future);
    farcall_error *error = NULL;
    const farcall_value *reply = farcall_future_result(future, &error);
    if (!reply)
        return cli_fail(call, error);
    farcall_value *abridged = command->abridge ? command->abridge(reply) : NULL;
    if (call->json)
        cli_print_json(abridged ? abridged : reply);
    else
        command->print(call, reply);
    cli_copy_json(abridged ? abridged : reply);
    farcall_value_free(abridged);
    cli_flush();
    return command->judge ? command->judge(reply) : 0;
}

farcall_job *cli_number_job(farcall_job *job, size_t point, const farcall_options *options,
                            farcall_error **error) {
    if (!job || !cli_option(options, FC_OPT_JOURNAL))
        return job;
    farcall_job *numbered = farcall_job_numbered(job, 1, (uint32_t)point, options, error);
    farcall_job_free(job);
    return numbered;
}

int cli_run_job(const struct cli_call *call, farcall_job *job, farcall_error *error) {
    if (job && cli_option(call->options, FC_OPT_DRY_RUN)) {
        farcall_job_free(job);
        return cli_print_launch_command(call);
    }
    job = cli_number_job(job, 0, call->options, &error);
    int signals = cli_watch_signals(), code;
    farcall_pool *pool = cli_open_pool(call, &error);
    farcall_future *future = farcall_submit(pool, job, &error);
    int signal = await_future(pool, future, signals);
    if (signal && cli_finish_early(pool, future, signals, signal))
        print_result(call, future);
    if (signal)
        code = 128 + signal;
    else
        code = future ? print_result(call, future) : cli_fail(call, error);
    cli_stop_watching_signals(signals);
    cli_close_pool(pool, signal);
    farcall_future_free(future);
    farcall_job_free(job);
    return code;
}

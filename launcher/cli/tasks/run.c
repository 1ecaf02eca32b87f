/* The commands exec and run, which print the results of tasks as they come. */
#include "launcher/cli/tasks/report.h"

#include <poll.h>
#include <signal.h>

struct run {
    const struct cli_call *call;
    farcall_tasks *tasks;
    farcall_pool *pool;
    farcall_output *output;
    farcall_error *failure;
    struct cli_report report;
    int signal;          /* that cancelled the tasks, or 0 */
    double explain_time; /* of the wait for their commands; or 0 */
};

#define SILENT_WAIT_SECONDS 1.5

/* The pool opens with the first good task, so that bad or empty input launches nothing. Returns
 * whether any task is unfinished. */
static bool follow_progress(struct run *run) {
    farcall_value *progress = cli_allocated(farcall_tasks_progress(run->tasks));
    bool has_work = cli_count(progress, "taken") > cli_count(progress, "done");
    cli_keep_tasks(run->tasks, progress);
    if (has_work && !run->pool && !run->failure) {
        run->pool = cli_open_pool(run->call, &run->failure);
        run->output = farcall_output_open(run->pool, cli_is_detached(), &run->failure);
        farcall_tasks_start(run->tasks, run->pool);
    }
    cli_report_progress(&run->report, progress);
    farcall_value_free(progress);
    return has_work;
}

/* After results were taken and before they are printed, as all of their output has come by then. */
static void print_output(struct run *run) {
    farcall_value *pieces = farcall_output_next(run->output, 0);
    if (pieces)
        cli_report_output(&run->report, pieces);
    farcall_value_free(pieces);
}

static void explain_wait_if_due(struct run *run) {
    if (!run->explain_time || fc_now() < run->explain_time)
        return;
    run->explain_time = 0;
    cli_note(FARCALL_NOTE, "waiting for the commands to end%s",
             cli_is_detached() ? "" : "; interrupt again to give up on them");
}

/* Returns 0 once all have come, or the signal that came first. */
static int print_results(struct run *run) {
    struct pollfd watched[] = {{.fd = run->report.signals, .events = POLLIN},
                               {.fd = farcall_tasks_descriptor(run->tasks), .events = POLLIN},
                               {.fd = -1, .events = POLLIN}};
    for (bool is_over = false; !is_over;) {
        farcall_value *results = farcall_tasks_next(run->tasks, 0, &run->failure);
        print_output(run);
        cli_report_results(&run->report, results);
        int patience = follow_progress(run) ? CLI_REDRAW_MILLISECONDS : -1;
        is_over = !results || run->failure || run->report.write_failure;
        if (is_over || farcall_value_length(results))
            patience = 0;
        else
            explain_wait_if_due(run);
        farcall_value_free(results);
        watched[2].fd = farcall_output_descriptor(run->output);
        if (poll(watched, 3, patience) > 0 && watched[0].revents)
            return cli_take_signal(watched[0].fd);
    }
    return 0;
}

/* After a signal the commands have time to save, and their output is read as ever. Returns 0, or a
 * second signal. */
static int follow_tasks(struct run *run) {
    run->signal = print_results(run);
    if (!run->signal || run->failure || run->report.write_failure)
        return 0;
    farcall_tasks_interrupt(run->tasks);
    run->explain_time = fc_now() + SILENT_WAIT_SECONDS;
    return print_results(run);
}

/* After an early end: every task that was taken gets its line, unless the pool never worked. */
static void print_the_rest(struct run *run) {
    farcall_tasks_cancel(run->tasks);
    print_output(run);
    for (farcall_value *results; (results = farcall_tasks_next(run->tasks, 0, NULL));) {
        if (!run->failure || run->report.finished)
            cli_report_results(&run->report, results);
        farcall_value_free(results);
    }
}

/* Closing the pool would wait for the commands. Its workers kill them when this process has gone.
 */
static void report_and_die(struct run *run, int signal) {
    print_the_rest(run);
    cli_report_close(&run->report);
    fflush(NULL);
    raise(signal);
    _exit(128 + signal);
}

static int choose_exit_code(struct run *run) {
    int failure = run->report.write_failure;
    int code =
        run->report.has_bad_input ? CLI_BAD_USAGE : run->report.failed || run->report.has_loss;
    if (failure && failure != EPIPE && !run->signal) {
        cli_note(FARCALL_NOTE, "error: cannot write the results: %s", strerror(failure));
        code = 1;
    }
    if (run->failure)
        code = cli_fail(run->call, run->failure);
    if (run->signal)
        return 128 + run->signal;
    return failure == EPIPE ? 128 + SIGPIPE : code;
}

/* `path` is that of their input, or NULL. */
static int run_tasks(struct run *run, const char *path) {
    if (!run->tasks)
        return cli_fail(run->call, run->failure);
    if (cli_option(run->call->options, FC_OPT_DRY_RUN)) {
        farcall_tasks_free(run->tasks);
        return cli_print_launch_command(run->call);
    }
    run->report.json = run->call->json;
    run->report.has_journal = cli_option(run->call->options, FC_OPT_JOURNAL) != NULL;
    run->report.is_typed = path && strcmp(path, "-") == 0 && isatty(STDIN_FILENO);
    cli_report_open(&run->report, cli_watch_signals());
    int second_signal = follow_tasks(run);
    cli_stop_watching_signals(run->report.signals);
    run->report.signals = -1;
    if (second_signal)
        report_and_die(run, second_signal);
    cli_close_pool(run->pool, run->signal);
    print_the_rest(run);
    cli_report_close(&run->report);
    farcall_output_free(run->output);
    farcall_tasks_free(run->tasks);
    return choose_exit_code(run);
}

static int run_exec(const struct cli_call *call) {
    const char *path = cli_option(call->options, FC_OPT_EACH_LINE);
    if (call->json && cli_option(call->options, FC_OPT_CSV))
        return cli_refuse(call, "give --csv or --json, not both");
    struct fc_words words = {0};
    FC_EACH (operand, call->operands)
        fc_words_add(&words, farcall_value_as_string(operand));
    struct run run = {call, .report.noun = path ? "line" : NULL};
    if (cli_option(call->options, FC_OPT_ARRAY))
        run.report.noun = "index";
    if (cli_option(call->options, FC_OPT_PARAM) || cli_option(call->options, FC_OPT_EACH_ROW))
        run.report.noun = "task";
    run.report.wants_csv = cli_option(call->options, FC_OPT_CSV) != NULL;
    bool is_plain = !call->json && !run.report.wants_csv;
    if (!run.report.noun && is_plain && isatty(STDOUT_FILENO))
        cli_set_option(call->options, FC_OPT_STREAM, NULL, &run.failure);
    run.tasks = farcall_tasks_exec(words.count, (const char *const *)cli_argv(&words),
                                   call->options, &run.failure);
    fc_words_release(&words);
    return run_tasks(&run, path);
}

const struct cli_command cli_exec = {
    .name = "exec",
    .operands = "[OPTIONS] -- COMMAND...",
    .summary = "run commands on the workers, by default one GPU each",
    .description =
        "Runs a command on a worker, or one for each index or line, in this directory and\n"
        "environment. Each sees only its worker's GPU, or those of its --needs. {} stands\n"
        "for the index or line, and stays within its argument: no shell reads it. Each\n"
        "command's output is printed whole when it ends, or with --stream as it comes.\n",
    .examples = "  farcall exec --device gpu -p a100 -- nvidia-smi\n"
                "  farcall exec --array 1-100 -j 4 -- python simulate.py --seed={}\n"
                "  farcall exec --each-line configs.txt --timeout 2h -- python train.py {}\n"
                "  farcall exec --param lr=0.1,0.01 --csv -- python train.py --lr {lr}\n",
    .run = run_exec,
};

static int run_file(const struct cli_call *call) {
    struct run run = {call, .report = {.is_labelled = true, .noun = "task"}};
    if (farcall_value_length(call->operands) != 1)
        return cli_refuse(call, "give one task file, as in `farcall run tasks.jsonl`, or - for "
                                "standard input");
    run.tasks =
        farcall_tasks_open(cli_input_path(cli_operand(call, 0)), call->options, &run.failure);
    return run_tasks(&run, cli_operand(call, 0));
}

const struct cli_command cli_run = {
    .name = "run",
    .operands = "FILE",
    .summary = "run a file of reductions, calls and commands",
    .description =
        "Runs a task file: one JSON object on each line, whose keys are the long flags,\n"
        "\"id\" and \"after\". Job options given here are defaults. A file is checked whole\n"
        "before anything starts; - reads tasks from standard input as they come.\n\n"
        "  {\"id\":\"a\",\"reduce\":\"mean,var\",\"count\":1e9,\"dist\":\"normal\",\"seed\":7}\n"
        "  {\"id\":\"b\",\"call\":\"./libfit.so:fit\",\"args\":[1,2.5,\"x\"]}\n"
        "  "
        "{\"id\":\"c\",\"exec\":[\"python\",\"plot.py\"],\"after\":[\"a\",\"b\"],\"timeout\":"
        "\"10m\"}\n",
    .examples = "  farcall run tasks.jsonl --device gpu -p a100 -j 8 --json\n"
                "  ./make-tasks | farcall run - --keep-order\n",
    .run = run_file,
};

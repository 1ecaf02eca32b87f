/* Single tasks of a detached job: the command tasks, and what logs and cancel do for ID.TASK. */
#include "launcher/cli/tasks/stream.h"

bool cli_names_task(const char *text) {
    size_t digits = strspn(text, "0123456789");
    return digits && text[digits] == '.';
}

/* The job's id in ID.TASK; 0 once it has refused. */
static uint64_t read_job_of(const struct cli_call *call, const char *text) {
    char *digits = cli_allocated(strndup(text, strcspn(text, ".")));
    uint64_t id = cli_read_job_id(call, digits);
    free(digits);
    return id;
}

static void add_count(struct cli_table *table, const farcall_value *task, const char *key) {
    if (farcall_value_get(task, key))
        cli_table_add(table, "%llu", cli_count(task, key));
    else
        cli_table_add(table, "-");
}

static void add_text(struct cli_table *table, const char *text) {
    int length = (int)strcspn(text, "\n");
    if (*text)
        cli_table_add(table, "%.*s%s", length, text, text[length] ? "..." : "");
    else
        cli_table_add(table, "-");
}

static void add_row(struct cli_table *table, const farcall_value *task) {
    char number[FC_TASK_NUMBER_BYTES];
    add_text(table, fc_task_name(number, farcall_value_get(task, "id")));
    add_text(table, cli_text(task, "state"));
    add_count(table, task, "attempt");
    add_text(table, cli_text(task, "host"));
    add_count(table, task, "exit");
    add_text(table, cli_text(task, "input"));
}

static struct cli_table make_table(const farcall_value *tasks) {
    const char *titles[] = {"TASK", "STATE", "ATTEMPT", "HOST", "EXIT", "INPUT", NULL, NULL};
    const char **of_reasons = &titles[sizeof titles / sizeof *titles - 2];
    FC_EACH (task, tasks)
        if (farcall_value_get(task, "waiting_for"))
            *of_reasons = "WAITING FOR";
    struct cli_table table = cli_table_titled(titles);
    FC_EACH (task, tasks) {
        add_row(&table, task);
        if (*of_reasons)
            add_text(&table, cli_text(task, "waiting_for"));
    }
    return table;
}

static int run_tasks(const struct cli_call *call) {
    farcall_error *error = NULL;
    if (farcall_value_length(call->operands) != 1)
        return cli_refuse(call, "name one job, as in `farcall tasks 3`; `farcall jobs` lists them");
    uint64_t id = cli_read_job_id(call, cli_operand(call, 0));
    if (!id)
        return CLI_BAD_USAGE;
    farcall_value *tasks = farcall_detached_tasks(id, call->options, &error);
    if (!tasks)
        return cli_fail(call, error);
    struct cli_table table = make_table(tasks);
    return cli_print_list(call, tasks, &table,
                          cli_option(call->options, FC_OPT_FAILED)
                              ? "no task has failed"
                              : "that job has no tasks; only those of exec and run do");
}

const struct cli_command cli_tasks_command = {
    .name = "tasks",
    .operands = "ID",
    .summary = "list the tasks of a detached job",
    .description =
        "Lists the tasks of an `exec` or `run` that was started with --detach. The commands\n"
        "`logs` and `cancel` take one of them as ID.TASK.\n",
    .examples = "  farcall tasks 3\n"
                "  farcall tasks 3 --failed --json\n",
    .run = run_tasks,
};

int cli_cancel_task(const struct cli_call *call, const char *text) {
    uint64_t id = read_job_of(call, text);
    farcall_error *error = NULL;
    if (!id)
        return CLI_BAD_USAGE;
    farcall_value *task =
        farcall_detached_cancel_task(id, strchr(text, '.') + 1, call->options, &error);
    if (!task)
        return cli_fail(call, error);
    if (call->json)
        cli_print_json(task);
    if (cli_says(task, "state", "cancelled"))
        cli_note(FARCALL_NOTE, "task %.200s is cancelled", text);
    else
        cli_note(FARCALL_NOTE, "task %.200s had ended: %s", text, cli_text(task, "state"));
    farcall_value_free(task);
    return 0;
}

struct follower {
    uint64_t job, position;
    const char *task;
    bool is_listed, may_go_on;
    struct cli_stream stream;
};

static void look_at_task(struct follower *follower, farcall_error **error) {
    char number[FC_TASK_NUMBER_BYTES];
    farcall_value *job = farcall_detached_wait(follower->job, 0, error);
    farcall_value *tasks = job ? farcall_detached_tasks(follower->job, NULL, error) : NULL;
    follower->may_go_on = cli_says(job, "state", "running");
    FC_EACH (task, tasks) {
        if (strcmp(fc_task_name(number, farcall_value_get(task, "id")), follower->task) != 0)
            continue;
        follower->is_listed = true;
        follower->may_go_on =
            cli_says(task, "state", "waiting") || cli_says(task, "state", "running");
    }
    farcall_value_free(tasks);
    farcall_value_free(job);
}

static void print_new_output(struct follower *follower, farcall_error **error) {
    for (bool has_more = true; has_more && !cli_flush();) {
        farcall_value *pieces =
            farcall_detached_output(follower->job, follower->task, &follower->position, error);
        has_more = farcall_value_length(pieces) > 0;
        follower->is_listed |= has_more;
        cli_stream_print(&follower->stream, pieces);
        farcall_value_free(pieces);
    }
}

/* The task's state is read first, as all of its output is on the disk before its end is. */
int cli_print_task_log(const struct cli_call *call, const char *text) {
    bool follows = cli_option(call->options, FC_OPT_FOLLOW) != NULL, has_told = false;
    struct follower follower = {
        .job = read_job_of(call, text),
        .task = strchr(text, '.') + 1,
        .stream = {.outputs = {stdout, stderr},
                   .is_terminal = {isatty(STDOUT_FILENO), isatty(STDERR_FILENO)},
                   .json = call->json}};
    farcall_error *error = NULL;
    if (!follower.job)
        return CLI_BAD_USAGE;
    int signals = follows ? cli_watch_signals() : -1, signal = 0;
    for (int pause = 0; !signal; signal = cli_pause_longer(signals, &pause)) {
        look_at_task(&follower, &error);
        print_new_output(&follower, &error);
        if (error || cli_flush() || !follows || !follower.may_go_on)
            break;
        if (!follower.is_listed && !has_told && pause > CLI_REDRAW_MILLISECONDS) {
            cli_note(FARCALL_NOTE, "there is no task %.200s so far; waiting for it", text);
            has_told = true;
        }
    }
    cli_stream_close(&follower.stream);
    cli_stop_watching_signals(signals);
    if (error)
        return cli_fail(call, error);
    if (signal)
        return 128 + signal;
    if (!follower.is_listed)
        return cli_refuse(call, "there is no task %.200s; `farcall tasks %llu` lists them", text,
                          (unsigned long long)follower.job);
    return 0;
}

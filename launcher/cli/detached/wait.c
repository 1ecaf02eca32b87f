/* The commands wait and logs, which follow files that another process writes. */
#include "launcher/cli/pools/pools.h"

#include <sys/param.h>
#include <sys/stat.h>

/* It is opened anew each time, which is how NFS shows what another host has added. */
static FILE *open_at(const char *path, off_t *offset) {
    struct stat facts;
    FILE *file = fopen(path, "re");
    if (file && fstat(fileno(file), &facts) == 0 && facts.st_size < *offset)
        *offset = 0; /* a full log has been begun again */
    if (file)
        fseeko(file, *offset, SEEK_SET);
    return file;
}

/* Copies what a file has from `offset` on, and returns where it ended. */
static off_t pass_on(const char *path, off_t offset, FILE *stream) {
    char data[65536];
    FILE *file = open_at(path, &offset);
    bool is_terminal = isatty(fileno(stream));
    for (size_t size; file && !ferror(stream) && (size = fread(data, 1, sizeof data - 1, file));) {
        data[size] = '\0';
        offset += (off_t)size;
        cli_show_status("");
        if (is_terminal)
            cli_write_to_terminal(stream, data, size);
        else
            fwrite(data, 1, size, stream);
    }
    if (file)
        fclose(file);
    cli_flush();
    return offset;
}

static void show_progress(struct cli_progress *display, const farcall_value *progress) {
    char text[64];
    double done = cli_number(progress, "done"), total = cli_number(progress, "total");
    if (!display->on_terminal)
        return;
    if (!farcall_value_get(progress, "tasks")) {
        cli_show_progress(display, progress);
        return;
    }
    snprintf(text, sizeof text, total > 0 ? "%.0f/%.0f tasks" : "%.0f tasks", done, total);
    cli_show_bar(display, total > 0 ? done / total : 0, text, "");
}

/* Returns the exit code. A job that has lost its workers has said so itself. */
static int conclude_job(const struct cli_call *call, const farcall_value *job) {
    char text[256];
    unsigned long long id = cli_count(job, "id");
    int code = (int)cli_count(job, "exit"), lost = farcall_status_exit_code(FARCALL_WORKERS_LOST);
    if (cli_says(job, "state", "stopped")) {
        snprintf(text, sizeof text, "job %llu has stopped: its process on %.64s was killed", id,
                 cli_text(job, "host"));
        if (code != lost)
            cli_fail_as(call, FARCALL_WORKERS_LOST, text);
        cli_note(FARCALL_NOTE, "`farcall wait --resume %llu` goes on from where it stopped", id);
        return lost;
    }
    farcall_detached_mark_fetched(id, NULL);
    snprintf(text, sizeof text, "job %llu was cancelled", id);
    return cli_says(job, "state", "cancelled") ? cli_fail_as(call, FARCALL_CANCELLED, text) : code;
}

static int follow_job(const struct cli_call *call, unsigned long long id, int signals) {
    struct cli_progress display = {.on_terminal = cli_is_screen(stderr)};
    off_t results_given = 0, messages_given = 0;
    unsigned long long try = 0;
    int code = -1, pause = 0, signal;
    while (code < 0) {
        farcall_error *error = NULL;
        farcall_value *job = farcall_detached_wait(id, 0, &error);
        if (!job)
            return cli_fail(call, error);
        if (try != cli_count(job, "try")) /* someone has resumed it, and its files are new */
            results_given = messages_given = 0;
        try = cli_count(job, "try");
        results_given =
            pass_on(cli_text(job, call->json ? "json" : "stdout"), results_given, stdout);
        messages_given = pass_on(cli_text(job, "stderr"), messages_given, stderr);
        if (cli_flush())
            code = 1;
        else if (!cli_says(job, "state", "running"))
            code = conclude_job(call, job);
        else
            show_progress(&display, farcall_value_get(job, "detail"));
        farcall_value_free(job);
        if (code < 0 && (signal = cli_pause_longer(signals, &pause))) {
            cli_note(FARCALL_NOTE, "job %llu goes on; `farcall cancel %llu` ends it", id, id);
            code = 128 + signal;
        }
    }
    return code;
}

/* A mistyped id is refused, and all jobs are resumed, before the first is waited for. */
static int run_wait(const struct cli_call *call) {
    bool resumes = cli_option(call->options, FC_OPT_RESUME);
    farcall_error *error = NULL;
    if (!cli_operand(call, 0))
        return cli_refuse(call, "name a job, as in `farcall wait 3`; `farcall jobs` lists them");
    if (!resumes)
        cli_warn_if_unused(call, FC_OPT_POOL, "only --resume moves a job to another pool");
    for (size_t i = 0; cli_operand(call, i) && !error; i++) {
        uint64_t id = cli_read_job_id(call, cli_operand(call, i));
        if (!id)
            return CLI_BAD_USAGE;
        farcall_value_free(farcall_detached_wait(id, 0, &error));
    }
    cli_begin_wait(call->options);
    for (size_t i = 0; cli_operand(call, i) && resumes && !error; i++)
        farcall_detached_resume(cli_read_job_id(call, cli_operand(call, i)), call->options, &error);
    int worst = cli_end_wait(call, error);
    if (worst)
        return worst;
    int signals = cli_watch_signals();
    for (size_t i = 0; cli_operand(call, i) && worst < 128; i++) {
        int code = follow_job(call, cli_read_job_id(call, cli_operand(call, i)), signals);
        worst = MAX(worst, code);
    }
    cli_show_status("");
    cli_stop_watching_signals(signals);
    return worst;
}

const struct cli_command cli_wait_command = {
    .name = "wait",
    .operands = "ID...",
    .summary = "wait for a detached job and print its results",
    .description =
        "Prints what a job that was started with --detach prints, from its beginning to\n"
        "its end, and exits as the job does. Ctrl-C ends only the wait.\n",
    .examples = "  farcall wait 3\n"
                "  farcall wait 3 4 --json > results.jsonl\n"
                "  farcall wait --resume 3\n",
    .run = run_wait,
};

/* A line that is still being written is left for the next time. */
static off_t pass_on_as_json(const char *path, off_t offset) {
    FILE *file = open_at(path, &offset);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size;
         file && (size = getline(&line, &capacity, file)) > 0 && line[size - 1] == '\n';
         offset += size) {
        line[size - 1] = '\0';
        cli_print_json_text("line", line);
    }
    if (file)
        fclose(file);
    free(line);
    return offset;
}

/* The log is of the job with this id, or else of the pool that has this ticket. */
static int print_log(const struct cli_call *call, const char *path, uint64_t id,
                     const char *ticket) {
    bool follows = cli_option(call->options, FC_OPT_FOLLOW) != NULL;
    int signals = follows ? cli_watch_signals() : -1, signal = 0, pause = 0;
    for (off_t offset = 0; !signal; signal = cli_pause_longer(signals, &pause)) {
        farcall_value *job = id ? farcall_detached_wait(id, 0, NULL) : NULL;
        bool may_grow = id ? cli_says(job, "state", "running") : !access(ticket, F_OK);
        farcall_value_free(job);
        offset = call->json ? pass_on_as_json(path, offset) : pass_on(path, offset, stdout);
        if (cli_flush() || !follows || !may_grow)
            break;
    }
    cli_stop_watching_signals(signals);
    return signal ? 128 + signal : 0;
}

static int print_pool_log(const struct cli_call *call, const char *name) {
    char log[PATH_MAX], ticket[PATH_MAX];
    farcall_error *error = NULL;
    char *pools = farcall_state_folder("pools", &error);
    if (!pools)
        return cli_fail(call, error);
    snprintf(log, sizeof log, "%s/%s/log", pools, name);
    snprintf(ticket, sizeof ticket, "%s/%s/ticket", pools, name);
    farcall_free(pools);
    if (access(log, R_OK))
        return cli_refuse(call,
                          "no pool named '%s' has left a log; `farcall pools` lists those "
                          "that run, and `farcall logs ID` shows a job's",
                          name);
    if (cli_option(call->options, FC_OPT_FOLLOW))
        farcall_value_free(farcall_pool_list(name, NULL)); /* clears a dead pool's ticket */
    return print_log(call, log, 0, ticket);
}

/* A pool may have a name such as 3.big too. */
static bool is_pool(const char *name) {
    char path[PATH_MAX];
    char *pools = strchr(name, '/') ? NULL : farcall_state_folder("pools", NULL);
    bool exists = pools && access(fc_path_in(path, pools, name), F_OK) == 0;
    farcall_free(pools);
    return exists;
}

static int run_logs(const struct cli_call *call) {
    const char *text = cli_operand(call, 0);
    farcall_error *error = NULL;
    if (text && !cli_operand(call, 1) && cli_names_task(text) && !is_pool(text)) {
        cli_warn_if_unused(call, FC_OPT_POOL, "an id says which job is meant");
        return cli_print_task_log(call, text);
    }
    if (!text || !cli_has_only_digits(text) || cli_operand(call, 1)) {
        const char *name = cli_pool_named(call, true);
        char *full_name = name ? cli_allocated(farcall_pool_full_name(name)) : NULL;
        int code = name ? print_pool_log(call, full_name) : CLI_BAD_USAGE;
        farcall_free(full_name);
        return code;
    }
    uint64_t id = cli_read_job_id(call, text);
    if (!id)
        return CLI_BAD_USAGE;
    cli_warn_if_unused(call, FC_OPT_POOL, "an id says which job is meant");
    farcall_value *job = farcall_detached_wait(id, 0, &error);
    int code = job ? print_log(call, cli_text(job, "stderr"), id, NULL) : cli_fail(call, error);
    farcall_value_free(job);
    return code;
}

const struct cli_command cli_logs = {
    .name = "logs",
    .operands = "[NAME | ID | ID.TASK]",
    .summary = "print the log of a pool, a detached job or a task",
    .description =
        "Prints what a pool has had to say, and what its workers printed, even after its\n"
        "end. For a job's id it prints what that job wrote to standard error, and for\n"
        "one of its tasks what each attempt of that command has printed.\n",
    .examples = "  farcall logs\n"
                "  farcall logs big --follow\n"
                "  farcall logs 3\n"
                "  farcall logs -f 3.7\n",
    .run = run_logs,
};

/* The commands wait and logs, which follow files that another process writes. */
#include "launcher/cli/detached/spool.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_PAUSE_MILLISECONDS = 500
};

int cli_pause(int signals, int *milliseconds) {
    *milliseconds += *milliseconds < LONGEST_PAUSE_MILLISECONDS ? *milliseconds / 8 + 1 : 0;
    bool has_signal = poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, *milliseconds) > 0;
    return has_signal ? cli_take_signal(signals) : 0;
}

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

off_t cli_pass_on(const char *path, off_t offset, FILE *stream) {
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
static int conclude(const struct cli_call *call, const struct cli_spool *spool,
                    enum cli_job_state state) {
    char path[PATH_MAX], text[256];
    int code = (int)cli_count(spool->state, "exit");
    if (state != CLI_JOB_STOPPED)
        cli_spool_mark(cli_spool_path(path, spool, "fetched"));
    if (state == CLI_JOB_CANCELLED) {
        snprintf(text, sizeof text, "job %llu was cancelled", spool->id);
        return cli_fail_as(call, FARCALL_CANCELLED, text);
    }
    if (state != CLI_JOB_STOPPED)
        return code;
    snprintf(text, sizeof text, "job %llu has stopped: its process on %.64s was killed", spool->id,
             cli_text(spool->state, "host"));
    if (code != 3)
        cli_fail_as(call, FARCALL_WORKERS_LOST, text);
    cli_note(FARCALL_NOTE, "`farcall wait --resume %llu` goes on from where it stopped", spool->id);
    return 3;
}

static int follow_job(const struct cli_call *call, struct cli_spool *spool, int signals) {
    char results[PATH_MAX], messages[PATH_MAX];
    struct cli_progress display = {.on_terminal = cli_is_live_terminal()};
    off_t results_given = 0, messages_given = 0;
    cli_results_path(results, call, spool);
    cli_try_path(messages, spool, "stderr");
    for (int pause = 0;; cli_spool_reread(spool)) {
        enum cli_job_state state = cli_spool_state(spool);
        results_given = cli_pass_on(results, results_given, stdout);
        messages_given = cli_pass_on(messages, messages_given, stderr);
        if (cli_flush())
            return 1;
        if (state != CLI_JOB_RUNNING)
            return conclude(call, spool, state);
        show_progress(&display, farcall_value_get(spool->state, "progress"));
        int signal = cli_pause(signals, &pause);
        if (signal) {
            cli_note(FARCALL_NOTE, "job %llu goes on; `farcall cancel %llu` ends it", spool->id,
                     spool->id);
            return 128 + signal;
        }
    }
}

static int resume(const struct cli_call *call, struct cli_spool *spool) {
    enum cli_job_state state = cli_spool_state(spool);
    return state == CLI_JOB_RUNNING || state == CLI_JOB_OK ? 0 : cli_resume_detached(call, spool);
}

static int follow_all(const struct cli_call *call, struct cli_spool *spools, size_t count) {
    int signals = cli_watch_signals(), worst = 0;
    for (size_t i = 0; i < count && worst < 128; i++) {
        int code = follow_job(call, &spools[i], signals);
        worst = code > worst ? code : worst;
    }
    cli_show_status("");
    cli_stop_watching_signals(signals);
    return worst;
}

/* A mistyped id is refused, and all jobs are resumed, before the first is waited for. */
static int run_wait(const struct cli_call *call) {
    size_t count = farcall_value_length(call->operands);
    int code = 0;
    if (!count)
        return cli_refuse(call, "name a job, as in `farcall wait 3`; `farcall jobs` lists them");
    struct cli_spool *spools = cli_allocated(calloc(count, sizeof *spools));
    for (size_t i = 0; i < count && !code; i++)
        code = cli_spool_open(call, &spools[i], cli_operand(call, i));
    for (size_t i = 0; i < count && !code && cli_option(call->options, FC_OPT_RESUME); i++)
        code = resume(call, &spools[i]);
    code = code ? code : follow_all(call, spools, count);
    for (size_t i = 0; i < count; i++)
        cli_spool_close(&spools[i]);
    free(spools);
    return code;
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
        farcall_value *entry = farcall_value_map();
        line[size - 1] = '\0';
        farcall_value_put(entry, "line", farcall_value_string(line));
        cli_print_json(entry);
        farcall_value_free(entry);
    }
    if (file)
        fclose(file);
    free(line);
    return offset;
}

/* The log is of the job, or else of the pool that has this ticket. */
static int print_log(const struct cli_call *call, const char *path, struct cli_spool *spool,
                     const char *ticket) {
    bool follows = cli_option(call->options, FC_OPT_FOLLOW) != NULL;
    int signals = follows ? cli_watch_signals() : -1, signal = 0, pause = 0;
    for (off_t offset = 0; !signal; signal = cli_pause(signals, &pause)) {
        if (spool)
            cli_spool_reread(spool);
        bool may_grow = spool ? cli_spool_state(spool) == CLI_JOB_RUNNING : !access(ticket, F_OK);
        offset = call->json ? pass_on_as_json(path, offset) : cli_pass_on(path, offset, stdout);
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
    return print_log(call, log, NULL, ticket);
}

static int run_logs(const struct cli_call *call) {
    char path[PATH_MAX];
    struct cli_spool spool;
    const char *id = cli_operand(call, 0);
    if (!id || id[strspn(id, "0123456789")] || farcall_value_length(call->operands) > 1) {
        const char *name = cli_pool_named(call, true);
        return name ? print_pool_log(call, name) : 2;
    }
    int code = cli_spool_open(call, &spool, id);
    code = code ? code : print_log(call, cli_try_path(path, &spool, "stderr"), &spool, NULL);
    cli_spool_close(&spool);
    return code;
}

const struct cli_command cli_logs = {
    .name = "logs",
    .operands = "[NAME | ID]",
    .summary = "print a pool's log, or a detached job's messages",
    .description =
        "Prints what a pool has had to say, and what its workers printed, even after its\n"
        "end. For a job's id it prints what that job wrote to standard error.\n",
    .examples = "  farcall logs\n"
                "  farcall logs big --follow\n"
                "  farcall logs 3\n",
    .run = run_logs,
};

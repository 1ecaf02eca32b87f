/* The processes that lines start. One in the background keeps its output until it has ended. */
#include "launcher/cli/shell/shell.h"

#include <assert.h>
#include <math.h>
#include <signal.h>

enum {
    REDRAW_MILLISECONDS = 200,
    MOST_JOBS = 128, /* each is a process, and a login node limits those */
    LOOK_MILLISECONDS = 10,
    LOOKS_BEFORE_KILLING = 300
};

int shell_run_in_foreground(struct shell *shell, char *const *arguments) {
    struct cli_child child;
    if (!cli_child_start(&child, arguments, shell->is_interactive ? 0 : CLI_NO_INPUT))
        return child.code;
    shell->foreground = &child;
    while (!cli_child_has_ended(&child))
        shell_await_event(shell, -1, -1);
    shell->foreground = NULL;
    shell_await_event(shell, -1, 0);
    if (shell->is_interactive && child.code == 128 + SIGINT)
        fputs(cli_is_screen(stderr) ? "\r\033[Kfarcall: cancelled\n" : "\nfarcall: cancelled\n",
              stderr);
    return child.code;
}

static unsigned count_jobs(const struct shell *shell) {
    unsigned count = 0;
    for (const struct shell_job *job = shell->jobs; job; job = job->next)
        count++;
    return count;
}

int shell_run_in_background(struct shell *shell, char *const *arguments, const char *line,
                            bool runs_commands) {
    while (count_jobs(shell) == MOST_JOBS && !shell->interruption) {
        shell_await_event(shell, -1, shell_jobs_have_news(shell) ? 0 : -1);
        shell_tell_news(shell);
    }
    struct shell_job **end = &shell->jobs, started = {.number = 1};
    for (; *end; end = &(*end)->next)
        started.number = (*end)->number + 1;
    if (shell->interruption)
        return 128 + shell->interruption;
    if (!cli_child_start(&started.child, arguments, CLI_NO_INPUT | CLI_CAPTURED | CLI_OWN_GROUP))
        return started.child.code;
    assert(strchr(line, '&'));
    size_t length = (size_t)(strrchr(line, '&') - line);
    while (length && line[length - 1] == ' ')
        length--;
    started.runs_commands = runs_commands;
    started.line = cli_allocated(strndup(line, length));
    started.place = cli_allocated(strdup(shell->place));
    *end = cli_allocated(malloc(sizeof started));
    **end = started;
    shell_count_listener(shell, 1);
    if (shell->is_interactive)
        fprintf(stderr, "%%%u started\n", started.number);
    return 0;
}

struct shell_job *shell_find_job(const struct shell *shell, const char *number) {
    char *end;
    unsigned long wanted = strtoul(number + (*number == '%'), &end, 10);
    struct shell_job *job = *end ? NULL : shell->jobs;
    while (job && job->number != wanted)
        job = job->next;
    return job;
}

void shell_cancel_job(struct shell_job *job, int signal) {
    cli_child_signal(&job->child, job->was_cancelled ? SIGKILL : signal);
    job->was_cancelled = true;
}

bool shell_jobs_have_news(struct shell *shell) {
    for (struct shell_job *job = shell->jobs; job; job = job->next)
        if (cli_child_has_ended(&job->child))
            return true;
    return false;
}

static void tell_end(struct shell *shell, struct shell_job *job) {
    int code = job->child.code;
    cli_show_status("");
    if (shell->is_interactive) {
        const char *mishap = job->was_cancelled ? "cancelled" : "failed";
        fprintf(stderr, "%%%u %s: ", job->number, code ? mishap : "done");
        cli_write_line(stderr, job->line);
    }
    cli_print_captured(&job->child.output, stdout, "", false);
    cli_print_captured(&job->child.errors, stderr, "", false);
    shell_note_failure(shell, job->place, job->was_cancelled ? 0 : code);
}

void shell_tell_jobs_news(struct shell *shell) {
    for (struct shell_job **at = &shell->jobs, *job; (job = *at);) {
        if (!cli_child_has_ended(&job->child)) {
            at = &job->next;
            continue;
        }
        tell_end(shell, job);
        shell_count_listener(shell, -1);
        *at = job->next;
        free(job->line);
        free(job->place);
        free(job);
    }
}

/* The pool knows a job as the clients in its process group. NaN until they have done something. */
static double write_progress(char text[64], const struct shell_job *job,
                             const farcall_value *pools) {
    const farcall_value *clients = farcall_value_get(farcall_value_at(pools, 0), "clients");
    double done = 0, submitted = 0, seconds = 0;
    char left[32];
    FC_EACH (client, clients) {
        if (getpgid((pid_t)cli_count(client, "pid")) != job->child.pid)
            continue;
        done += cli_number(client, "done");
        submitted += cli_number(client, "submitted");
        seconds = fmax(seconds, cli_number(client, "seconds"));
    }
    if (done <= 0) {
        snprintf(text, 64, "running");
        return NAN;
    }
    snprintf(text, 64, "%3.0f%%  %s left", floor(100 * done / submitted),
             cli_duration(left, (submitted - done) * seconds / done));
    return done / submitted;
}

void shell_list_jobs(struct shell *shell) {
    farcall_value *pools = farcall_pool_list(shell_pool_name(shell), NULL);
    struct cli_table table = {.columns = 3};
    char progress[64];
    for (const struct shell_job *job = shell->jobs; job; job = job->next) {
        write_progress(progress, job, pools);
        cli_table_add(&table, "%%%u", job->number);
        cli_table_add(&table, "%s", progress);
        cli_table_add(&table, "%s", job->line);
    }
    cli_table_write(&table, stdout);
    cli_flush();
    farcall_value_free(pools);
}

static void show_bar(struct shell *shell, const struct shell_job *job, struct cli_progress *bar) {
    farcall_value *pools = farcall_pool_list(shell_pool_name(shell), NULL);
    char progress[64], figures[96];
    double fraction = write_progress(progress, job, pools);
    snprintf(figures, sizeof figures, "%s  job %%%u", progress, job->number);
    cli_show_bar(bar, fraction, figures, "");
    farcall_value_free(pools);
}

int shell_await_jobs(struct shell *shell, struct shell_job *only) {
    struct cli_progress bar = {0};
    bool draws = shell->is_interactive && cli_is_screen(stderr);
    while (!shell->interruption && (only ? !cli_child_has_ended(&only->child) : !!shell->jobs)) {
        if (!only && shell_jobs_have_news(shell)) {
            shell_tell_news(shell);
            continue;
        }
        if (draws)
            show_bar(shell, only ? only : shell->jobs, &bar);
        shell_await_event(shell, -1, draws ? REDRAW_MILLISECONDS : -1);
    }
    cli_show_status("");
    return shell->interruption ? 128 + shell->interruption : 0;
}

static void cancel_all_jobs(struct shell *shell) {
    for (struct shell_job *job = shell->jobs; job; job = job->next)
        shell_cancel_job(job, SIGTERM);
}

/* It spares those that wait for their commands to save, which --kill-after bounds. */
static void kill_stuck_jobs(struct shell *shell) {
    bool has_spared = false;
    for (struct shell_job *job = shell->jobs; job; job = job->next) {
        has_spared |= job->runs_commands;
        if (!job->runs_commands)
            shell_cancel_job(job, SIGKILL);
    }
    if (has_spared)
        cli_note(FARCALL_NOTE,
                 "waiting for the jobs' commands to end; interrupt to give up on them");
}

void shell_end_jobs(struct shell *shell) {
    shell->interruption = 0;
    cancel_all_jobs(shell);
    for (int look = 1; shell->jobs; look++) {
        if (shell->interruption && look >= LOOKS_BEFORE_KILLING)
            cancel_all_jobs(shell); /* which now kills them */
        else if (look == LOOKS_BEFORE_KILLING)
            kill_stuck_jobs(shell);
        shell_await_event(shell, -1, LOOK_MILLISECONDS);
        shell_tell_jobs_news(shell);
    }
}

/* The shell serves a named pool, or uses one, and runs each line as a farcall process that attaches
 * to it. So a line means what it means outside, and no failure of its own can end the shell. */
#ifndef FC_CLI_SHELL_H
#define FC_CLI_SHELL_H

#include "launcher/cli/child.h"
#include "launcher/cli/syntax.h"

#include <pthread.h>

/* A line that was started with &. */
struct shell_job {
    struct shell_job *next;
    struct cli_child child;
    unsigned number;
    char *line, *place; /* where it stands in a script, or "" */
    bool runs_commands, was_cancelled;
};

struct shell_pool {
    char name[32];
    farcall_options *options; /* of the last start that was asked for; NULL if none was */
    farcall_pool *handle;     /* NULL while it does not run */
    farcall_future *ready, *end;
    bool has_run;

    /* Shared with the pool's thread. */
    pthread_mutex_t lock;
    struct fc_words notices; /* each begins with its level, as a digit */
    unsigned listeners;      /* commands that are attached, and print the notices themselves */
    int bell;                /* readable after a notice */
};

struct shell {
    const struct cli_call *call;
    struct shell_pool own;
    char *chosen;      /* the named pool in use, or NULL for the shell's own */
    char *last_folder; /* for `cd -` */
    struct shell_editor *editor;
    bool is_interactive;
    char place[256]; /* "FILE:LINE: " in a script */

    int signals;
    int interruption; /* the last signal that asks to stop what runs, until it is cleared */
    bool is_leaving, was_warned;
    int code; /* the shell's exit code */

    struct cli_child *foreground;
    struct shell_job *jobs;
};

/* events.c */

/* Waits for one event and handles it, printing nothing. Returns whether `input`, which may be -1,
 * is readable. A negative time-out is none. */
bool shell_await_event(struct shell *shell, int input, int milliseconds);

/* Prints what has happened meanwhile, above the line that is being typed. */
void shell_tell_news(struct shell *shell);
void shell_note_failure(struct shell *shell, const char *place, int code);

/* line.c: both return the exit code. */
int shell_run_line(struct shell *shell, const char *line);
int shell_run_command(struct shell *shell, const struct cli_sentence *sentence, const char *line);

/* builtins.c */
#define SHELL_NOT_MINE (-1)

/* Returns the exit code, or SHELL_NOT_MINE for a line that the farcall command is to run. */
int shell_run_builtin(struct shell *shell, const struct cli_sentence *sentence);

/* pool.c. What returns an int returns the exit code, with any failure reported. */
void shell_choose_pool(struct shell *shell, const char *name); /* NULL for its own */
const char *shell_pool_name(const struct shell *shell);
int shell_start_pool(struct shell *shell, const farcall_options *asked); /* NULL if not asked */
int shell_need_pool(struct shell *shell);
void shell_close_pool(struct shell *shell);
void shell_remove_logs(const struct shell *shell); /* or each shell would leave a folder */
void shell_count_listener(struct shell *shell, int change);
bool shell_pool_has_news(struct shell *shell);
void shell_tell_pool_news(struct shell *shell);

/* jobs.c */
int shell_run_in_foreground(struct shell *shell, char *const *arguments);
int shell_run_in_background(struct shell *shell, char *const *arguments, const char *line,
                            bool runs_commands);
struct shell_job *shell_find_job(const struct shell *shell, const char *number); /* or NULL */
void shell_cancel_job(struct shell_job *job, int signal); /* SIGKILL the second time */
void shell_list_jobs(struct shell *shell);
bool shell_jobs_have_news(struct shell *shell);
void shell_tell_jobs_news(struct shell *shell);

/* Waits for one job, or all for NULL, until an interruption. Returns the exit code. */
int shell_await_jobs(struct shell *shell, struct shell_job *only);
void shell_end_jobs(struct shell *shell);

/* editor.c. It is NULL where libedit cannot be loaded, and all but reading take NULL. */
struct shell_editor *shell_editor_open(struct shell *shell);
void shell_editor_close(struct shell_editor *editor);

/* The line, which lives until the next; NULL at the end of input or after an interruption. */
const char *shell_editor_read(struct shell_editor *editor, const char *prompt);

/* While a line is being typed, these take it off the screen and put it back. */
void shell_editor_hide(struct shell_editor *editor);
void shell_editor_show(struct shell_editor *editor);
void shell_editor_resize(struct shell_editor *editor);

/* history.c: lines of all this user's shells, oldest first. */
#define SHELL_HISTORY_LINES 1000
struct fc_words shell_load_history(void);
void shell_add_to_history(const char *line);

/* tab.c: what Tab adds to the text before the cursor. With nothing to add, `choices` may list what
 * could come. */
char *shell_complete(cli_commands *table, const char *typed, struct fc_words *choices);
void shell_print_choices(const struct fc_words *choices);

#endif

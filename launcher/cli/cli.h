/* The farcall command. It parses and prints, and links only the library's public names and
 * proto/support. What reports a failure returns the exit code for it. */
#ifndef FC_CLI_H
#define FC_CLI_H

#include "launcher/client/detached/try.h"
#include "launcher/options/ids.h"
#include "proto/support/array.h"
#include "proto/support/clock.h"
#include "proto/support/system.h"
#include "proto/support/text.h"
#include "proto/support/words.h"

#include <errno.h>
#include <farcall.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The exit code for bad usage or input, which cli_refuse returns. */
enum {
    CLI_BAD_USAGE = 2
};

typedef const struct cli_command *const cli_commands;

/* One command line, read and checked as far as its flags go. */
struct cli_call {
    cli_commands *table;
    const struct cli_command *command;
    farcall_options *options;
    farcall_value *operands;
    bool json;
    int argc; /* as given, from the command's name on */
    char **argv;
};

struct cli_command {
    const char *name, *operands, *summary;
    const char *description, *examples;
    const char *grammar;                     /* of its prompt, if it has one */
    int (*run)(const struct cli_call *call); /* returns the exit code */

    /* The rest is for cli_run_job, which needs either `print` or `print_outcome`. */

    /* Prints a result that is not asked for as JSON. */
    void (*print)(const struct cli_call *call, const farcall_value *reply);

    /* Optional: makes a shorter result to print as JSON, or returns NULL. */
    farcall_value *(*abridge)(const farcall_value *reply);

    /* Optional: looks at a result that has been printed, and chooses the exit code. */
    int (*judge)(const farcall_value *reply);

    /* In place of those three: prints a result or a failure, and returns the exit code. */
    int (*print_outcome)(const struct cli_call *call, farcall_future *future);
};

extern const struct cli_command cli_reduce, cli_sample, cli_call_command, cli_devices, cli_bench;
extern const struct cli_command cli_compile, cli_doctor;
extern const struct cli_command cli_exec, cli_run;
extern const struct cli_command cli_status, cli_top, cli_shell;
extern const struct cli_command cli_sbatch;
extern const struct cli_command cli_up, cli_down, cli_scale, cli_grow, cli_pools;
extern const struct cli_command cli_jobs_command, cli_wait_command, cli_cancel_command, cli_logs;
extern const struct cli_command cli_tasks_command;

/* commands.c. A table of commands ends with NULL. */
const struct cli_command *cli_find_command(cli_commands *table, const char *name); /* or NULL */
void cli_print_commands(cli_commands *table, FILE *stream);
bool cli_takes_option(const char *command, enum fc_option_id id); /* true of an unknown command */

/* Reads a command's name and arguments. Release the call even if that fails. */
bool cli_read_call(struct cli_call *call, cli_commands *table, size_t count, char **words,
                   farcall_error **error);
void cli_release_call(struct cli_call *call);

/* For an option that the command takes, but has no use for in this case. */
void cli_warn_if_unused(const struct cli_call *call, enum fc_option_id id, const char *why);

/* main.c has the one table. Commands get it with their call, so that none depends on all others. */
extern cli_commands cli_all_commands[];

/* Runs a command, given its name and arguments, and returns the exit code. */
int cli_run_command(int argc, char **argv);

/* pools/each.c: likewise, for arguments that begin with @N or @all. */
int cli_run_on_workers(int argc, char **argv);

/* help/help.c */
int cli_run_help(int argc, char **argv); /* given what follows `help` */
void cli_print_overview(FILE *stream);
void cli_print_help(const struct cli_command *command);

/* help/manual.c, which shares the two texts with help.c. */
extern const char cli_first_examples[], cli_exit_codes[];
int cli_write_man_pages(const char *folder); /* returns the exit code */

/* cluster/ranks.c: calls `run`, unless this is a rank that only works. Returns the exit code. */
int cli_run_as_rank(int argc, char **argv, bool json, int (*run)(int argc, char **argv));

/* detached/jobs.c */
int cli_detach(const struct cli_call *call);
uint64_t cli_read_job_id(const struct cli_call *call, const char *text); /* 0 once it has refused */

/* detached/try.c. If this process is to be a try of a detached job, the first makes it one and is
 * true. It must then run its command through the second, and end through the third. */
bool cli_begin_try(void);
int cli_run_as_try(const struct cli_call *call);
_Noreturn void cli_end_try(int code);

bool cli_is_detached(void);
bool cli_try_was_cancelled(void);
void cli_accept_if_detached(farcall_pool *pool); /* once it has that */
const char *cli_input_path(const char *named);   /* another if a copy of that was kept */

/* Whether this is a detached job, whose progress is kept for others to show. */
bool cli_keep_progress(const farcall_value *progress);

const char *cli_try_path(char path[PATH_MAX], const char *name);
int cli_create_try_file(const char *name); /* to add to; -1 with errno set */

/* detached/task_files.c. In a detached job these keep what `tasks` and `logs` show, and act on
 * `cancel ID.TASK`. The second is to be called several times a second. */
void cli_keep_output(const farcall_value *pieces);
void cli_keep_tasks(farcall_tasks *tasks, const farcall_value *progress);

/* detached/tasks.c */
bool cli_names_task(const char *text); /* whether it has the form ID.TASK, which the others take */
int cli_cancel_task(const struct cli_call *call, const char *text);
int cli_print_task_log(const struct cli_call *call, const char *text);

static inline const char *cli_option(const farcall_options *options, enum fc_option_id id) {
    return farcall_options_get(options, fc_option_name(id));
}

static inline bool cli_set_option(farcall_options *options, enum fc_option_id id, const char *value,
                                  farcall_error **error) {
    return farcall_options_set(options, fc_option_name(id), value, error);
}

/* signals.c */

/* Holds back the signals that end the command, and returns a descriptor that tells of them. */
int cli_watch_signals(void);
void cli_stop_watching_signals(int descriptor);
int cli_take_signal(int descriptor); /* once it is readable */

/* Between these, such a signal cancels a call of the library's that waits with these options. The
 * second reports and frees the call's error, if there is one, and returns the exit code. */
void cli_begin_wait(farcall_options *options);
int cli_end_wait(const struct cli_call *call, farcall_error *error);

#define CLI_REDRAW_MILLISECONDS 100

/* Waits for a future to finish, or for the next redraw. Returns 0, or the signal that has come. */
int cli_await_event(farcall_pool *pool, int signals);

/* For following a file: sleeps for longer each time. Returns 0, or the signal that has come. */
int cli_pause_longer(int signals, int *milliseconds);

/* As cli_watch_signals, and also SIGQUIT, SIGWINCH, SIGTSTP and SIGCHLD. Reading it never waits. */
int cli_watch_terminal_signals(void);
void cli_suspend(void); /* does what that SIGTSTP would have done */

/* session.c */

/* Opens a pool, runs the job with its progress shown, prints the result and closes the pool. Takes
 * over the job and the error, one of which is NULL. */
int cli_run_job(const struct cli_call *call, farcall_job *job, farcall_error *error);

/* After a signal. If that is Ctrl-C and the job is a reduction that has begun, this stops it and
 * waits, until another signal. True if the future has then finished. */
bool cli_finish_early(farcall_pool *pool, farcall_future *future, int signals, int signal);

farcall_pool *cli_open_pool(const struct cli_call *call, farcall_error **error);
void cli_close_pool(farcall_pool *pool, int signal); /* that ends the command, or 0 */
int cli_print_launch_command(const struct cli_call *call);

/* Waits for the future and shows its progress. Returns 0 if it has succeeded, or else the exit code
 * once it has said why. Takes over the error, which there is if the future is NULL. */
int cli_await_success(const struct cli_call *call, farcall_pool *pool, farcall_future *future,
                      int signals, farcall_error *error);

/* With --journal, a command's only job or sweep has place 1 there, so that a changed one is
 * noticed. This takes over the job, which may be NULL. */
farcall_job *cli_number_job(farcall_job *job, size_t point, const farcall_options *options,
                            farcall_error **error);

/* output.c. Text that may come from elsewhere is written with its control characters escaped. */
void cli_write_text(FILE *stream, const char *text);
void cli_write_line(FILE *stream, const char *text);                     /* and a line's end */
void cli_write_to_terminal(FILE *stream, const char *text, size_t size); /* a NUL follows it */
void cli_print_command(const char *line); /* as fc_quote_words wrote it; bash reads it the same */
void cli_say_error(const char *text);
void cli_print_json(const farcall_value *value);
const char *cli_number_text(char text[32], const farcall_value *number); /* "" for NULL */
void cli_print_json_text(const char *key, const char *text); /* as a map of that one key */
farcall_value *cli_describe_error(farcall_status status, const char *message);
farcall_value *cli_failed_reply(farcall_status status, const char *message); /* that, as "error" */
void cli_notice(void *context, farcall_level level, const char *text);
void cli_note(farcall_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A detached job that prints text also keeps here what --json would have printed. */
extern FILE *cli_json_copy;
void cli_copy_json(const farcall_value *value);

/* Writes out standard output. Returns the errno of the first failure to, or 0. */
int cli_flush(void);

/* These report the failure and return its exit code. The first frees the error. */
int cli_fail(const struct cli_call *call, farcall_error *error);
int cli_fail_as(const struct cli_call *call, farcall_status status, const char *message);
int cli_refuse(const struct cli_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Shows a line on a terminal until the next replaces it; "" removes it. */
void cli_show_status(const char *line);

/* "12.3 G" */
const char *cli_with_prefix(char text[16], double number);

/* These end the command when memory runs out. */
void *cli_allocated(void *memory) __attribute__((returns_nonnull));
char **cli_argv(const struct fc_words *words);

/* terminal.c */
bool cli_is_screen(FILE *stream); /* a terminal that can move its cursor */
bool cli_has_colour(FILE *stream);
bool cli_has_unicode(void);

struct cli_window {
    int rows, columns; /* 0 where that is not known */
};

struct cli_window cli_window_of(FILE *stream);
int cli_columns(FILE *stream); /* 80 where that is not known */

/* table.c: columns as wide as their contents. */
struct cli_table {
    size_t columns;
    struct fc_words cells;
};

struct cli_table cli_table_titled(const char *const *titles); /* which end with NULL */
void cli_table_add(struct cli_table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void cli_table_write(struct cli_table *table, FILE *stream); /* and frees it */

/* Prints the list's items as JSON, or else their table, or the note. Frees both and returns 0. */
int cli_print_list(const struct cli_call *call, farcall_value *list, struct cli_table *table,
                   const char *note_if_empty);

/* progress.c */
/* In seconds. A quick job shows nothing, and a log's lines come ever more rarely. */
#define CLI_FIRST_BAR 0.3
#define CLI_FIRST_LINE 10.0
#define CLI_LONGEST_LINE_INTERVAL 600.0

struct cli_progress {
    bool on_terminal;
    double next_line; /* in a log */
    int widest_text;  /* beside the bar so far, so that the bar does not shake */
};

/* The speed of a run of many jobs. It is taken over the later part of the run, because at the start
 * results wait in Slurm's queue, or come at once from a journal. Begin with zeros. */
struct cli_speed {
    struct cli_mark {
        double time, done;
    } first, older, newer, last;
};
double cli_speed_at(struct cli_speed *speed, double done); /* a second; 0 until it is known */

bool cli_wants_progress(void);
void cli_show_progress(struct cli_progress *display, const farcall_value *progress);
void cli_show_bar(struct cli_progress *display, double fraction, const char *figures,
                  const char *estimate);
char *cli_draw_bar(char *text, int width, double fraction); /* 3 bytes a cell; returns the end */
const char *cli_duration(char text[32], double seconds);

/* NULL past the last. */
static inline const char *cli_operand(const struct cli_call *call, size_t index) {
    return farcall_value_as_string(farcall_value_at(call->operands, index));
}

static inline const char *cli_text(const farcall_value *map, const char *key) {
    return fc_stored_text(farcall_value_get(map, key));
}

static inline bool cli_says(const farcall_value *map, const char *key, const char *text) {
    return strcmp(cli_text(map, key), text) == 0;
}

static inline double cli_number(const farcall_value *map, const char *key) {
    return farcall_value_as_float(farcall_value_get(map, key));
}

static inline unsigned long long cli_count(const farcall_value *map, const char *key) {
    return farcall_value_as_uint(farcall_value_get(map, key));
}

static inline bool cli_flag(const farcall_value *map, const char *key) {
    return farcall_value_as_bool(farcall_value_get(map, key));
}

static inline size_t cli_length(const farcall_value *map, const char *key) {
    return farcall_value_length(farcall_value_get(map, key));
}

/* True of "" too. */
static inline bool cli_has_only_digits(const char *text) {
    return !text[strspn(text, "0123456789")];
}

static inline const char *cli_without_prefix(const char *prefix, const char *text) {
    fc_skip_start(&text, prefix);
    return text;
}

#endif

/* How the results of tasks are printed, with their progress and a summary. */
#ifndef FC_CLI_REPORT_H
#define FC_CLI_REPORT_H

#include "launcher/cli/tasks/stream.h"

enum cli_outcome {
    CLI_OK,
    CLI_FAILED,
    CLI_SKIPPED,
    CLI_CANCELLED,
    CLI_OUTCOMES
};

/* The caller fills in the first part. */
struct cli_report {
    bool json, is_labelled; /* several kinds of result share the output */
    const char *noun;       /* "line", "index" or "task"; NULL for a lone command */
    bool is_typed;          /* the tasks come from a terminal, where progress would be in the way */
    bool wants_csv;
    bool has_journal; /* which names the files of long output, so they stay */

    FILE *out;
    struct cli_csv *csv; /* or NULL */
    struct cli_stream stream;
    bool has_loss;          /* of output or processes, in a task that has succeeded */
    bool has_hidden_arrays; /* whose numbers are in no file either */
    int signals, write_failure;
    bool out_is_terminal, out_is_file, is_live, has_bad_input;
    unsigned long long total, finished, failed, printed[CLI_OUTCOMES];
    struct cli_progress bar;
    double opened, next_progress;
    struct cli_speed speed;
    char failures[160]; /* the first few tasks that failed */
};

/* report.c */
void cli_report_open(struct cli_report *report, int signals);
void cli_report_output(struct cli_report *report, const farcall_value *pieces);
void cli_report_results(struct cli_report *report, const farcall_value *results);
void cli_report_progress(struct cli_report *report, farcall_value *progress);
void cli_report_close(struct cli_report *report);

/* relay.c */

/* A stream to standard output that gives up when it is full and a signal has come. */
FILE *cli_open_output(struct cli_report *report);

/* Prints what a command wrote, each stream whole. */
void cli_relay_output(struct cli_report *report, const farcall_value *result, bool has_failed);

/* In its place, for a command whose output has been printed as it came. */
void cli_settle_streamed(struct cli_report *report, const farcall_value *result);

/* Tells of long output whose file is no longer whole, and of processes that were killed. */
void cli_tell_losses(struct cli_report *report, const farcall_value *result, const char *task_name);

/* After its JSON was printed: names its files, if that did not reach the reader. */
void cli_name_unreported_files(struct cli_report *report, const farcall_value *result);

#endif

/* Many tasks on one pool, for `exec` and `run`. Tasks are drawn from a source only while there is
 * room, so a slow pool or a slow reader of the results holds the input back. A task is known by its
 * line, counted from 1. */
#ifndef FC_CLI_BATCH_H
#define FC_CLI_BATCH_H

#include "launcher/cli/cli.h"

enum cli_task_kind {
    CLI_CALL,
    CLI_REDUCTION,
    CLI_COMMAND
};

struct cli_task {
    uint32_t line;
    enum cli_task_kind kind;
    farcall_value *id;    /* NULL where it is the line */
    farcall_value *input; /* the text of the line, for --each-line */
    size_t weight;        /* about the bytes that it takes until it is printed */
    bool is_pinned;       /* to one worker */

    /* The batch's own. */
    struct cli_task *next_in_bucket;
    farcall_future *future; /* NULL for a task that was never submitted */
    struct cli_points {
        farcall_future **futures; /* one of which stands for the task, as `future` */
        size_t count, unfinished;
    } points; /* of a sweep */
    bool has_finished;
    farcall_status status;
    char *message; /* why it was not submitted */
};

/* What a task does: one of the two, or neither after a failure to make it. */
struct cli_work {
    farcall_job *job;
    farcall_sweep *sweep;
};

/* Returns whether there was any. */
bool cli_work_free(struct cli_work work);

enum cli_outcome {
    CLI_OK,
    CLI_FAILED,
    CLI_SKIPPED,
    CLI_CANCELLED,
    CLI_OUTCOMES
};

/* How results are printed, and what has been. */
struct cli_report {
    bool json, is_labelled; /* several kinds of result share the output */
    const char *noun;       /* "line", "index" or "task"; NULL for a lone command */
    uint64_t total;         /* 0 when unknown */
    bool is_typed;          /* the tasks come from a terminal, where progress would be in the way */

    FILE *out;
    int signals, write_failure;
    bool out_is_terminal, out_is_file, is_live;
    uint64_t finished, failed, printed[CLI_OUTCOMES];
    struct cli_progress bar;
    double opened, next_progress;
    struct cli_speed speed;
    char failures[160]; /* the first few tasks that failed */
};

#define CLI_TASKS_PER_TURN 512

struct cli_batch;

/* Gives the batch one task, through cli_batch_submit or cli_batch_refuse. */
typedef enum fc_input_step cli_source(void *context, struct cli_batch *batch);

/* The caller fills in the first part, and the report's. */
struct cli_batch {
    const struct cli_call *call;
    cli_source *source;
    void *context;
    struct fc_lines *stream; /* that the source may wait for */
    struct cli_report report;

    farcall_pool *pool;
    farcall_error *failure; /* of the pool */
    bool keeps_order, has_bad_input;
    struct cli_marks marks;
    struct cli_task **buckets; /* the tasks that are not printed yet, by line */
    size_t unfinished, weight;
    uint32_t next_to_print;

    /* Submitted together, which wakes the pool's thread once. */
    struct cli_task *pending_tasks[CLI_TASKS_PER_TURN];
    farcall_job *pending_jobs[CLI_TASKS_PER_TURN];
    size_t pending;
};

/* Runs all that the source gives, and returns the exit code. */
int cli_batch_run(struct cli_batch *batch);

/* For a source that does not go in the order of lines: names each of them before the run. */
void cli_batch_expect(struct cli_batch *batch, uint32_t line);

/* Both take over the task's values, and the first the work. `after` holds lines given before. */
void cli_batch_submit(struct cli_batch *batch, const struct cli_task *task, struct cli_work work,
                      const uint32_t *after, size_t count);
void cli_batch_refuse(struct cli_batch *batch, const struct cli_task *task, const char *message);

/* report.c */
void cli_report_open(struct cli_report *report, int signals);
void cli_report_task(struct cli_report *report, const struct cli_task *task);
void cli_report_progress(struct cli_report *report);
void cli_report_close(struct cli_report *report);

/* relay.c */

/* A stream to standard output that gives up when it is full and a signal has come. */
FILE *cli_open_output(struct cli_report *report);

/* Prints what a command wrote, each stream whole. */
void cli_relay_output(struct cli_report *report, const farcall_value *result, bool has_failed);

#endif

/* Where tasks come from: a command with its indices, lines or grid, or a task file. A source turns
 * its input into jobs one at a time, and knows nothing of pools. A task is known by its line,
 * counted from 1, and is read after all that it follows. */
#ifndef FC_TASKS_SOURCES_H
#define FC_TASKS_SOURCES_H

#include "launcher/client/tasks/flow.h"
#include "launcher/client/tasks/grid.h"
#include "launcher/client/tasks/id_text.h"
#include "launcher/client/tasks/ids.h"
#include "launcher/client/tasks/kept.h"
#include "launcher/client/tasks/places.h"
#include "launcher/options/indices.h"
#include "launcher/options/options.h"
#include "proto/support/text.h"
#include "proto/support/words.h"
#include "proto/value.h"

enum fc_input_kind {
    FC_BAD_LINE,
    FC_CALL_LINE,
    FC_EXEC_LINE,
    FC_REDUCE_LINE,
    FC_SWEEP_LINE,
    FC_ARRAY_LINE
};

/* One task as it was read. It has a job, a sweep or a refusal. */
struct fc_task_input {
    uint32_t line;
    enum fc_input_kind kind;
    farcall_value *id;     /* NULL where it is the line */
    farcall_value *text;   /* of the line for --each-line, or of a grid's values */
    farcall_value *params; /* those values, as a map; or NULL */
    struct fc_key place;   /* in a journal that knows it by its values; else zero */
    size_t bytes;          /* about what its own data takes until its result is given */
    bool is_pinned;        /* to one worker */

    farcall_job *job;
    farcall_sweep *sweep;
    farcall_error *refusal;

    const uint32_t *after; /* lines, which are the source's and last until it reads again */
    size_t after_count;

    /* A task that takes results, or NULL. Its job has only their ids, and is the one that a journal
     * knows. Their lines are the first `result_count` of `after`. */
    farcall_value *unfilled;
    size_t result_count;
};

/* For the caller to free. */
static inline farcall_value *fc_input_id(const struct fc_task_input *input) {
    return input->id ? fc_value_share(input->id) : farcall_value_uint(input->line);
}

/* input.c. Tasks are numbered in their journal, so that a changed one is noticed, and so that all
 * can be checked against it before anything is launched. */
bool fc_uses_journal(const farcall_options *options);
bool fc_input_check_journal(const struct fc_task_input *input, const farcall_options *options,
                            farcall_error **error);

/* Takes over the job, which may be NULL, and gives it the place of this point of the task. */
farcall_job *fc_input_number_job(const struct fc_task_input *input, farcall_job *job, size_t point,
                                 const farcall_options *options, farcall_error **error);
void fc_input_release(struct fc_task_input *input);

/* Has the commands of these options see the id as FARCALL_TASK_ID. */
bool fc_export_task_id(farcall_options *options, uint64_t id, farcall_error **error);

/* Stores FARCALL_BAD_INPUT with "NAME:LINE: " before the text, and is always false. */
bool fc_fail_at(const char *name, uint32_t line, farcall_error **error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

struct fc_commands {
    farcall_options *options; /* less those that make many commands */
    struct fc_words words;
    char *input_mark; /* {} */
    struct fc_grid grid;
    struct fc_lines *lines; /* or NULL; they are the caller's, who sets this after opening */
    char *array;            /* or NULL */
    struct fc_indices indices;
    uint64_t total;      /* unless there are lines */
    bool goes_by_values; /* in a journal */

    uint32_t given;
    struct fc_places places;
    bool has_warned;
};

/* commands_check.c. They start as zero, and are to be released even after a failure. */
bool fc_commands_open(struct fc_commands *commands, size_t count, const char *const *arguments,
                      const farcall_options *options, farcall_error **error);
bool fc_commands_check(struct fc_commands *commands, farcall_error **error);
void fc_commands_release(struct fc_commands *commands);

/* commands.c */
enum fc_input_step fc_commands_read(struct fc_commands *commands, struct fc_task_input *input);
bool fc_commands_use(const struct fc_commands *commands, size_t column); /* of their grid */
farcall_job *fc_commands_try_line(const struct fc_commands *commands, const char *line,
                                  farcall_error **error);

/* taskfile.c. The caller fills in the first part. */
struct fc_taskfile {
    const farcall_options *defaults;
    struct fc_lines *lines; /* NULL where a program adds the tasks */
    const char *name;
    struct fc_kept_results *kept; /* which is told of each result that a task will take */
    uint32_t *order; /* from fc_taskfile_check; NULL where each task is checked as it comes */

    struct fc_ids ids;
    uint32_t given, bad_in_a_row;
    uint32_t *after; /* lines, as fc_taskfile_resolve adds them */
    size_t after_count, after_capacity;
    size_t result_count; /* of those that it added last, the first so many are for their results */
};

enum fc_input_step fc_taskfile_read(struct fc_taskfile *file, struct fc_task_input *input);
void fc_taskfile_release(struct fc_taskfile *file); /* but for its lines */

/* Fills in an input that has its line. `task` is NULL if the input has a refusal already. */
void fc_taskfile_take(struct fc_taskfile *file, const farcall_value *task,
                      struct fc_task_input *input);

/* The line's map, for the caller to free. */
farcall_value *fc_taskfile_parse(const struct fc_taskfile *file, const struct fc_text_line *line,
                                 farcall_error **error);

/* Adds the lines of the tasks that this one follows. */
bool fc_taskfile_resolve(struct fc_taskfile *file, const farcall_value *task, uint32_t line,
                         farcall_error **error);

/* Announces the results that the task which was resolved last will take. `lines` are those that it
 * added. False when out of memory. */
bool fc_taskfile_want_results(struct fc_taskfile *file, const uint32_t *lines);

/* Records the task's id, which must be new, and checks its job. */
bool fc_taskfile_check_task(struct fc_taskfile *file, const farcall_value *task, uint32_t line,
                            bool takes_results, farcall_error **error);

/* array_task.c. The task has the keys "exec" and "array". */
farcall_sweep *fc_array_task_read(const farcall_value *task, const farcall_options *defaults,
                                  farcall_error **error);

/* graph.c: checks a whole file, and sets its `order`: the positions of its lines, such that each
 * task comes after those that it follows. */
bool fc_taskfile_check(struct fc_taskfile *file, farcall_error **error);

#endif

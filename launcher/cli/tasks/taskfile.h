/* Reading and checking the lines of a task file. A check that fails leaves `problem` set. */
#ifndef FC_CLI_TASKFILE_H
#define FC_CLI_TASKFILE_H

#include "launcher/cli/tasks/batch.h"
#include "launcher/cli/tasks/ids.h"

struct cli_taskfile {
    const farcall_options *defaults;
    struct fc_lines *lines;
    struct cli_ids ids;
    char problem[4096];

    uint32_t *after; /* lines, as cli_taskfile_resolve adds them */
    size_t after_count, after_capacity;
};

/* Always false. */
bool cli_taskfile_fail(struct cli_taskfile *file, uint32_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The line's map, for the caller to free; NULL if it is none. */
farcall_value *cli_taskfile_parse(struct cli_taskfile *file, const struct fc_text_line *line);

/* Records the task's id, which must be new. */
bool cli_taskfile_claim_id(struct cli_taskfile *file, const farcall_value *task, uint32_t line);

/* Adds the lines of the tasks that this one comes after. */
bool cli_taskfile_resolve(struct cli_taskfile *file, const farcall_value *task, uint32_t line);

struct cli_work cli_taskfile_work(struct cli_taskfile *file, const farcall_value *task,
                                  uint32_t line);

/* graph.c: checks a whole file, and gives the positions of its lines in an order in which each task
 * follows those that it needs. The caller frees that. */
uint32_t *cli_taskfile_check(struct cli_taskfile *file);

#endif

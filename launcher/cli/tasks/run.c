#include "launcher/cli/tasks/taskfile.h"

#include <stdlib.h>

/* After so many, a stream is surely not one of tasks. */
enum {
    MOST_BAD_LINES_IN_A_ROW = 20
};

struct tasks {
    struct cli_taskfile file;
    bool are_pinned;
    uint32_t *order; /* of a file's lines */
    size_t given;
    unsigned bad_in_a_row;
};

static bool has(const farcall_value *map, const char *key) {
    return farcall_value_type(farcall_value_get(map, key)) != FARCALL_NIL;
}

static struct cli_task describe(const struct tasks *tasks, const struct fc_text_line *line,
                                const farcall_value *map) {
    return (struct cli_task){
        .line = line->number,
        .kind = has(map, "call")   ? CLI_CALL
                : has(map, "exec") ? CLI_COMMAND
                                   : CLI_REDUCTION,
        .id = has(map, "id") ? farcall_value_copy(farcall_value_get(map, "id")) : NULL,
        .weight = 4 * line->size,
        .is_pinned = tasks->are_pinned || has(map, "on"),
    };
}

static void give(struct tasks *tasks, struct cli_batch *batch, const struct fc_text_line *line) {
    struct cli_taskfile *file = &tasks->file;
    farcall_value *map = cli_taskfile_parse(file, line);
    bool has_id =
        map && (!file->lines->is_stream || cli_taskfile_claim_id(file, map, line->number));
    file->after_count = 0;
    struct cli_work work = {0};
    if (has_id && cli_taskfile_resolve(file, map, line->number))
        work = cli_taskfile_work(file, map, line->number);
    bool is_good = work.job || work.sweep;
    /* A line must not answer in the name of another. */
    struct cli_task task = describe(tasks, line, has_id ? map : NULL);
    if (!has_id && cli_ids_add(&file->ids, NULL, line->number))
        task.id = farcall_value_nil();
    tasks->bad_in_a_row = is_good ? 0 : tasks->bad_in_a_row + 1;
    if (is_good)
        cli_batch_submit(batch, &task, work, file->after, file->after_count);
    else
        cli_batch_refuse(batch, &task, file->problem);
    farcall_value_free(map);
}

static enum fc_input_step give_from_file(void *context, struct cli_batch *batch) {
    struct tasks *tasks = context;
    if (tasks->given == tasks->file.lines->count)
        return FC_INPUT_END;
    give(tasks, batch, &tasks->file.lines->all[tasks->order[tasks->given++]]);
    return FC_INPUT_GOT;
}

static enum fc_input_step give_from_stream(void *context, struct cli_batch *batch) {
    struct tasks *tasks = context;
    struct fc_lines *lines = tasks->file.lines;
    struct fc_text_line line;
    if (tasks->bad_in_a_row == MOST_BAD_LINES_IN_A_ROW)
        snprintf(lines->problem, sizeof lines->problem,
                 "%s:%u: %d bad lines in a row; the rest was not read", lines->name, lines->number,
                 MOST_BAD_LINES_IN_A_ROW);
    enum fc_input_step step = fc_lines_next(lines, &line);
    if (step == FC_INPUT_GOT)
        give(tasks, batch, &line);
    return step;
}

static int run_file(struct tasks *tasks, struct cli_batch *batch) {
    const struct fc_lines *lines = tasks->file.lines;
    if (*lines->problem)
        return cli_refuse(batch->call, "%s", lines->problem);
    if (!(tasks->order = cli_taskfile_check(&tasks->file)))
        return cli_refuse(batch->call, "%s", tasks->file.problem);
    if (!lines->count)
        cli_notice(NULL, FARCALL_WARNING, "the file has no tasks; nothing was run");
    for (size_t i = 0; i < lines->count; i++)
        cli_batch_expect(batch, lines->all[i].number);
    batch->report.total = lines->count;
    return cli_batch_run(batch);
}

static int run(const struct cli_call *call) {
    if (farcall_value_length(call->operands) != 1)
        return cli_refuse(call, "give one task file, as in `farcall run tasks.jsonl`, or - for "
                                "standard input");
    struct fc_lines *lines = fc_lines_open(cli_operand(call, 0), true);
    struct tasks tasks = {.file = {.defaults = call->options, .lines = lines},
                          .are_pinned = cli_option(call->options, FC_OPT_ON) != NULL};
    struct cli_batch batch = {call, lines->is_stream ? give_from_stream : give_from_file, &tasks,
                              lines->is_stream ? lines : NULL,
                              .report = {.is_labelled = true, .noun = "task"}};
    int code = lines->is_stream ? cli_batch_run(&batch) : run_file(&tasks, &batch);
    cli_ids_release(&tasks.file.ids);
    fc_lines_close(lines);
    free(tasks.file.after);
    free(tasks.order);
    return code;
}

const struct cli_command cli_run = {
    .name = "run",
    .operands = "FILE",
    .summary = "run a file of reductions, calls and commands",
    .description =
        "Runs a task file: one JSON object on each line, whose keys are the long flags,\n"
        "\"id\" and \"after\". Job options given here are defaults. A file is checked whole\n"
        "before anything starts; - reads tasks from standard input as they come.\n\n"
        "  {\"id\":\"a\",\"reduce\":\"mean,var\",\"count\":1e9,\"dist\":\"normal\",\"seed\":7}\n"
        "  {\"id\":\"b\",\"call\":\"./libfit.so:fit\",\"args\":[1,2.5,\"x\"]}\n"
        "  "
        "{\"id\":\"c\",\"exec\":[\"python\",\"plot.py\"],\"after\":[\"a\",\"b\"],\"timeout\":"
        "\"10m\"}\n",
    .examples = "  farcall run tasks.jsonl --device gpu -p a100 -j 8 --json\n"
                "  ./make-tasks | farcall run - --keep-order\n",
    .run = run,
};

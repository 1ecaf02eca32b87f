#include "launcher/cli/tasks/batch.h"
#include "launcher/cli/tasks/indices.h"

#include <stdlib.h>
#include <string.h>

struct commands {
    const struct cli_call *call;
    bool has_mark; /* a {} in some word */
    struct fc_lines *lines;
    struct cli_indices indices;
    uint32_t given;
    bool has_warned;
};

static char *substitute(const char *word, const char *input) {
    size_t marks = 0;
    for (const char *at = word; input && (at = strstr(at, "{}")); at += 2)
        marks++;
    char *text = cli_allocated(malloc(strlen(word) + (marks ? marks * strlen(input) : 0) + 1));
    char *end = text;
    for (const char *mark; marks && (mark = strstr(word, "{}")); word = mark + 2)
        end = stpcpy(mempcpy(end, word, (size_t)(mark - word)), input);
    stpcpy(end, word);
    return text;
}

/* `input` takes the place of each {}, and `id` goes into the command's environment. */
static farcall_job *make_job(const struct commands *commands, const char *input, uint64_t id,
                             farcall_error **error) {
    const farcall_value *operands = commands->call->operands;
    size_t count = farcall_value_length(operands);
    char **words = cli_allocated(calloc(count + 1, sizeof(char *))), variable[48];
    for (size_t i = 0; i < count; i++)
        words[i] = substitute(farcall_value_as_string(farcall_value_at(operands, i)), input);
    if (commands->lines && !commands->has_mark)
        words[count++] = substitute("{}", input);
    farcall_options *options = cli_allocated(farcall_options_copy(commands->call->options));
    snprintf(variable, sizeof variable, "FARCALL_TASK_ID=%llu", (unsigned long long)id);
    farcall_job *job = cli_set_option(options, FC_OPT_ENV, variable, error)
                           ? farcall_job_exec(count, (const char *const *)words, options, error)
                           : NULL;
    farcall_options_free(options);
    while (count)
        free(words[--count]);
    free(words);
    return job;
}

static enum fc_input_step give(struct commands *commands, struct cli_batch *batch,
                               struct cli_task task, const char *input, uint64_t id) {
    farcall_error *error = NULL;
    farcall_job *job = make_job(commands, input, id, &error);
    task.kind = CLI_COMMAND;
    task.is_pinned = cli_option(commands->call->options, FC_OPT_ON) != NULL;
    if (job)
        cli_batch_submit(batch, &task, (struct cli_work){.job = job}, NULL, 0);
    else
        cli_batch_refuse(batch, &task, farcall_error_message(error));
    farcall_error_free(error);
    return FC_INPUT_GOT;
}

static enum fc_input_step give_lone(void *context, struct cli_batch *batch) {
    struct commands *commands = context;
    return commands->given++ ? FC_INPUT_END
                             : give(commands, batch, (struct cli_task){.line = 1}, NULL, 1);
}

static enum fc_input_step give_index(void *context, struct cli_batch *batch) {
    struct commands *commands = context;
    char text[CLI_INDEX_BYTES];
    uint64_t index;
    if (!cli_indices_next(&commands->indices, &index, text))
        return FC_INPUT_END;
    struct cli_task task = {.line = ++commands->given, .id = farcall_value_uint(index)};
    return give(commands, batch, task, text, index);
}

/* It may be meant, so it stays; but it cannot be seen. */
static void warn_of_last_space(struct commands *commands, const struct fc_text_line *line) {
    char last = commands->lines->text.data[line->start + line->size - 1];
    if (commands->has_warned || (last != ' ' && last != '\t'))
        return;
    commands->has_warned = true;
    cli_note(FARCALL_WARNING,
             "%.200s:%u: the line ends in white space, which is passed to the command. Remove it, "
             "and any like it, if that is not meant",
             commands->lines->name, line->number);
}

static enum fc_input_step give_line(void *context, struct cli_batch *batch) {
    struct commands *commands = context;
    struct fc_lines *lines = commands->lines;
    struct fc_text_line line;
    enum fc_input_step step = FC_INPUT_GOT;
    if (lines->is_stream)
        step = fc_lines_next(lines, &line);
    else if (commands->given < lines->count)
        line = lines->all[commands->given++];
    else
        step = FC_INPUT_END;
    if (step != FC_INPUT_GOT)
        return step;
    warn_of_last_space(commands, &line);
    const char *text = lines->text.data + line.start;
    struct cli_task task = {
        .line = line.number, .input = farcall_value_string(text), .weight = 2 * line.size};
    return give(commands, batch, task, text, line.number);
}

static void check_line(const struct commands *commands, const struct fc_text_line *line,
                       farcall_error **error) {
    farcall_job *job =
        make_job(commands, commands->lines->text.data + line->start, line->number, error);
    cli_check_journal(job, NULL, line->number, commands->call->options, error);
    farcall_job_free(job);
}

/* Whatever is wrong with a file's commands shows in the longest, but any may not be its journal's.
 */
static int check_lines(const struct commands *commands) {
    const struct fc_lines *lines = commands->lines;
    const struct fc_text_line *longest = lines->all;
    farcall_error *error = NULL;
    if (*lines->problem)
        return cli_refuse(commands->call, "%s", lines->problem);
    for (size_t i = 0; i < lines->count; i++)
        longest = lines->all[i].size > longest->size ? &lines->all[i] : longest;
    if (longest)
        check_line(commands, longest, &error);
    else if (!lines->is_stream)
        cli_notice(NULL, FARCALL_WARNING, "the file of --each-line has no lines; nothing was run");
    const struct fc_text_line *last = longest;
    for (size_t i = 0; i < lines->count && !error && cli_has_journal(commands->call->options); i++)
        check_line(commands, last = &lines->all[i], &error);
    int code = error ? cli_refuse(commands->call, "%s:%u: %s", lines->name, last->number,
                                  farcall_error_message(error))
                     : 0;
    farcall_error_free(error);
    return code;
}

static int run_lines(struct commands *commands, struct cli_batch *batch, const char *path) {
    struct fc_lines *lines = commands->lines = fc_lines_open(path, false);
    batch->source = give_line;
    batch->stream = lines->is_stream ? lines : NULL;
    batch->report = (struct cli_report){.noun = "line", .total = lines->count};
    int code = check_lines(commands);
    code = code ? code : cli_batch_run(batch);
    fc_lines_close(lines);
    return code;
}

static int run(const struct cli_call *call) {
    const char *array = cli_option(call->options, FC_OPT_ARRAY);
    const char *path = cli_option(call->options, FC_OPT_EACH_LINE);
    struct commands commands = {.call = call};
    struct cli_batch batch = {call, give_lone, &commands, .report.total = 1};
    farcall_error *error = NULL;
    if (array && path)
        return cli_refuse(call, "give --array or --each-line, not both");
    farcall_job_free(make_job(&commands, NULL, 0, &error));
    if (error)
        return cli_fail(call, error);
    for (size_t i = 0; i < farcall_value_length(call->operands); i++)
        commands.has_mark |= strstr(cli_operand(call, i), "{}") != NULL;
    if (path)
        return run_lines(&commands, &batch, path);
    if (array) {
        const char *problem = cli_indices_read(&commands.indices, array);
        if (problem)
            return cli_refuse(call, "--array '%.200s': %s", array, problem);
        batch.source = give_index;
        batch.report = (struct cli_report){.noun = "index", .total = commands.indices.total};
    }
    return cli_batch_run(&batch);
}

const struct cli_command cli_exec = {
    .name = "exec",
    .operands = "[OPTIONS] -- COMMAND...",
    .summary = "run commands on the workers, one GPU each",
    .description =
        "Runs a command on a worker, or one for each index or line, in this directory and\n"
        "environment. Each sees only its worker's GPU. {} stands for the index or line,\n"
        "and stays within its argument: no shell reads it. Each command's output is\n"
        "printed whole when it ends.\n",
    .examples = "  farcall exec --device gpu -p a100 -- nvidia-smi\n"
                "  farcall exec --array 1-100 -j 4 -- python simulate.py --seed={}\n"
                "  farcall exec --each-line configs.txt --timeout 2h -- python train.py {}\n",
    .run = run,
};

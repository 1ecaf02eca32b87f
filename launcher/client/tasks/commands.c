/* One command for each index or line, which takes the place of each {} in its words. */
#include "launcher/client/tasks/sources.h"

#include <inttypes.h>

/* Returns whether the word had a {}. With no input, that stays as it is. */
static bool add_word(struct fc_words *words, const char *word, const char *input) {
    struct fc_buffer text = {0};
    const char *rest = word;
    for (const char *mark; input && (mark = strstr(rest, "{}")); rest = mark + 2)
        fc_buffer_printf(&text, "%.*s%s", (int)(mark - rest), rest, input);
    fc_words_printf(words, "%s%s", fc_buffer_text(&text), rest);
    words->failed |= text.failed;
    fc_buffer_release(&text);
    return rest > word;
}

/* `id` goes into the command's environment. */
static farcall_job *make_job(const struct fc_commands *commands, const char *input, uint64_t id,
                             farcall_error **error) {
    struct fc_words words = {0};
    farcall_job *job = NULL;
    bool has_mark = false;
    char variable[48];
    for (size_t i = 0; i < commands->words.count; i++)
        has_mark |= add_word(&words, commands->words.items[i], input);
    if (commands->lines && !has_mark)
        fc_words_add(&words, input);
    snprintf(variable, sizeof variable, "FARCALL_TASK_ID=%" PRIu64, id);
    farcall_options *options = farcall_options_copy(commands->options);
    if (!options || words.failed)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
    else if (fc_options_add(options, &fc_options[FC_OPT_ENV], variable, error))
        job = farcall_job_exec(words.count, (const char *const *)words.items, options, error);
    farcall_options_free(options);
    fc_words_release(&words);
    return job;
}

static bool check_line(const struct fc_commands *commands, const struct fc_text_line *line,
                       farcall_error **error) {
    struct fc_task_input input = {.line = line->number};
    input.job = make_job(commands, fc_line_text(commands->lines, line), input.line, &input.refusal);
    bool good = (input.job && fc_input_check_journal(&input, commands->options, &input.refusal)) ||
                fc_fail_at(commands->lines->name, input.line, error, "%s",
                           farcall_error_message(input.refusal));
    fc_input_release(&input);
    return good;
}

/* What is wrong with a file's commands shows in the longest, but any may not be its journal's. */
bool fc_commands_check(const struct fc_commands *commands, farcall_error **error) {
    const struct fc_lines *lines = commands->lines;
    if (!lines || lines->is_stream)
        return true;
    if (!lines->count) {
        fc_options_notify(commands->options, FARCALL_WARNING,
                          "the file of --each-line has no lines; nothing was run");
        return true;
    }
    const struct fc_text_line *longest = lines->all;
    for (size_t i = 0; i < lines->count; i++)
        if (lines->all[i].size > longest->size)
            longest = &lines->all[i];
    bool good = check_line(commands, longest, error);
    for (size_t i = 0; good && i < lines->count && fc_uses_journal(commands->options); i++)
        good = check_line(commands, &lines->all[i], error);
    return good;
}

/* It may be meant, so it stays; but it cannot be seen. */
static void warn_of_last_space(struct fc_commands *commands, const struct fc_text_line *line) {
    char last = fc_line_text(commands->lines, line)[line->size - 1];
    if (commands->has_warned || (last != ' ' && last != '\t'))
        return;
    commands->has_warned = true;
    fc_options_notify(commands->options, FARCALL_WARNING,
                      "%.200s:%u: the line ends in white space, which is passed to the command. "
                      "Remove it, and any like it, if that is not meant",
                      commands->lines->name, line->number);
}

enum fc_input_step fc_commands_read(struct fc_commands *commands, struct fc_task_input *input) {
    char index[FC_INDEX_BYTES];
    const char *text = NULL;
    uint64_t id = 1;
    if (commands->lines) {
        struct fc_text_line line;
        enum fc_input_step step = fc_lines_next(commands->lines, &line);
        if (step != FC_INPUT_GOT)
            return step;
        warn_of_last_space(commands, &line);
        text = fc_line_text(commands->lines, &line);
        id = input->line = line.number;
        input->text = farcall_value_string(text);
        input->bytes = 2 * line.size;
    } else if (commands->indices.total) {
        if (!fc_indices_next(&commands->indices, &id, index))
            return FC_INPUT_END;
        text = index;
        input->line = ++commands->given;
        input->id = farcall_value_uint(id);
    } else if ((input->line = ++commands->given) > 1) {
        return FC_INPUT_END;
    }
    input->job = make_job(commands, text, id, &input->refusal);
    input->kind = input->job ? FC_EXEC_LINE : FC_BAD_LINE;
    input->is_pinned = fc_option_has(commands->options, FC_OPT_ON);
    return FC_INPUT_GOT;
}

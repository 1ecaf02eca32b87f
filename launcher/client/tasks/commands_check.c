/* Reads the options of a sweep of commands, and checks it before anything is launched. */
#include "launcher/client/tasks/sources.h"

#include "launcher/journal/journal.h"

#include <inttypes.h>
#include <stdlib.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Any of the commands may differ from the one that its journal has in its place. */
static bool check_all(struct fc_commands *commands, farcall_error **error) {
    bool is_good = true;
    for (struct fc_task_input input = {0};
         is_good && fc_commands_read(commands, &input) == FC_INPUT_GOT;
         input = (struct fc_task_input){0}) {
        is_good = input.job && fc_input_check_journal(&input, commands->options, &input.refusal);
        if (!is_good && commands->lines)
            fc_fail_at(commands->lines->name, input.line, error, "%s",
                       farcall_error_message(input.refusal));
        else if (!is_good)
            fc_error_copy(error, input.refusal);
        fc_input_release(&input);
    }
    commands->given = 0;
    if (commands->lines)
        commands->lines->given = 0;
    fc_places_release(&commands->places);
    return is_good;
}

/* What else is wrong with a file's commands shows in the longest. */
static bool check_longest_line(const struct fc_commands *commands, farcall_error **error) {
    const struct fc_lines *lines = commands->lines;
    const struct fc_text_line *longest = lines->all;
    farcall_error *cause = NULL;
    for (size_t i = 0; i < lines->count; i++)
        if (lines->all[i].size > longest->size)
            longest = &lines->all[i];
    farcall_job_free(fc_commands_try_line(commands, fc_line_text(lines, longest), &cause));
    bool is_good = !cause || fc_fail_at(lines->name, longest->number, error, "%s",
                                        farcall_error_message(cause));
    farcall_error_free(cause);
    return is_good;
}

bool fc_commands_check(struct fc_commands *commands, farcall_error **error) {
    const struct fc_lines *lines = commands->lines;
    if (lines && lines->is_stream)
        return true;
    if (lines ? !lines->count : !commands->total) {
        fc_options_notify(commands->options, FARCALL_WARNING, "the file of %s; nothing was run",
                          lines ? "--each-line has no lines" : "--each-row has only a header");
        return true;
    }
    if (lines && !check_longest_line(commands, error))
        return false;
    bool may_have_changed = lines || commands->goes_by_values;
    return !may_have_changed || !fc_uses_journal(commands->options) || check_all(commands, error);
}

/* A misspelt name would run the same command many times. A sheet may have columns of notes. */
static bool check_names(const struct fc_commands *commands, farcall_error **error) {
    size_t of_sheet = commands->grid.sheet.names.count;
    bool uses_sheet = !of_sheet;
    for (size_t column = 0; column < fc_grid_width(&commands->grid); column++) {
        const char *name = fc_grid_name(&commands->grid, column);
        if (column < of_sheet)
            uses_sheet |= fc_commands_use(commands, column);
        else if (!fc_commands_use(commands, column))
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "--param %s is not used: write {%s} where its value belongs", name,
                           name);
    }
    return uses_sheet ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "no column of --each-row is used: write {%.100s} or another name from its first "
                   "row where the value belongs",
                   fc_grid_name(&commands->grid, 0));
}

static const char *find_unknown_mark(const struct fc_grid *grid, const char *word) {
    for (const char *at = word; (at = strchr(at, '{')); at++) {
        size_t length = strspn(at + 1, NAME_CHARACTERS);
        bool is_shells = at > word && at[-1] == '$';
        if (length && at[1 + length] == '}' && !is_shells && fc_grid_find_mark(grid, at) < 0)
            return at;
    }
    return NULL;
}

/* It may be meant as text, as awk's {print} is. */
static void warn_of_unknown_mark(const struct fc_commands *commands) {
    for (size_t i = 0; fc_grid_width(&commands->grid) && i < commands->words.count; i++) {
        const char *mark = find_unknown_mark(&commands->grid, commands->words.items[i]);
        if (mark) {
            fc_options_notify(commands->options, FARCALL_WARNING,
                              "%.*s stays as it is, since no --param or column has that name",
                              (int)strcspn(mark, "}") + 1, mark);
            return;
        }
    }
}

static bool check_sources(const farcall_options *options, farcall_error **error) {
    bool has_lines = fc_option_has(options, FC_OPT_EACH_LINE);
    if (has_lines && fc_option_has(options, FC_OPT_ARRAY))
        return fc_fail(error, FARCALL_BAD_INPUT, "give --array or --each-line, not both");
    if (has_lines &&
        (fc_option_has(options, FC_OPT_PARAM) || fc_option_has(options, FC_OPT_EACH_ROW)))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--each-line does not go with --param or --each-row. Give the file a first "
                       "line with a name, and use --each-row");
    return !fc_option_has(options, FC_OPT_REPLACE) || has_lines ||
           fc_option_has(options, FC_OPT_ARRAY) ||
           fc_fail(error, FARCALL_BAD_INPUT, "--replace is only for --array and --each-line");
}

/* The first release knew lines by their numbers, so its journals go on in that way. */
static bool goes_by_values(const struct fc_commands *commands, bool has_lines) {
    struct fc_journal *journal = NULL;
    if (!fc_uses_journal(commands->options))
        return false;
    if (!has_lines)
        return fc_grid_width(&commands->grid) > 0;
    return fc_journal_of_options(commands->options, &journal, NULL) &&
           !fc_journal_has_numbers_to(journal, UINT32_MAX, commands->options);
}

static void drop_own_options(farcall_options *options) {
    for (size_t i = options->count; i-- > 0;)
        if (options->settings[i]->option->group & FC_GROUP_INPUTS)
            fc_options_remove_at(options, i);
}

bool fc_commands_open(struct fc_commands *commands, size_t count, const char *const *arguments,
                      const farcall_options *options, farcall_error **error) {
    const char *array = fc_option_text(options, FC_OPT_ARRAY);
    const char *mark = fc_option_text(options, FC_OPT_REPLACE);
    commands->options = farcall_options_copy(options);
    commands->input_mark = strdup(mark ? mark : "{}");
    if (!commands->options || !commands->input_mark ||
        (array && !(commands->array = strdup(array))))
        return fc_fail_no_memory(error);
    drop_own_options(commands->options);
    if (!check_sources(options, error))
        return false;
    farcall_job *trial = farcall_job_exec(count, arguments, commands->options, error);
    farcall_job_free(trial);
    for (size_t i = 0; trial && i < count; i++)
        fc_words_add(&commands->words, arguments[i]);
    if (!trial || commands->words.failed)
        return fc_fail_no_memory(error);
    if (!fc_grid_read(&commands->grid, options, error) || !check_names(commands, error))
        return false;
    warn_of_unknown_mark(commands);
    if (array)
        fc_indices_read(&commands->indices, commands->array);
    commands->total = commands->grid.points * (array ? commands->indices.total : 1);
    commands->goes_by_values = goes_by_values(commands, fc_option_has(options, FC_OPT_EACH_LINE));
    return (double)commands->total <= FC_MOST_COMMANDS ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "that is %" PRIu64 " commands, and a sweep has at most 10^9", commands->total);
}

void fc_commands_release(struct fc_commands *commands) {
    farcall_options_free(commands->options);
    fc_words_release(&commands->words);
    fc_grid_release(&commands->grid);
    fc_places_release(&commands->places);
    free(commands->array);
    free(commands->input_mark);
}

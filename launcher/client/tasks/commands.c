/* One command for each index, line or point of a grid. The index or line takes the place of each {}
 * in its words, and a named value that of each {NAME}. */
#include "launcher/client/tasks/sources.h"

#include "launcher/jobs/job.h"
#include "launcher/jobs/log_file.h"

/* What tells one command from the others. */
struct values {
    const char *input; /* the index or line, or NULL */
    uint64_t point;    /* of the grid */
    uint64_t id;       /* for its environment */
    bool is_for_log;   /* in whose name they are escaped */
};

/* Returns whether the input was used. What is put in is never looked at again, so it stays text. */
static bool fill_in(struct fc_buffer *filled, const char *text, const struct fc_commands *commands,
                    struct values values) {
    bool has_used_input = false;
    fc_buffer_reset(filled);
    while (*text) {
        int column = fc_grid_find_mark(&commands->grid, text);
        if (column >= 0) {
            const char *value = fc_grid_value(&commands->grid, values.point, (size_t)column);
            if (values.is_for_log)
                fc_log_add_to_name(filled, value);
            else
                fc_buffer_add_text(filled, value);
            text += strlen(fc_grid_name(&commands->grid, (size_t)column)) + strlen("{}");
        } else if (values.input && fc_starts_with(text, commands->input_mark)) {
            fc_buffer_add_text(filled, values.input);
            text += strlen(commands->input_mark);
            has_used_input = true;
        } else {
            fc_buffer_add(filled, text++, 1);
        }
    }
    return has_used_input;
}

static void make_words(struct fc_words *words, const struct fc_commands *commands,
                       struct values values) {
    struct fc_buffer word = {0};
    bool has_used_input = false;
    for (size_t i = 0; i < commands->words.count; i++) {
        has_used_input |= fill_in(&word, commands->words.items[i], commands, values);
        fc_words_add(words, fc_buffer_text(&word));
        words->failed |= word.failed;
    }
    if (commands->lines && !has_used_input)
        fc_words_add(words, values.input);
    fc_buffer_release(&word);
}

static bool takes_values(const struct fc_setting *setting) {
    return setting->option->id == FC_OPT_ENV || setting->option->id == FC_OPT_LOG;
}

/* These take only named values: {} stays as it is. */
static bool fill_in_options(farcall_options *options, const struct fc_commands *commands,
                            struct values values, farcall_error **error) {
    struct fc_buffer text = {0};
    bool is_good = true;
    values.input = NULL;
    for (size_t i = options->count; i-- > 0;)
        if (takes_values(options->settings[i]))
            fc_options_remove_at(options, i);
    for (size_t i = 0; is_good && i < commands->options->count; i++) {
        const struct fc_setting *setting = commands->options->settings[i];
        if (!takes_values(setting))
            continue;
        values.is_for_log = setting->option->id == FC_OPT_LOG;
        fill_in(&text, setting->text, commands, values);
        is_good =
            !text.failed && fc_options_add(options, setting->option, fc_buffer_text(&text), error);
    }
    fc_buffer_release(&text);
    return is_good;
}

/* A command's id changes when lines are added before it, so a journal that goes by values knows the
 * command without it. */
static farcall_job *make_job(const struct fc_commands *commands, struct values values,
                             farcall_error **error) {
    struct fc_words words = {0};
    farcall_job *job = NULL, *without_id = NULL;
    farcall_options *options = farcall_options_copy(commands->options);
    make_words(&words, commands, values);
    const char *const *arguments = (const char *const *)words.items;
    bool is_good =
        options && !words.failed &&
        (!fc_grid_width(&commands->grid) || fill_in_options(options, commands, values, error));
    if (is_good && commands->goes_by_values)
        is_good = (without_id = farcall_job_exec(words.count, arguments, options, error)) != NULL;
    if (is_good && fc_export_task_id(options, values.id, error))
        job = farcall_job_exec(words.count, arguments, options, error);
    if (job) {
        job->known_as = without_id;
    } else {
        farcall_job_free(without_id);
        fc_error_set_no_memory(error);
    }
    farcall_options_free(options);
    fc_words_release(&words);
    return job;
}

static bool names_column(const struct fc_grid *grid, const char *text, size_t column) {
    for (const char *at = text; (at = strchr(at, '{')); at++)
        if (fc_grid_find_mark(grid, at) == (int)column)
            return true;
    return false;
}

static bool is_in_option(const struct fc_commands *commands, size_t column, enum fc_option_id id) {
    for (size_t i = 0; i < commands->options->count; i++) {
        const struct fc_setting *setting = commands->options->settings[i];
        if (setting->option->id == id && names_column(&commands->grid, setting->text, column))
            return true;
    }
    return false;
}

static bool reaches_command(const struct fc_commands *commands, size_t column) {
    for (size_t i = 0; i < commands->words.count; i++)
        if (names_column(&commands->grid, commands->words.items[i], column))
            return true;
    return is_in_option(commands, column, FC_OPT_ENV);
}

bool fc_commands_use(const struct fc_commands *commands, size_t column) {
    return reaches_command(commands, column) || is_in_option(commands, column, FC_OPT_LOG);
}

/* Each --param, the columns that reach the command, and the index or line. A sheet's notes may be
 * edited freely, even if they name its logs. */
static bool take_place(struct fc_commands *commands, struct values values, struct fc_key *place) {
    struct fc_buffer text = {0};
    for (size_t column = 0; column < fc_grid_width(&commands->grid); column++) {
        const char *value = fc_grid_value(&commands->grid, values.point, column);
        if (column >= commands->grid.sheet.names.count || reaches_command(commands, column))
            fc_buffer_add(&text, value, strlen(value) + 1);
    }
    fc_buffer_add_text(&text, values.input ? values.input : "");
    bool is_taken = !text.failed && fc_places_take(&commands->places, text.data, text.size, place);
    fc_buffer_release(&text);
    return is_taken;
}

/* Gives the input the values as a map, and as text for messages. */
static void describe_point(const struct fc_commands *commands, struct values values,
                           struct fc_task_input *input) {
    struct fc_buffer text = {0};
    input->params = farcall_value_map();
    for (size_t column = 0; column < fc_grid_width(&commands->grid); column++)
        fc_put_text(input->params, fc_grid_name(&commands->grid, column),
                    fc_grid_value(&commands->grid, values.point, column));
    if (values.input && !farcall_value_get(input->params, "index"))
        fc_put_text(input->params, "index", values.input);
    for (size_t i = 0; farcall_value_key(input->params, i); i++)
        fc_buffer_printf(&text, "%s%s=%s", i ? " " : "", farcall_value_key(input->params, i),
                         fc_text_of(farcall_value_at(input->params, i)));
    input->text = farcall_value_string(fc_buffer_text(&text));
    input->bytes = 4 * text.size;
    fc_buffer_release(&text);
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

static enum fc_input_step take_line(struct fc_commands *commands, struct values *values,
                                    struct fc_task_input *input) {
    struct fc_text_line line;
    enum fc_input_step step = fc_lines_next(commands->lines, &line);
    if (step != FC_INPUT_GOT)
        return step;
    warn_of_last_space(commands, &line);
    values->input = fc_line_text(commands->lines, &line);
    values->id = input->line = line.number;
    input->text = farcall_value_string(values->input);
    input->bytes = 2 * line.size;
    return step;
}

/* Each point of a grid has all of the indices. */
static enum fc_input_step take_point(struct fc_commands *commands, struct values *values,
                                     char index[FC_INDEX_BYTES], struct fc_task_input *input) {
    uint64_t each = commands->array ? commands->indices.total : 1;
    if (commands->given == commands->total)
        return FC_INPUT_END;
    if (commands->array && commands->given % each == 0)
        fc_indices_read(&commands->indices, commands->array);
    values->point = commands->given / each;
    values->id = input->line = ++commands->given;
    if (commands->array && fc_indices_next(&commands->indices, &values->id, index))
        values->input = index;
    if (fc_grid_width(&commands->grid)) {
        values->id = input->line;
        describe_point(commands, *values, input);
    } else if (commands->array) {
        input->id = farcall_value_uint(values->id);
    }
    return FC_INPUT_GOT;
}

enum fc_input_step fc_commands_read(struct fc_commands *commands, struct fc_task_input *input) {
    char index[FC_INDEX_BYTES];
    struct values values = {0};
    enum fc_input_step step = commands->lines ? take_line(commands, &values, input)
                                              : take_point(commands, &values, index, input);
    if (step != FC_INPUT_GOT)
        return step;
    if (commands->goes_by_values && !take_place(commands, values, &input->place))
        fc_error_set_no_memory(&input->refusal);
    else
        input->job = make_job(commands, values, &input->refusal);
    input->kind = input->job ? FC_EXEC_LINE : FC_BAD_LINE;
    input->is_pinned = fc_option_has(commands->options, FC_OPT_ON);
    return FC_INPUT_GOT;
}

farcall_job *fc_commands_try_line(const struct fc_commands *commands, const char *line,
                                  farcall_error **error) {
    return make_job(commands, (struct values){.input = line}, error);
}

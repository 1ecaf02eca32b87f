#include "launcher/client/tasks/grid.h"

#include <stdio.h>
#include <string.h>

static bool has_word(const struct fc_words *words, const char *word, size_t *place) {
    for (*place = 0; *place < words->count; ++*place)
        if (strcmp(words->items[*place], word) == 0)
            return true;
    return false;
}

/* A backslash keeps the comma that follows it. */
static void split_values(struct fc_words *values, const char *list) {
    struct fc_buffer value = {0};
    for (const char *at = list;; at++) {
        if (*at && *at != ',') {
            at += at[0] == '\\' && at[1] == ',';
            fc_buffer_add(&value, at, 1);
            continue;
        }
        fc_words_add(values, fc_buffer_text(&value));
        values->failed |= value.failed;
        fc_buffer_reset(&value);
        if (!*at)
            break;
    }
    fc_buffer_release(&value);
}

/* Of two lists for one name the later counts, as with other options. */
static bool add_param(struct fc_grid *grid, const char *text, farcall_error **error) {
    char name[256];
    size_t place, length = strcspn(text, "=");
    if (snprintf(name, sizeof name, "%.*s", (int)length, text) >= (int)sizeof name)
        return fc_fail(error, FARCALL_BAD_INPUT, "--param '%.20s...': its name is too long", name);
    if (has_word(&grid->sheet.names, name, &place))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "'%s' is both a --param and a column of --each-row; rename one", name);
    if (!has_word(&grid->param_names, name, &place)) {
        if (place == FC_MOST_GRID_PARAMS)
            return fc_fail(error, FARCALL_BAD_INPUT, "a command has at most %d of --param",
                           FC_MOST_GRID_PARAMS);
        fc_words_add(&grid->param_names, name);
    }
    fc_words_release(&grid->param_values[place]);
    split_values(&grid->param_values[place], text + length + 1);
    return !(grid->param_names.failed || grid->param_values[place].failed) ||
           fc_fail_no_memory(error);
}

bool fc_grid_read(struct fc_grid *grid, const farcall_options *options, farcall_error **error) {
    const char *path = fc_option_text(options, FC_OPT_EACH_ROW);
    if (path && !fc_sheet_read(&grid->sheet, path, error))
        return false;
    for (size_t i = 0; options && i < options->count; i++)
        if (options->settings[i]->option->id == FC_OPT_PARAM &&
            !add_param(grid, options->settings[i]->text, error))
            return false;
    double points = path ? (double)fc_sheet_rows(&grid->sheet) : 1;
    for (size_t k = 0; k < grid->param_names.count; k++)
        points *= (double)grid->param_values[k].count;
    if (points > FC_MOST_COMMANDS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the values make %.6g commands, and a sweep has at most 10^9", points);
    grid->points = (uint64_t)points;
    return true;
}

void fc_grid_release(struct fc_grid *grid) {
    fc_sheet_release(&grid->sheet);
    fc_words_release(&grid->param_names);
    for (size_t k = 0; k < FC_MOST_GRID_PARAMS; k++)
        fc_words_release(&grid->param_values[k]);
}

const char *fc_grid_name(const struct fc_grid *grid, size_t column) {
    const struct fc_words *of_sheet = &grid->sheet.names;
    return column < of_sheet->count ? of_sheet->items[column]
                                    : grid->param_names.items[column - of_sheet->count];
}

const char *fc_grid_value(const struct fc_grid *grid, uint64_t point, size_t column) {
    size_t sheet_width = grid->sheet.names.count;
    for (size_t k = grid->param_names.count; k-- > 0;) {
        const struct fc_words *values = &grid->param_values[k];
        if (column == sheet_width + k)
            return values->items[point % values->count];
        point /= values->count;
    }
    return grid->sheet.cells.items[point * sheet_width + column];
}

int fc_grid_find_mark(const struct fc_grid *grid, const char *text) {
    for (size_t column = 0; *text == '{' && column < fc_grid_width(grid); column++) {
        const char *name = fc_grid_name(grid, column);
        size_t length = strlen(name);
        if (strncmp(text + 1, name, length) == 0 && text[1 + length] == '}')
            return (int)column;
    }
    return -1;
}

/* Tables whose columns are as wide as their contents, and lists that are printed as such. */
#include "launcher/cli/cli.h"

#include <stdarg.h>

struct cli_table cli_table_titled(const char *const *titles) {
    struct cli_table table = {0};
    for (; titles[table.columns]; table.columns++)
        cli_table_add(&table, "%s", titles[table.columns]);
    return table;
}

void cli_table_add(struct cli_table *table, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    text = cli_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    fc_words_add(&table->cells, text);
    free(text);
}

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void cli_table_write(struct cli_table *table, FILE *stream) {
    size_t *widths = cli_allocated(calloc(table->columns + 1, sizeof *widths));
    char **cells = cli_argv(&table->cells);
    for (size_t i = 0; i < table->cells.count; i++)
        if (width_of(cells[i]) > widths[i % table->columns])
            widths[i % table->columns] = width_of(cells[i]);
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns;
        cli_write_text(stream, cells[i]);
        if (column + 1 == table->columns)
            fputc('\n', stream);
        else
            fprintf(stream, "%*s", 2 + (int)(widths[column] - width_of(cells[i])), "");
    }
    free(widths);
    fc_words_release(&table->cells);
}

int cli_print_list(const struct cli_call *call, farcall_value *list, struct cli_table *table,
                   const char *note_if_empty) {
    if (!farcall_value_length(list))
        cli_notice(NULL, FARCALL_NOTE, note_if_empty);
    else if (!call->json)
        cli_table_write(table, stdout);
    else
        FC_EACH (item, list)
            cli_print_json(item);
    fc_words_release(&table->cells);
    farcall_value_free(list);
    return 0;
}

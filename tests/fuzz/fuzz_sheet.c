/* The sheet of --each-row. What is read can be written as CSV and read again to the same cells. */
#include "launcher/client/tasks/sheet.h"
#include "proto/support/buffer.h"
#include "tests/fuzz/fuzz.h"

static void write_cells(struct fc_buffer *text, const struct fc_words *cells, size_t width) {
    for (size_t i = 0; i < cells->count; i++) {
        fc_buffer_add_text(text, "\"");
        for (const char *at = cells->items[i]; *at; at++)
            fc_buffer_printf(text, *at == '"' ? "\"%c" : "%c", *at);
        fc_buffer_add_text(text, (i + 1) % width ? "\"," : "\"\n");
    }
}

/* A row whose named cells are all empty is left out the second time. */
static bool has_empty_row(const struct fc_sheet *sheet) {
    for (size_t first = 0; first < sheet->cells.count; first += sheet->names.count) {
        bool is_empty = true;
        for (size_t column = 0; column < sheet->names.count; column++)
            is_empty &= !*sheet->cells.items[first + column];
        if (is_empty)
            return true;
    }
    return false;
}

static void survives_writing(const struct fc_sheet *sheet) {
    struct fc_buffer text = {0};
    struct fc_sheet again = {0};
    fc_buffer_add_text(&text, "sep=,\n");
    write_cells(&text, &sheet->names, sheet->names.count);
    write_cells(&text, &sheet->cells, sheet->names.count);
    CHECK(fc_sheet_parse(&again, fc_buffer_text(&text), "again", NULL));
    CHECK(again.names.count == sheet->names.count && again.cells.count == sheet->cells.count);
    for (size_t i = 0; i < again.cells.count; i++)
        CHECK(strcmp(again.cells.items[i], sheet->cells.items[i]) == 0);
    fc_sheet_release(&again);
    fc_buffer_release(&text);
}

void fuzz_one(const char *data, size_t size) {
    farcall_error *error = NULL;
    struct fc_sheet sheet = {0};
    fuzz_file("runs.csv", data, size);
    if (fuzz_outcome(fc_sheet_read(&sheet, "runs.csv", &error), &error, FARCALL_BAD_INPUT)) {
        CHECK(sheet.names.count && sheet.cells.count % sheet.names.count == 0);
        if (!has_empty_row(&sheet))
            survives_writing(&sheet);
    }
    fc_sheet_release(&sheet);
}

#include "launcher/arrays/table.h"

#include "launcher/arrays/layout.h"
#include "launcher/arrays/numerals.h"
#include "proto/error.h"
#include "proto/support/buffer.h"

#include <assert.h>
#include <stdio.h>

#define LONGEST_QUOTATION 40
#define DIGITS "0123456789"

/* A cell and where it stands. The line is 0 for none. */
struct spot {
    size_t line, column;
    struct fc_cell cell;
};

/* How the table has used the point, or the comma, inside numbers. */
struct mark_use {
    struct spot first;
    bool is_surely_decimal;
};

struct table {
    const char *path;
    farcall_dtype dtype;
    farcall_error **error;
    struct fc_layout layout;
    struct fc_buffer elements;
    uint64_t row_count;
    struct mark_use point, comma;
    struct fc_cell last_number;
    size_t empty_line; /* of a row of empty cells, after which no numbers may follow */

    /* Blank lines in a single column: those since the last number, and those between numbers. */
    size_t blank_lines, gap_count, first_gap;
};

static size_t count_columns(const struct table *table) {
    return table->layout.end_column - table->layout.first_column;
}

/* A file's bytes must not act on the terminal that shows the error. */
static void quote_cell(struct fc_cell cell, struct fc_buffer *text) {
    const char *at = cell.start;
    for (; at < cell.end && at - cell.start < LONGEST_QUOTATION; at++) {
        if (*at >= ' ' && *at <= '~')
            fc_buffer_add(text, at, 1);
        else
            fc_buffer_printf(text, "\\x%02x", (unsigned char)*at);
    }
    if (at < cell.end)
        fc_buffer_add_text(text, "...");
}

/* The two texts follow the cell's. */
static bool refuse_cell(const struct table *table, struct spot spot, const char *fault,
                        const char *detail) {
    struct fc_buffer text = {0};
    quote_cell(spot.cell, &text);
    fc_error_set(table->error, FARCALL_BAD_INPUT, "%s:%zu: column %zu has '%s', %s%s", table->path,
                 spot.line, spot.column + 1, fc_buffer_text(&text), fault, detail);
    fc_buffer_release(&text);
    return false;
}

static bool refuse_empty_cell(const struct table *table, size_t line, size_t column) {
    return fc_fail(table->error, FARCALL_BAD_INPUT,
                   "%s:%zu: column %zu is empty; write nan for a missing value, or remove the row",
                   table->path, line, column + 1);
}

static bool refuse_word(const struct table *table, struct spot spot) {
    const char *advice = fc_advise_on_cell(spot.cell);
    const char *at_top = ". Remove a column of names or dates, and start a heading with #";
    char detail[200];
    snprintf(detail, sizeof detail, "%s%s%s", advice ? "; " : "", advice ? advice : "",
             table->row_count ? "" : at_top);
    return refuse_cell(table, spot, "which is not a number", detail);
}

static bool refuse_ragged_row(const struct table *table, size_t line, size_t columns) {
    const struct fc_rows *rows = &table->layout.rows;
    bool is_cut = columns < table->layout.end_column && !*rows->at && rows->at[-1] != '\n';
    return fc_fail(table->error, FARCALL_BAD_INPUT,
                   "%s:%zu: the row has %zu column%s, but those above have %zu%s", table->path,
                   line, columns, columns == 1 ? "" : "s", table->layout.end_column,
                   is_cut ? "; the file seems cut short" : "");
}

/* One table has one decimal mark, so where both appear, one of them sets off thousands. */
static bool note_mark(struct table *table, struct spot spot, const struct fc_numeral *numeral) {
    struct mark_use *use = numeral->mark == '.' ? &table->point : &table->comma;
    const struct mark_use *other = numeral->mark == '.' ? &table->comma : &table->point;
    use->is_surely_decimal |= !numeral->may_be_grouped;
    if (use->first.line)
        return true;
    use->first = spot;
    if (!other->first.line)
        return true;
    char detail[200];
    snprintf(detail, sizeof detail,
             "%s on line %zu; use one decimal mark, and no thousands separators",
             numeral->mark == '.' ? "comma" : "point", other->first.line);
    return refuse_cell(table, spot, "but there is a number with a ", detail);
}

/* Semicolons go with decimal commas, and all else with points. The other mark has to prove itself
 * by one number that cannot be a count of thousands. */
static bool check_marks(const struct table *table) {
    const struct mark_use *use =
        table->layout.rows.separator == ';' ? &table->point : &table->comma;
    if (!use->first.line || use->is_surely_decimal)
        return true;
    return refuse_cell(table, use->first, "whose last three digits may be decimals or not; ",
                       "save the numbers without thousands separators, or with four decimals");
}

static bool read_number(struct table *table, struct spot spot) {
    struct fc_numeral numeral;
    _Alignas(uint64_t) char element[sizeof(uint64_t)];
    if (!fc_numeral_parse(spot.cell, &numeral))
        return refuse_word(table, spot);
    if (numeral.mark && !note_mark(table, spot, &numeral))
        return false;
    if (!fc_numeral_store(&numeral, table->dtype, element))
        return refuse_cell(table, spot, "which ", fc_dtype_limits(table->dtype));
    fc_buffer_add(&table->elements, element, farcall_dtype_size(table->dtype));
    return true;
}

/* In 1,000 or 12 050 the separator is unlikely to part two numbers. */
static bool is_rest_of_thousands(const struct table *table, struct fc_cell cell) {
    const char *before = table->last_number.start;
    if (*cell.start != '0' || !before || cell.start != table->last_number.end + 1 ||
        (cell.start[-1] != ',' && cell.start[-1] != ' '))
        return false;
    before += *before == '-';
    size_t digits = strspn(before, DIGITS);
    return *before != '0' && digits <= 3 && before + digits == table->last_number.end &&
           strspn(cell.start, DIGITS) == 3;
}

/* `expected` is the first column that has no number yet. */
static bool read_cell(struct table *table, struct spot spot, size_t expected) {
    if (spot.column < table->layout.first_column)
        return refuse_cell(table, spot, "but it is empty in the rows above", "");
    if (spot.column > expected)
        return refuse_empty_cell(table, spot.line, expected);
    if (is_rest_of_thousands(table, spot.cell))
        return refuse_cell(table, spot, "which looks like the rest of the number before it; ",
                           "save the numbers without thousands separators or leading zeros");
    table->last_number = spot.cell;
    return read_number(table, spot);
}

/* A blank line means nothing among rows, but in a single column it is an empty cell. */
static void note_empty_row(struct table *table, size_t line, size_t cells) {
    if (cells > 1 && !table->empty_line)
        table->empty_line = line;
    if (cells == 1 && count_columns(table) == 1 && !table->blank_lines++ && !table->gap_count)
        table->first_gap = line;
}

static bool count_full_row(struct table *table) {
    table->gap_count += table->blank_lines;
    table->blank_lines = 0;
    table->row_count++;
    return !table->empty_line ||
           refuse_empty_cell(table, table->empty_line, table->layout.first_column);
}

/* Lines that end in CR CR LF, as Python's csv module can write them, leave a gap after each row. */
static bool check_gaps(const struct table *table, const char *first_row) {
    if (!table->gap_count)
        return true;
    bool is_double_spaced = true;
    first_row += *first_row == '\n';
    for (const char *at = first_row; is_double_spaced && (at = strchr(at, '\n')); at += 2)
        is_double_spaced = at[1] == '\n' && at[2] != '\n';
    return (is_double_spaced && table->blank_lines) ||
           refuse_empty_cell(table, table->first_gap, table->layout.first_column);
}

static bool read_row(struct table *table) {
    struct fc_layout *layout = &table->layout;
    struct spot spot = {.line = layout->rows.line};
    size_t filled = layout->first_column;
    bool has_name = false;
    for (; fc_rows_next_cell(&layout->rows, &spot.cell); spot.column++) {
        if (fc_is_empty_cell(spot.cell))
            continue;
        if (layout->has_row_names && spot.column + 1 == layout->first_column)
            has_name = true;
        else if (spot.column >= layout->end_column && filled >= layout->end_column)
            filled = spot.column + 1;
        else if (!read_cell(table, spot, filled++))
            return false;
    }
    if (filled == layout->end_column)
        return count_full_row(table);
    if (filled == layout->first_column && !has_name) {
        note_empty_row(table, spot.line, spot.column);
        return true;
    }
    if (filled < layout->end_column && spot.column >= layout->end_column)
        return refuse_empty_cell(table, spot.line, filled);
    return refuse_ragged_row(table, spot.line, filled);
}

static bool read_rows(struct table *table) {
    const char *first_row = table->layout.rows.at;
    while (fc_rows_next(&table->layout.rows) && !table->elements.failed)
        if (!read_row(table))
            return false;
    if (table->elements.failed)
        return fc_fail(table->error, FARCALL_NO_MEMORY, "%s: out of memory", table->path);
    if (!table->row_count)
        return fc_fail(table->error, FARCALL_BAD_INPUT, "%s has no row of numbers", table->path);
    return check_gaps(table, first_row) && check_marks(table);
}

static farcall_value *make_array(const struct table *table) {
    uint64_t shape[2] = {table->row_count, count_columns(table)};
    size_t rank = 2;
    if (shape[0] == 1 || shape[1] == 1) {
        shape[0] *= shape[1];
        rank = 1;
    }
    farcall_value *array = fc_array_allocate(table->dtype, rank, shape, table->path, table->error);
    if (array) {
        assert(array->size == table->elements.size);
        memcpy(array->data, fc_buffer_text(&table->elements), array->size);
    }
    return array;
}

farcall_value *fc_table_parse(const char *text, const char *path, farcall_dtype dtype,
                              farcall_error **error) {
    struct table table = {.path = path, .dtype = dtype, .error = error};
    farcall_value *array = NULL;
    if (fc_layout_find(&table.layout, text, path, dtype, error) && read_rows(&table))
        array = make_array(&table);
    fc_buffer_release(&table.elements);
    return array;
}

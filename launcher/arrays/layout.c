#include "launcher/arrays/layout.h"

#include "launcher/arrays/numerals.h"
#include "proto/error.h"
#include "proto/support/text.h"

#include <stdio.h>

#define MOST_HEADINGS 100

/* What a look at one row shows. All zero is no row. */
struct outline {
    struct fc_rows before, after;
    size_t first_column, end_column; /* of the cells that are not empty */
    bool has_values, starts_with_value;
};

/* The first row that has values, and the rows with words only that come last before it. */
struct top {
    struct outline title, header, values;
    bool is_title_apart, is_header_apart; /* an empty row follows it */
    char declared_separator;
};

static size_t width_of(const struct outline *row) {
    return row->end_column - row->first_column;
}

/* Excel's way to name the separator. */
static char take_declared_separator(struct fc_rows *rows) {
    const char *at = rows->at + (*rows->at == '"');
    if (!fc_starts_with(at, "sep=") || !at[4] || !strchr(",;|:\t ", at[4]))
        return 0;
    rows->at = strchrnul(at, '\n');
    return at[4];
}

/* Where blanks separate, a few numbers among words make no values, as in "Returns in 2024". */
static void outline_row(struct fc_rows *rows, struct outline *row) {
    struct fc_cell cell;
    size_t values = 0;
    *row = (struct outline){.before = *rows};
    row->before.has_more_cells = false;
    for (size_t column = 0; fc_rows_next_cell(rows, &cell); column++) {
        if (fc_is_empty_cell(cell))
            continue;
        bool is_value = fc_looks_like_value(cell);
        if (!row->end_column) {
            row->first_column = column;
            row->starts_with_value = is_value;
        }
        row->end_column = column + 1;
        values += is_value;
    }
    bool is_phrase = rows->separator == FC_BLANKS_SEPARATE && !row->starts_with_value &&
                     2 * values < width_of(row);
    row->has_values = values && !is_phrase;
    row->after = *rows;
}

static void outline_again(struct outline *row, char separator) {
    struct fc_rows rows = row->before;
    rows.separator = separator;
    if (rows.at && fc_rows_next(&rows))
        outline_row(&rows, row);
}

/* Each row is cut by the separator that it shows, until one with values settles the matter. */
static bool find_top(struct top *top, const char *text) {
    struct fc_rows rows = {.at = text, .line = 1};
    top->declared_separator = take_declared_separator(&rows);
    bool follows_empty_row = false;
    for (size_t headings = 0; headings <= MOST_HEADINGS && fc_rows_next(&rows);) {
        struct outline row;
        rows.separator = top->declared_separator;
        if (!rows.separator)
            rows.separator = fc_find_separator(rows.at);
        outline_row(&rows, &row);
        if (row.has_values) {
            top->values = row;
            top->is_header_apart = follows_empty_row;
            return true;
        }
        if (width_of(&row)) {
            top->title = top->header;
            top->header = row;
            top->is_title_apart = follows_empty_row;
            headings++;
        }
        follows_empty_row = !width_of(&row);
    }
    return false;
}

/* Whether the text has commas, and could be one column in which they are decimal marks. */
static bool may_be_decimal_commas(struct fc_rows rows) {
    bool has_comma = false;
    rows.separator = '\n';
    for (struct fc_cell cell; fc_rows_next(&rows) && fc_rows_next_cell(&rows, &cell);) {
        struct fc_numeral numeral;
        if (fc_is_empty_cell(cell))
            continue;
        if (!fc_numeral_parse(cell, &numeral) || numeral.mark == '.' || cell.end[-1] == ',' ||
            *cell.start == ',')
            return false;
        has_comma |= numeral.mark == ',' && cell.end[0] != '"';
    }
    return has_comma;
}

/* A spreadsheet that writes decimal commas saves one column with no separator at all, so that 1,5
 * may be one number or two. A header tells which, and integers cannot be meant to have decimals. */
static bool choose_separator(struct top *top, const char *path, farcall_dtype dtype,
                             farcall_error **error) {
    char separator = top->values.before.separator;
    bool is_real = dtype == FARCALL_F32 || dtype == FARCALL_F64;
    outline_again(&top->header, separator == FC_BLANKS_SEPARATE ? ',' : separator);
    if (!top->declared_separator && is_real && width_of(&top->header) < 2 &&
        may_be_decimal_commas(top->values.before)) {
        if (!width_of(&top->header))
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "%s:%zu: the commas may part two columns, or be the decimal commas of "
                           "one. Add a header that names each column, or a first line 'sep=,' for "
                           "two columns or 'sep=;' for one",
                           path, top->values.before.line);
        separator = '\t';
    }
    outline_again(&top->title, separator);
    outline_again(&top->header, separator);
    outline_again(&top->values, separator);
    return true;
}

/* pandas and R leave the corner empty above the names or numbers of the rows. */
static bool has_empty_corner(const struct top *top) {
    return top->header.end_column == top->values.end_column &&
           top->header.first_column == top->values.first_column + 1;
}

/* A name may hold blanks, so a header is not counted where those separate. */
static bool check_header(const struct top *top, const char *path, farcall_error **error) {
    const struct outline *header = &top->header, *values = &top->values;
    if (has_empty_corner(top) && values->starts_with_value)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s:%zu: column %zu has no name, so it may only number the rows. Save the "
                       "table without it (index=False in pandas, row.names=FALSE in R), or name it",
                       path, header->before.line, values->first_column + 1);
    /* Right under a single name, commas may set off thousands. */
    bool is_title =
        width_of(header) == 1 && (values->before.separator != ',' || top->is_header_apart);
    if (!width_of(header) || is_title || values->before.separator == FC_BLANKS_SEPARATE ||
        header->end_column >= values->end_column)
        return true;
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "%s:%zu: the row has %zu columns, but the header on line %zu names %zu. If that "
                   "line is a title, start it with #",
                   path, values->before.line, values->end_column, header->before.line,
                   header->end_column);
}

/* pandas names columns 0, 1, 2 where they have no names, and gives every real number a point. */
static bool may_be_numbered_header(struct fc_rows rows) {
    struct fc_cell cell;
    struct fc_numeral numeral;
    size_t columns = 0;
    fc_rows_next(&rows);
    for (; fc_rows_next_cell(&rows, &cell); columns++) {
        char name[24];
        size_t size = (size_t)snprintf(name, sizeof name, "%zu", columns);
        if (cell.start + size != cell.end || memcmp(cell.start, name, size) != 0)
            return false;
    }
    if (columns < 2 || !fc_rows_next(&rows))
        return false;
    while (fc_rows_next_cell(&rows, &cell))
        if (!fc_numeral_parse(cell, &numeral) || !numeral.mark)
            return false;
    return true;
}

static bool check_first_row(const struct top *top, const char *path, farcall_error **error) {
    if (width_of(&top->header) || top->declared_separator ||
        !may_be_numbered_header(top->values.before))
        return true;
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "%s:%zu: the row may only number the columns. Save the table without it "
                   "(header=False in pandas), or write its first number as 0.0",
                   path, top->values.before.line);
}

/* Words under a full header are a row of bad values, which must not vanish as a second header. */
static bool is_header_a_row(const struct top *top) {
    return width_of(&top->title) >= width_of(&top->values) && !top->is_title_apart;
}

bool fc_layout_find(struct fc_layout *layout, const char *text, const char *path,
                    farcall_dtype dtype, farcall_error **error) {
    struct top top = {0};
    if (!find_top(&top, text))
        return fc_fail(error, FARCALL_BAD_INPUT, "%s has no row of numbers%s", path,
                       width_of(&top.title) ? " among its first 100" : "");
    if (!choose_separator(&top, path, dtype, error) || !check_header(&top, path, error) ||
        !check_first_row(&top, path, error))
        return false;
    *layout = (struct fc_layout){top.values.before, top.values.first_column, top.values.end_column,
                                 .has_row_names = has_empty_corner(&top)};
    if (is_header_a_row(&top))
        layout->rows = top.header.before;
    else if (width_of(&top.header) && width_of(&top.values) == 1)
        layout->rows = top.header.after; /* a blank line there is an empty cell */
    if (layout->has_row_names) {
        layout->first_column++;
    } else if (width_of(&top.header) > 1 && layout->rows.separator != FC_BLANKS_SEPARATE) {
        /* A named column must have its values, even if the first row lacks them. */
        if (top.header.first_column < layout->first_column)
            layout->first_column = top.header.first_column;
        layout->end_column = top.header.end_column;
    }
    return true;
}

#include "launcher/arrays/rows.h"

#include "proto/support/text.h"

#include <assert.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define DOS_END_OF_FILE '\x1a'

bool fc_is_spreadsheet_error(const char *at) {
    if (*at != '#')
        return false;
    size_t size = strcspn(at, ",;|\" \t\n");
    bool has_mark = size > 3 && (at[size - 1] == '!' || at[size - 1] == '?');
    return has_mark || fc_starts_with(at, "#N/") || (size == 3 && fc_starts_with(at, "#NV"));
}

static bool starts_comment(const char *at) {
    return *at == '#' && !fc_is_spreadsheet_error(at);
}

static bool is_blank(char c, char separator) {
    return c == ' ' || (c == '\t' && separator != '\t');
}

static const char *skip_blanks(const char *at, char separator) {
    for (;; at++) {
        if (at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
            at++;
        else if (!is_blank(*at, separator))
            return at;
    }
}

static void trim_cell(struct fc_cell *cell) {
    while (cell->end > cell->start) {
        if (is_blank(cell->end[-1], 0))
            cell->end--;
        else if (cell->end - cell->start >= 2 && memcmp(cell->end - 2, NO_BREAK_SPACE, 2) == 0)
            cell->end -= 2;
        else
            return;
    }
}

static void leave_line(struct fc_rows *rows) {
    if (*rows->at != '\n')
        rows->at = strchrnul(rows->at, '\n');
    rows->has_more_cells = false;
    if (*rows->at) {
        rows->at++;
        rows->line++;
    }
}

/* Files that were joined have a byte-order mark each. */
bool fc_rows_next(struct fc_rows *rows) {
    assert(!rows->has_more_cells);
    for (;; leave_line(rows)) {
        if (*rows->at == FC_BYTE_ORDER_MARK[0])
            fc_skip_start(&rows->at, FC_BYTE_ORDER_MARK);
        if (!*rows->at || (*rows->at == DOS_END_OF_FILE && !rows->at[1]))
            return false;
        if (!starts_comment(skip_blanks(rows->at, 0)))
            return rows->has_more_cells = true;
    }
}

static bool ends_cell(const char *at, char separator) {
    if (*at == separator || *at == '\n' || !*at)
        return true;
    return *at == '\t' && separator == FC_BLANKS_SEPARATE;
}

/* Two quotes in a row stand for one. NULL if there is none. */
static const char *find_closing_quote(const char *opening) {
    const char *quote = strchr(opening + 1, '"');
    while (quote && quote[1] == '"')
        quote = strchr(quote + 2, '"');
    return quote;
}

/* A heading in quotes may go over several lines. */
static bool take_quoted_cell(struct fc_rows *rows, struct fc_cell *cell) {
    const char *quote = find_closing_quote(rows->at);
    if (!quote)
        return false;
    const char *after = skip_blanks(quote + 1, rows->separator);
    if (!ends_cell(quote + 1, rows->separator) && !ends_cell(after, rows->separator))
        return false;
    for (const char *at = rows->at; at < quote; at++)
        rows->line += *at == '\n';
    *cell = (struct fc_cell){skip_blanks(rows->at + 1, 0), quote};
    rows->at = after;
    return true;
}

/* A comment may follow a cell after a blank. */
static void take_plain_cell(struct fc_rows *rows, struct fc_cell *cell) {
    const char *at = cell->start = rows->at;
    for (; !ends_cell(at, rows->separator); at++)
        if (*at == '#' && at > cell->start && is_blank(at[-1], 0) && starts_comment(at))
            break;
    rows->at = cell->end = at;
}

bool fc_rows_next_cell(struct fc_rows *rows, struct fc_cell *cell) {
    if (!rows->has_more_cells)
        return false;
    rows->at = skip_blanks(rows->at, rows->separator);
    if (rows->at[0] == '#' && rows->at[1] == ' ')
        *cell = (struct fc_cell){rows->at, rows->at};
    else if (*rows->at != '"' || !take_quoted_cell(rows, cell))
        take_plain_cell(rows, cell);
    trim_cell(cell);
    rows->at = skip_blanks(rows->at, rows->separator);
    if (!*rows->at || *rows->at == '\n' || starts_comment(rows->at))
        leave_line(rows);
    else if (*rows->at == rows->separator)
        rows->at++;
    return true;
}

/* A comma may be a decimal mark, so the others come first, unless a blank follows it. */
char fc_find_separator(const char *at) {
    bool has_tab = false, has_comma = false, has_spaced_comma = false, is_quoted = false;
    for (; *at && (is_quoted || (*at != '\n' && !starts_comment(at))); at++) {
        is_quoted ^= *at == '"';
        if (is_quoted)
            continue;
        if (*at == ';' || *at == '|')
            return *at;
        has_tab |= *at == '\t';
        has_comma |= *at == ',';
        has_spaced_comma |= *at == ',' && is_blank(at[1], 0);
    }
    if (has_tab && !has_spaced_comma)
        return '\t';
    return has_comma ? ',' : FC_BLANKS_SEPARATE;
}

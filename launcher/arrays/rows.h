/* Cuts a table's text into rows and cells, without copying it. Lines end in \n. */
#ifndef FC_ARRAYS_ROWS_H
#define FC_ARRAYS_ROWS_H

#include <stdbool.h>
#include <stddef.h>

#define FC_BLANKS_SEPARATE ' ' /* as a separator: any run of spaces and tabs */

/* Without its quotes, and without the blanks around it. */
struct fc_cell {
    const char *start, *end;
};

/* A place in the text. Copy it to look ahead. */
struct fc_rows {
    const char *at;
    size_t line; /* from 1 */
    char separator;
    bool has_more_cells; /* in this row */
};

/* Moves to the start of the next row that is no comment. False at the end of the text. */
bool fc_rows_next(struct fc_rows *rows);

/* False at the end of the row. A blank line has one cell, which is empty. A cell whose quote is
 * never closed keeps that quote, and so is no number. */
bool fc_rows_next_cell(struct fc_rows *rows, struct fc_cell *cell);

/* The separator that the row at `at` seems to use, or FC_BLANKS_SEPARATE if it shows none. */
char fc_find_separator(const char *at);

/* Whether the text at `at` starts like #N/A or #DIV/0!, which is a lost value and no comment. */
bool fc_is_spreadsheet_error(const char *at);

static inline bool fc_is_empty_cell(struct fc_cell cell) {
    return cell.start == cell.end;
}

#endif

/* Rows that a spreadsheet has for its reader, and that would cost a run each. Since such a row may
 * be meant after all, it is refused rather than passed over. */
#include "launcher/client/tasks/sheet.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *cell_at(const struct fc_sheet *sheet, size_t row, size_t column) {
    return sheet->cells.items[row * sheet->names.count + column];
}

static bool says_total(const char *cell) {
    static const char *const words[] = {"total", "totals", "grand total"};
    size_t length = strcspn(cell, ":");
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (length == strlen(words[i]) && strncasecmp(cell, words[i], length) == 0)
            return !cell[length] || !cell[length + 1];
    return false;
}

static const char *find_first_text(const struct fc_sheet *sheet, size_t row) {
    size_t column = 0;
    while (column + 1 < sheet->names.count && !*cell_at(sheet, row, column))
        column++;
    return cell_at(sheet, row, column);
}

/* In any country's spelling. */
static bool is_like_number(const char *cell) {
    return strpbrk(cell, "0123456789") && !cell[strspn(cell, "0123456789+-.,eE%")];
}

static bool is_marked_as_unit(const char *cell) {
    size_t length = strlen(cell);
    bool is_in_brackets = length > 2 && strchr("([", *cell) && strchr(")]", cell[length - 1]);
    return is_in_brackets || strcmp(cell, "-") == 0;
}

static bool has_numbers_below_first_row(const struct fc_sheet *sheet, size_t column) {
    for (size_t row = 1; row < fc_sheet_rows(sheet); row++)
        if (!is_like_number(cell_at(sheet, row, column)))
            return false;
    return true;
}

/* The first column that shows the first row to be of units, or -1. One word above numbers, such as
 * "auto", shows nothing. */
static int find_unit(const struct fc_sheet *sheet) {
    int first = -1, words = 0;
    bool is_marked = false;
    for (size_t column = 0; column < sheet->names.count; column++) {
        const char *cell = cell_at(sheet, 0, column);
        bool is_above_numbers = has_numbers_below_first_row(sheet, column);
        if (is_like_number(cell) || (!is_above_numbers && *cell && !is_marked_as_unit(cell)))
            return -1;
        if (!is_above_numbers || !*cell)
            continue;
        if (!words++)
            first = (int)column;
        is_marked |= is_marked_as_unit(cell);
    }
    return is_marked || words > 1 ? first : -1;
}

bool fc_sheet_check_rows(const struct fc_sheet *sheet, const char *name, farcall_error **error) {
    size_t rows = fc_sheet_rows(sheet);
    if (rows < 2)
        return true;
    const char *label = find_first_text(sheet, rows - 1);
    if (says_total(label))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s: its last row begins with '%s', like a row of totals. Remove it, or "
                       "move it up if it is to run",
                       name, label);
    int column = rows > 2 ? find_unit(sheet) : -1;
    return column < 0 ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "%s: the row under the names has '%.100s' in the column '%.100s' of numbers, "
                   "like a row of units. Remove it, or move it down if it is to run",
                   name, cell_at(sheet, 0, (size_t)column), sheet->names.items[column]);
}

/* A table of text as spreadsheets save it, whose first row names its columns. */
#ifndef FC_TASKS_SHEET_H
#define FC_TASKS_SHEET_H

#include "proto/error.h"
#include "proto/support/words.h"

/* All zero is empty. */
struct fc_sheet {
    struct fc_words names;
    struct fc_words cells; /* row after row, with one for each name */
};

static inline size_t fc_sheet_rows(const struct fc_sheet *sheet) {
    return sheet->names.count ? sheet->cells.count / sheet->names.count : 0;
}

/* "-" is standard input. Rows that are wholly empty are left out. Errors name the line. */
bool fc_sheet_read(struct fc_sheet *sheet, const char *path, farcall_error **error);

/* The same from text in UTF-8 whose lines end in \n. */
bool fc_sheet_parse(struct fc_sheet *sheet, const char *text, const char *name,
                    farcall_error **error);

/* sheet_check.c. Reading a file does this too: it refuses a row that is like units or totals. */
bool fc_sheet_check_rows(const struct fc_sheet *sheet, const char *name, farcall_error **error);

void fc_sheet_release(struct fc_sheet *sheet);

#endif

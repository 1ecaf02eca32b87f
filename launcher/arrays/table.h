/* Reads a table of numbers, as spreadsheets and programs save one. docs/reference/data.md has the
 * rules. */
#ifndef FC_ARRAYS_TABLE_H
#define FC_ARRAYS_TABLE_H

#include <farcall/value.h>

/* The text is as fc_read_text gives it. `path` is what errors call it. */
farcall_value *fc_table_parse(const char *text, const char *path, farcall_dtype dtype,
                              farcall_error **error);

#endif

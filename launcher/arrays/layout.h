/* Works out how a table is laid out from its top: the separator, the titles and the header to pass
 * over, and the columns that hold its numbers. What could be read in two ways is refused. */
#ifndef FC_ARRAYS_LAYOUT_H
#define FC_ARRAYS_LAYOUT_H

#include "launcher/arrays/rows.h"

#include <farcall/value.h>

struct fc_layout {
    struct fc_rows rows;             /* before the first row of numbers */
    size_t first_column, end_column; /* from 0; the columns before them are empty or hold names */
    bool has_row_names;              /* in the column just before the first */
};

bool fc_layout_find(struct fc_layout *layout, const char *text, const char *path,
                    farcall_dtype dtype, farcall_error **error);

#endif

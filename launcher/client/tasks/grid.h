/* The named values of a sweep of commands: each row of --each-row with each combination of the
 * --param lists, the last varying fastest. Values are text, and stay as they were spelt. */
#ifndef FC_TASKS_GRID_H
#define FC_TASKS_GRID_H

#include "launcher/client/tasks/sheet.h"
#include "launcher/options/options.h"

#define FC_MOST_GRID_PARAMS 64
#define FC_MOST_COMMANDS 1e9

/* All zero has no names. */
struct fc_grid {
    struct fc_sheet sheet;
    struct fc_words param_names;
    struct fc_words param_values[FC_MOST_GRID_PARAMS];
    uint64_t points;
};

bool fc_grid_read(struct fc_grid *grid, const farcall_options *options, farcall_error **error);
void fc_grid_release(struct fc_grid *grid);

static inline size_t fc_grid_width(const struct fc_grid *grid) {
    return grid->sheet.names.count + grid->param_names.count;
}

/* The sheet's columns come first. */
const char *fc_grid_name(const struct fc_grid *grid, size_t column);
const char *fc_grid_value(const struct fc_grid *grid, uint64_t point, size_t column);

/* The column whose {NAME} the text begins with, or -1. */
int fc_grid_find_mark(const struct fc_grid *grid, const char *text);

#endif

/* What the files of `farcall reduce` share. */
#ifndef FC_CLI_SWEEP_H
#define FC_CLI_SWEEP_H

#include "launcher/cli/cli.h"

/* sweep.c: runs every point on a pool of the command's own, and returns the exit code. */
int cli_run_sweep(const struct cli_call *call, const farcall_sweep *sweep);

/* sheet.c: a row for each point. `point` is from farcall_sweep_point, and `reply` is the point's
 * result or else a map with "error". Printing frees the sheet. */
struct cli_sheet *cli_sheet_new(bool as_csv);
void cli_sheet_add(struct cli_sheet *sheet, const farcall_value *point, const farcall_value *reply);
void cli_sheet_print(struct cli_sheet *sheet);

/* "strike=90, vol=0.2" */
const char *cli_name_point(char *text, size_t size, const farcall_value *point);

/* reduce.c: says why --until-stderr stopped, after `prefix`. */
void cli_explain_stop(const char *prefix, const farcall_value *reply);

#endif

/* What the files of `farcall reduce` share. */
#ifndef FC_CLI_REDUCE_H
#define FC_CLI_REDUCE_H

#include "launcher/cli/cli.h"

/* sweep.c: runs every point on a pool of the command's own, and returns the exit code. */
int cli_run_sweep(const struct cli_call *call, const farcall_sweep *sweep);

/* rows.c: a row for each point. `point` is from farcall_sweep_point, and `reply` is the point's
 * result or else a map with "error". Printing frees them. */
struct cli_rows *cli_rows_new(bool as_csv, bool is_timed);
void cli_rows_add(struct cli_rows *rows, const farcall_value *point, const farcall_value *reply);
void cli_rows_print(struct cli_rows *rows);

/* "strike=90, vol=0.2" */
const char *cli_name_point(char *text, size_t size, const farcall_value *point);

/* outputs.c. A reply has one output with no name, or a kernel's named ones. */
size_t cli_count_outputs(const farcall_value *reply);
const char *cli_output_name(const farcall_value *reply, size_t k);
const farcall_value *cli_answers_of(const farcall_value *reply, size_t k);
cli_printer cli_print_outputs;
bool cli_has_nonfinite(const farcall_value *reply);
void cli_warn_of_nonfinite(const char *prefix, const farcall_value *reply);
void cli_explain_stop(const char *prefix,
                      const farcall_value *reply); /* by a goal, by --for or by Ctrl-C */

/* histogram.c */
void cli_print_histogram(const farcall_value *histogram);

#endif

/* exec --csv: a table with a row for each command. It is printed at the end, since any row may
 * bring a new column. Until then standard output leads to standard error, so that what the commands
 * print is neither lost nor mixed into the table. */
#ifndef FC_CLI_CSV_H
#define FC_CLI_CSV_H

#include "launcher/cli/cli.h"

struct cli_csv;

struct cli_csv *cli_csv_open(void);
void cli_csv_add(struct cli_csv *csv, const farcall_value *task);

/* Prints the table and frees it. Returns 0 or the errno of a failure. */
int cli_csv_close(struct cli_csv *csv);

#endif

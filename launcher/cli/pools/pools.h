/* What the commands for named pools and detached jobs share. */
#ifndef FC_CLI_POOLS_H
#define FC_CLI_POOLS_H

#include "launcher/cli/cli.h"

/* pools.c */

/* The pool that the first operand, --pool or $FARCALL_POOL names, else "default". NULL, with the
 * failure reported, if that is no name; the exit code is then CLI_BAD_USAGE. */
const char *cli_pool_named(const struct cli_call *call, bool takes_operand);

/* Whether --pool or $FARCALL_POOL does. */
bool cli_names_pool(const farcall_options *options);

/* "4 workers, 2 with a GPU; 1 more to come" */
const char *cli_count_workers(char text[128], const farcall_value *summary);

/* status.c */

/* Attaches to the pool that is named, or else to the only one that runs. `code` is the exit code
 * for when that fails. */
farcall_pool *cli_attach_to_watch(const struct cli_call *call, int *code);
farcall_future *cli_ask_status(farcall_pool *pool, farcall_error **error);
int cli_show_pool_status(const struct cli_call *call, farcall_pool *pool);

/* overview.c. The lines hold nothing but printable ASCII and the cells of bars. */

/* The totals, the allocations and the jobs, with at most this many rows for each of those two. */
void cli_write_overview(FILE *stream, const farcall_value *status, size_t most_rows);

/* A line of titles, and a line for each worker or run of workers that are awaited. */
void cli_write_workers(FILE *stream, const farcall_value *status);

/* Prints the first line of the text, cut to a width and without its end. Returns the next. */
const char *cli_print_cut(const char *text, int columns);

/* background.c: a process that outlives the command, and the terminal. */

/* Returns -1 in the new process, which has the command's streams until it takes others. In the
 * command it returns the exit code given to cli_let_go, and passes on an interrupt until then. */
int cli_fork_background(const struct cli_call *call);

/* For one that the library has started, and that answers on this pipe. */
void cli_enter_background(int answer);

/* The process takes these as its standard streams, where -1 is /dev/null, and closes them. */
void cli_take_streams(int input, int output, int errors);

/* Only the first call counts. */
void cli_let_go(int code);

/* logind.c */
void cli_warn_if_logout_kills(const char *what);

#endif

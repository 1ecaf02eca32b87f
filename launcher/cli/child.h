/* Other programs that the command runs, farcall itself among them. */
#ifndef FC_CLI_CHILD_H
#define FC_CLI_CHILD_H

#include "launcher/cli/cli.h"

enum cli_child_manner {
    CLI_NO_INPUT = 1,
    CLI_CAPTURED = 2, /* its output waits in files, and it shows no progress */
    CLI_OWN_GROUP = 4 /* out of the reach of Ctrl-C */
};

struct cli_child {
    pid_t pid;
    int code; /* once it has ended; 128+N after signal N */
    bool has_ended, has_group;
    FILE *output, *errors;
};

/* The path of this program. */
const char *cli_own_program(void);

/* False, with the cause reported, if it cannot be started. */
bool cli_child_start(struct cli_child *child, char *const *arguments, unsigned manners);
bool cli_child_has_ended(struct cli_child *child); /* never waits */
void cli_child_signal(const struct cli_child *child, int signal);

/* Passes a captured stream on, and closes it. Each line gets the label, in place of the opening
 * brace if `is_json`. A terminal gets no escape sequences. */
void cli_print_captured(FILE **captured, FILE *stream, const char *label, bool is_json);
void cli_child_release(struct cli_child *child);

#endif

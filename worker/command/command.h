/* Running one command to its end, in the executor. No process of its tree outlives the call, also
 * when the supervisor is killed meanwhile. If the executor is, the supervisor ends the tree. */
#ifndef FC_COMMAND_COMMAND_H
#define FC_COMMAND_COMMAND_H

#include "proto/error.h"
#include "proto/support/words.h"
#include "proto/value.h"

#include <sys/types.h>

struct fc_command {
    char *const *arguments; /* ends with NULL */
    const struct fc_words *environment;
    const char *directory;
    double timeout; /* seconds; 0 for none */
};

/* For fc_command_run: starts it without a shell, in a session of its own, with no input.
 * `outputs` become its standard output and error. On failure returns 0, and *exit_code is what a
 * shell would give: 127 for a program that is not found, else 126. */
pid_t fc_command_start(const struct fc_command *command, const int outputs[2], int *exit_code,
                       farcall_error **error);

/* Gives {exit, stdout, stderr} however the command went, and an error beside it if it failed. */
farcall_value *fc_command_run(const struct fc_command *command, farcall_error **failure);

#endif

/* Starting a command: never through a shell, in a session of its own, with no input. */
#ifndef FC_COMMAND_START_H
#define FC_COMMAND_START_H

#include "proto/error.h"
#include "proto/support/words.h"

#include <sys/types.h>

struct fc_command {
    char *const *arguments; /* ends with NULL */
    const struct fc_words *environment;
    const char *directory;
    double timeout; /* seconds; 0 for none */
};

/* `outputs` become its standard output and error. On failure returns 0, and *exit_code is what a
 * shell would give: 127 for a program that is not found, else 126. */
pid_t fc_command_start(const struct fc_command *command, const int outputs[2], int *exit_code,
                       farcall_error **error);

#endif

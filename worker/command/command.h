/* Running one command to its end, in the executor. No process of its tree outlives the call, also
 * when the supervisor is killed meanwhile. If the executor is, the supervisor ends the tree. */
#ifndef FC_COMMAND_COMMAND_H
#define FC_COMMAND_COMMAND_H

#include "proto/value.h"
#include "worker/command/start.h"

/* Gives {exit, stdout, stderr} however the command went, and an error beside it if it failed. */
farcall_value *fc_command_run(const struct fc_command *command, farcall_error **failure);

#endif

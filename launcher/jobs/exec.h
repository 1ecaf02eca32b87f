/* Reading this process's environment, umask and limits is most of the cost of making a command's
 * job. So a loop that makes many, and in which the program cannot change those, reads them once. */
#ifndef FC_JOBS_EXEC_H
#define FC_JOBS_EXEC_H

#include "proto/value.h"

#include <farcall.h>

/* Between these, the jobs that this thread makes have the environment of the first. */
void fc_exec_begin_series(void);
void fc_exec_end_series(void);

/* A list of one asset, which is this process's environment as it is now. NULL when out of memory.
 */
farcall_value *fc_exec_environment(void);

/* Each NAME=VALUE of the option "env", packed as words. NULL when out of memory. */
farcall_value *fc_exec_pack_variables(const farcall_options *options);

/* Whether there is a command, and Linux would take it. */
bool fc_exec_check_words(size_t count, const char *const *arguments, farcall_error **error);

#endif

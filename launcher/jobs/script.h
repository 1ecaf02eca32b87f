/* A call of a function in a script, such as model.py:predict. The file's ending names the
 * interpreter, and arguments and result travel as JSON. */
#ifndef FC_JOBS_SCRIPT_H
#define FC_JOBS_SCRIPT_H

#include "launcher/jobs/job.h"

/* Whether an interpreter is installed for the path's ending. */
bool fc_is_script(const char *path);

/* As farcall_job_call, for such a path and for arguments that have been checked. */
farcall_job *fc_script_job(const char *path, const char *function, const farcall_value *arguments,
                           const farcall_options *options, farcall_error **error);

#endif

/* Reading this process's environment, umask and limits is most of the cost of making a command's
 * job. So a loop that makes many, and in which the program cannot change those, reads them once. */
#ifndef FC_JOBS_EXEC_H
#define FC_JOBS_EXEC_H

/* Between these, the jobs that this thread makes have the environment of the first. */
void fc_exec_begin_series(void);
void fc_exec_end_series(void);

#endif

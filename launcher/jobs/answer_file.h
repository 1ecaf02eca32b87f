/* The .npz file that the option "output" names for a reduction's answers.
 *
 * It is checked when the job is made, and written from the finished reply. So a journal need know
 * nothing of it: a reply that is recalled from one is written out like a new one. */
#ifndef FC_JOBS_ANSWER_FILE_H
#define FC_JOBS_ANSWER_FILE_H

#include "launcher/jobs/job.h"
#include "launcher/jobs/npz.h"

/* Gives a new job its `answer_path`, if the options name one, and returns it. If the file cannot be
 * written there, it frees the job and returns NULL. */
farcall_job *fc_answer_file_plan(farcall_job *job, const farcall_options *options,
                                 farcall_error **error);

/* Refuses a name that does not end in .npz. It takes NULL. */
bool fc_answer_file_check_name(const char *name, farcall_error **error);

/* If the file cannot be written, the answers go to TMPDIR, and the error says where they are. */
bool fc_answer_file_write(const char *path, const struct fc_npz_contents *contents,
                          farcall_error **error);

/* Writes the run's reply to its job's path, and adds "file" to the reply. */
void fc_answer_file_write_run(struct fc_run *run, farcall_error **error);

#endif

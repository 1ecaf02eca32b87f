/* What the attempts of one command have written, as the submitting process sees it. Pieces arrive
 * while an attempt runs, and go to its log and to its long output. The last attempt's output
 * becomes the result. That of one which was cut short is kept in files, and the user is told where.
 *
 * These are the functions of the kind `exec`, and run on the pool's thread. */
#ifndef FC_JOBS_ATTEMPTS_H
#define FC_JOBS_ATTEMPTS_H

#include "launcher/jobs/job.h"

/* The detail of a command's job. */
struct fc_command_detail {
    bool is_streamed;
    char log[]; /* the pattern, or "" */
};

void fc_attempts_take_output(struct fc_run *run, uint64_t stream, uint64_t offset,
                             const farcall_value *body);
void fc_attempts_complete(struct fc_run *run, bool must_last, struct fc_buffer *left,
                          farcall_error **error);
void fc_attempts_release(struct fc_run *run);

/* What the user should hear of now, for the caller to free; or NULL. */
char *fc_attempts_take_news(struct fc_run *run);

uint64_t fc_attempts_latest(const struct fc_run *run); /* 0 before the first */

/* The id of the job's task, or else its number, or 1. The caller frees it. */
farcall_value *fc_command_id(const farcall_job *job);

static inline const struct fc_command_detail *fc_command_detail(const farcall_job *job) {
    return (const struct fc_command_detail *)job->detail;
}

#endif

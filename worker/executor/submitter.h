/* What the processes of one submitter start from: commands and interpreters alike. */
#ifndef FC_WORKER_SUBMITTER_H
#define FC_WORKER_SUBMITTER_H

#include "worker/executor/task.h"

struct fc_submitter_environment {
    struct fc_words submitted;
    struct fc_inheritance inheritance;

    struct fc_words merged; /* with the worker's; empty until a process needs it */
    struct fc_limits limits;
};

/* The asset with this key, merged with the worker's own. It lives until the task ends. */
const struct fc_submitter_environment *
fc_submitter_environment(struct fc_hash_key key, const struct fc_surroundings *worker,
                         farcall_error **error);

/* Sets the variables that name the directory and where the process came from. */
void fc_submitter_tell_place(const struct fc_submitter_environment *base, const char *directory,
                             struct fc_words *environment);

/* Before starting a process that may use the GPU. It fails with FARCALL_CANCELLED if only a new
 * executor would leave the GPU free. */
bool fc_free_gpu_for_process(struct fc_gpu *gpu, farcall_error **error);

#endif

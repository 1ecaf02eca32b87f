/* A command's environment. It is the submitter's, with all that has changed between the pool's
 * launch and this process applied on top: what the provider, --setup and --worker-prefix did. */
#ifndef FC_COMMAND_ENVIRONMENT_H
#define FC_COMMAND_ENVIRONMENT_H

#include "proto/support/words.h"

struct fc_environments {
    struct fc_words submitter, launch, worker;
    bool has_gpu;
    const char *cuda_home; /* as the user pinned it, or NULL */
};

void fc_environment_merge(struct fc_words *merged, const struct fc_environments *sources);

#endif

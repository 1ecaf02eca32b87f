/* The texts of --needs and --priority. */
#ifndef FC_OPTIONS_NEEDS_H
#define FC_OPTIONS_NEEDS_H

#include "launcher/options/options.h"

/* What has not been named is negative for `gpus`, and 0 for the rest. */
struct fc_named_needs {
    double gpus, seconds;
    uint64_t cpus, memory; /* the second in bytes */
};

bool fc_check_needs(const char *text, farcall_error **error);
bool fc_check_priority(const char *text, farcall_error **error);

/* All uses of --needs together. Of one name, the last counts. */
struct fc_named_needs fc_options_needs(const farcall_options *options);
int64_t fc_options_priority(const farcall_options *options);

#endif

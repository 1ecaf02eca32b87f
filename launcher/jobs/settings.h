/* Options from values, as task files and other languages give them. */
#ifndef FC_JOBS_SETTINGS_H
#define FC_JOBS_SETTINGS_H

#include "launcher/options/options.h"

/* As farcall_options_set_value, for an option that has been found and is no preset. */
bool fc_options_add_value(farcall_options *options, const struct fc_option *option,
                          const farcall_value *value, farcall_error **error);

/* Takes over the cause, and stores it with the key in place of any flag that it begins with. */
void fc_blame_key(const char *key, farcall_error *cause, farcall_error **error);

#endif

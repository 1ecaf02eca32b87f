/* The error for a name in an option that a kernel does not have. */
#ifndef FC_LAUNCHER_KERNEL_NAMES_H
#define FC_LAUNCHER_KERNEL_NAMES_H

#include "proto/signature.h"

/* "unknown WHAT 'NAME'", with the nearest and all that there are. It returns false. */
bool fc_refuse_name(const char *what, const char *name, const struct fc_names *names,
                    const char *kernel, farcall_error **error);

#endif

/* The arrays that a kernel reads, from --data or from a program's memory. */
#ifndef FC_LAUNCHER_KERNEL_DATA_H
#define FC_LAUNCHER_KERNEL_DATA_H

#include "launcher/options/options.h"
#include "proto/signature.h"

/* A list of assets, one for each FARCALL_DATA and of its type. `kernel` names it in errors. */
farcall_value *fc_data_load(const farcall_options *options, const struct fc_signature *signature,
                            const char *kernel, farcall_error **error);

/* That list as a spec names it: see proto/sampling.h. */
farcall_value *fc_data_describe(const farcall_value *assets);

#endif

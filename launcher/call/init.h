/* The function of --init. */
#ifndef FC_CALL_INIT_H
#define FC_CALL_INIT_H

#include "launcher/options/options.h"

/* Gives it as in proto/call.h, or leaves *init NULL if the option is not set. Its library is read
 * now, so that all of a pool's executors get the same build. */
bool fc_init_read(const farcall_options *options, farcall_value **init, farcall_error **error);

#endif

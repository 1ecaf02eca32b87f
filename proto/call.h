/* What a call task and its library look like on the wire.
 *
 *     the library's asset         has the shared object as its contents, and its path
 *     the task                    target, or [target, arguments]
 *     from an attached process    [target, arguments or nil, its number, its directory, its umask]
 *
 * A target is bytes: the library's hash, then the function's symbol. */
#ifndef FC_PROTO_CALL_H
#define FC_PROTO_CALL_H

#include "proto/asset.h"

enum {
    FC_CALL_TARGET,
    FC_CALL_ARGUMENTS,
    FC_CALL_CLIENT,
    FC_CALL_DIRECTORY,
    FC_CALL_UMASK
};

/* The function of --init is this list, under "init" in an executor's settings. */
enum {
    FC_INIT_ASSET,
    FC_INIT_TARGET
};

#endif

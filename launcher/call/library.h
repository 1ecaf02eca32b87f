/* A user's shared library on the coordinator: read and checked, never loaded. */
#ifndef FC_CALL_LIBRARY_H
#define FC_CALL_LIBRARY_H

#include "proto/error.h"
#include "proto/value.h"

/* Gives a reference to the list of assets and to the target of proto/call.h, for the file as it is
 * now. The last few libraries are remembered, so this usually costs a stat at most. For any thread.
 */
bool fc_library_resolve(const char *path, const char *function, farcall_value **assets,
                        farcall_value **target, farcall_error **error);

#endif

/* Making errors. <farcall/error.h> has the rules for passing them. */
#ifndef FC_PROTO_ERROR_H
#define FC_PROTO_ERROR_H

#include <farcall/error.h>
#include <stdbool.h>

/* Stores a new error unless `error` is NULL or already holds one. */
void fc_error_set(farcall_error **error, farcall_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* fc_error_set as an expression that is visibly false, for `return fc_fail(...)`. */
#define fc_fail(...) (fc_error_set(__VA_ARGS__), false)

/* The same two for memory that has run out. */
#define fc_error_set_no_memory(error) fc_error_set(error, FARCALL_NO_MEMORY, "out of memory")
#define fc_fail_no_memory(error) (fc_error_set_no_memory(error), false)

/* Stores a copy of `cause` by the same rule. */
void fc_error_copy(farcall_error **error, const farcall_error *cause);

#endif

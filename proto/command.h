/* What a command and its environment look like on the wire.
 *
 *     the environment's asset         has NAME=VALUE entries that each end with a NUL; the first is
 *                                     the submitter's inheritance (proto/inheritance.h)
 *     the task                        a list of the fields below
 *     its output                      pieces, which all come before the answer
 *     the answer                      the command's result, which is also a failure's output */
#ifndef FC_PROTO_COMMAND_H
#define FC_PROTO_COMMAND_H

#include "proto/asset.h"
#include "proto/support/words.h"

#include <math.h>

enum {
    FC_COMMAND_ENVIRONMENT, /* its hash */
    FC_COMMAND_DIRECTORY,
    FC_COMMAND_ARGUMENTS, /* packed like the environment */
    FC_COMMAND_VARIABLES, /* to set last, packed likewise */
    FC_COMMAND_TIMEOUT,
    FC_COMMAND_KILL_AFTER, /* seconds from SIGTERM to SIGKILL */
    FC_COMMAND_HAS_CWD,    /* true if the user has named the directory; otherwise it is left out */
};

enum fc_stream_number {
    FC_STDOUT,
    FC_STDERR,
    FC_STREAMS
};

/* Pieces of output that are of no stream. The first has the attempt's number as its offset, and the
 * coordinator gives it the body {worker, host}. */
enum {
    FC_ATTEMPT_BEGINS = FC_STREAMS, /* always the first */
    FC_ATTEMPT_FAILED               /* by the command's own doing, so it was not cut short */
};

/* An answer holds a stream of up to this size whole, and of a longer one only the end. */
#define FC_SHORT_OUTPUT_BYTES (64 << 10)

static inline const char *fc_stream_name(enum fc_stream_number stream) {
    return stream == FC_STDOUT ? "stdout" : "stderr";
}

/* As a command's result gives them. */
static inline double fc_round_seconds(double seconds) {
    return round(1000 * seconds) / 1000;
}

/* Bytes in which each word ends with a NUL. NULL when out of memory. */
farcall_value *fc_pack_words(const char *const *words, size_t count);
void fc_unpack_words(struct fc_words *words, const farcall_value *packed);

/* The contents of the asset for this process's environment as it is now. */
farcall_value *fc_pack_own_environment(void);

#endif

/* What an interpreter and its tasks look like on the wire.
 *
 *     the interpreter's asset     has the words below, each ending with a NUL
 *     the task                    a list of the fields below
 *     the answer                  the interpreter's bytes, which are also a failure's output */
#ifndef FC_PROTO_INTERPRETER_H
#define FC_PROTO_INTERPRETER_H

#include "proto/asset.h"

enum {
    FC_INTERPRETER_DIRECTORY,
    FC_INTERPRETER_SETTING,  /* a digest of the environment, so that another gets another process */
    FC_INTERPRETER_VARIABLES /* any NAME=VALUE of --env, an empty word, and then the command */
};

enum {
    FC_REQUEST_HASHES, /* of its assets, one after another and in the order below */
    FC_REQUEST_BYTES,
    FC_REQUEST_IS_JSON /* absent for bytes in the interpreter's own format */
};

enum {
    FC_REQUEST_INTERPRETER,
    FC_REQUEST_ENVIRONMENT,
    FC_REQUEST_FIRST_BLOB
};

#endif

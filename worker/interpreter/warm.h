/* The interpreters that an executor keeps warm, and the blobs that each has been given. There are
 * a few, so that the clients of a named pool do not end each other's. */
#ifndef FC_INTERPRETER_WARM_H
#define FC_INTERPRETER_WARM_H

#include "worker/interpreter/ahead.h"

#define FC_MOST_INTERPRETERS 4

struct fc_warm {
    struct fc_process process;
    struct fc_ahead ahead;
    struct fc_hash_key key; /* of its asset */
    uint64_t number;        /* among all of this executor's, from 1 */
    uint64_t last_use;
};

/* The one with this key. If none runs, it has no process yet, and takes the place of the one that
 * has gone unused for longest. */
struct fc_warm *fc_warm_find(struct fc_hash_key key);

/* Gives all of them a moment to exit in good order. */
void fc_warm_end_all(void);

/* These two are the handler of the asset. */
void *fc_blob_receive(const farcall_value *asset);
void fc_blob_forget(void *blob);

bool fc_blob_is_given(const void *blob, const struct fc_warm *interpreter);

/* Sends it unless this interpreter has it. False if the interpreter has ended. */
bool fc_blob_give(void *blob, struct fc_warm *interpreter);

#endif

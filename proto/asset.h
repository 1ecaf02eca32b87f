/* An asset is content that many tasks need, so that it travels apart from them, and they name it by
 * its hash. It is a list of the fields below. Journals store hashes, so a hash is of the contents
 * alone. */
#ifndef FC_PROTO_ASSET_H
#define FC_PROTO_ASSET_H

#include "proto/support/hash_table.h"
#include "proto/value.h"

#define FC_HASH_BYTES 16

enum fc_asset_type {
    FC_ASSET_LIBRARY = 1, /* see proto/call.h */
    FC_ASSET_ENVIRONMENT, /* see proto/command.h */
    FC_ASSET_DATA,        /* an array that kernels read; see proto/sampling.h */
    FC_ASSET_INTERPRETER, /* see proto/interpreter.h */
    FC_ASSET_BLOB         /* bytes that an interpreter keeps */
};

enum {
    FC_ASSET_HASH,
    FC_ASSET_TYPE,
    FC_ASSET_CONTENTS, /* bytes, or an array */
    FC_ASSET_PATH      /* of the file that they came from, or "" */
};

/* Shares the contents. NULL when out of memory. */
farcall_value *fc_asset_new(enum fc_asset_type type, const farcall_value *contents,
                            const char *path);

static inline const farcall_value *fc_first_asset_field(const farcall_value *assets, size_t field) {
    return farcall_value_at(farcall_value_at(assets, 0), field);
}

/* The key for an asset of this type whose hash these bytes begin with. Any value gives a key, so
 * one from the wire needs no check. */
static inline struct fc_hash_key fc_asset_key(uint64_t type, const farcall_value *hash) {
    struct fc_hash_key key = {0};
    if (hash && hash->type == FARCALL_BYTES && hash->size >= FC_HASH_BYTES)
        memcpy(&key, hash->data, FC_HASH_BYTES);
    key.high ^= type;
    return key;
}

#endif

#include "proto/asset.h"

#include <sodium.h>

farcall_value *fc_asset_new(enum fc_asset_type type, const farcall_value *contents,
                            const char *path) {
    uint8_t hash[FC_HASH_BYTES];
    if (sodium_init() < 0)
        return NULL;
    crypto_generichash(hash, sizeof hash, (const uint8_t *)contents->data, contents->size, NULL, 0);
    farcall_value *asset = farcall_value_list();
    farcall_value_append(asset, farcall_value_bytes(hash, sizeof hash));
    farcall_value_append(asset, farcall_value_uint(type));
    farcall_value_append(asset, fc_value_share(contents));
    if (farcall_value_append(asset, farcall_value_string(path)) && !asset->incomplete)
        return asset;
    farcall_value_free(asset);
    return NULL;
}

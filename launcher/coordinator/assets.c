/* An asset is what many tasks need and an executor is sent only once. */
#include "launcher/coordinator/coordinator.h"

#include "proto/call.h"

void fc_peer_provide(struct fc_peer *peer, farcall_value *asset) {
    const farcall_value *hash = farcall_value_at(asset, FC_ASSET_HASH);
    for (size_t i = farcall_value_length(peer->assets); i--;)
        if (peer->assets->items[i] == hash || farcall_value_equal(peer->assets->items[i], hash))
            return;
    if (!peer->assets)
        peer->assets = farcall_value_list();
    farcall_value_append(peer->assets, fc_value_share(hash));
    fc_connection_post(peer->executor, &(struct fc_message){FC_ASSET, {0}, asset});
}

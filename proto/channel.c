#include "proto/channel.h"

#include <sodium.h>
#include <string.h>

enum {
    TAG_BYTES = crypto_aead_chacha20poly1305_ietf_ABYTES,
    NONCE_BYTES = crypto_aead_chacha20poly1305_ietf_NPUBBYTES
};

static void next_nonce(struct fc_direction *direction, uint8_t nonce[NONCE_BYTES]) {
    memset(nonce, 0, NONCE_BYTES);
    memcpy(nonce, &direction->frames, sizeof direction->frames);
    direction->frames++;
}

size_t fc_channel_seal(struct fc_channel *channel, uint8_t frame[FC_FRAME_BYTES]) {
    uint8_t nonce[NONCE_BYTES], *payload = frame + sizeof(uint32_t);
    size_t size = FC_FRAME_PAYLOAD;
    const uint8_t *plain = fc_outbox_take_in_place(&channel->outbox, size);
    if (!plain) {
        size = fc_outbox_take(&channel->outbox, payload, size);
        plain = payload;
    }
    if (!size)
        return 0;
    uint32_t sealed_size = (uint32_t)size + TAG_BYTES;
    memcpy(frame, &sealed_size, sizeof sealed_size);
    next_nonce(&channel->sending, nonce);
    crypto_aead_chacha20poly1305_ietf_encrypt(payload, NULL, plain, size, NULL, 0, NULL, nonce,
                                              channel->sending.key);
    return sizeof sealed_size + sealed_size;
}

static bool open_frame(struct fc_channel *channel, struct fc_bytes frame, uint8_t *plain) {
    uint8_t nonce[NONCE_BYTES];
    next_nonce(&channel->receiving, nonce);
    return crypto_aead_chacha20poly1305_ietf_decrypt(plain, NULL, NULL, frame.data, frame.size,
                                                     NULL, 0, nonce, channel->receiving.key) == 0;
}

bool fc_channel_receive(struct fc_channel *channel, uint8_t *data, size_t size, fc_deliver *deliver,
                        void *context, farcall_error **error) {
    struct fc_bytes input = {data, size}, frame;
    while (input.size) {
        enum fc_cut cut =
            fc_cut_record(&channel->partial_frame, &input, FC_FRAME_PAYLOAD + TAG_BYTES, &frame);
        if (cut != FC_CUT_RECORD)
            return cut == FC_CUT_MORE || fc_cut_failed(cut, error);
        size_t payload = frame.size > TAG_BYTES ? frame.size - TAG_BYTES : 0;
        uint8_t *place = fc_inbox_feed_in_place(&channel->inbox, payload);
        if (!open_frame(channel, frame, place ? place : frame.data))
            return fc_fail(error, FARCALL_PROTOCOL, "a frame was changed on its way");
        if (!place && !fc_inbox_feed(&channel->inbox, frame.data, payload, deliver, context, error))
            return false;
        fc_buffer_reset(&channel->partial_frame);
    }
    return true;
}

void fc_channel_release(struct fc_channel *channel) {
    fc_outbox_release(&channel->outbox);
    fc_inbox_release(&channel->inbox);
    fc_buffer_release(&channel->partial_frame);
    sodium_memzero(channel, sizeof *channel);
}

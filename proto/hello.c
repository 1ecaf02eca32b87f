#include "proto/hello.h"

#include <sodium.h>
#include <string.h>

static const char magic[8] = "farcall";

enum purpose {
    WORKER_PROOF = 1,
    COORDINATOR_PROOF,
    WORKER_KEY,
    COORDINATOR_KEY
};

static void derive_secret(uint8_t out[32], enum purpose purpose, const uint8_t key[FC_KEY_BYTES],
                          const struct fc_hello *challenge, const struct fc_hello *answer) {
    uint8_t input[2 + 2 * sizeof answer->nonce] = {purpose, FC_PROTOCOL_VERSION};
    memcpy(input + 2, challenge->nonce, sizeof challenge->nonce);
    memcpy(input + 2 + sizeof challenge->nonce, answer->nonce, sizeof answer->nonce);
    crypto_generichash(out, 32, input, sizeof input, key, FC_KEY_BYTES);
}

static bool is_ours(const struct fc_hello *hello) {
    return fc_hello_may_begin(hello, sizeof *hello) && hello->version == FC_PROTOCOL_VERSION;
}

static bool proves_key(const struct fc_hello *hello, enum purpose purpose,
                       const uint8_t key[FC_KEY_BYTES], const struct fc_hello *challenge,
                       const struct fc_hello *answer) {
    uint8_t expected[sizeof hello->proof];
    derive_secret(expected, purpose, key, challenge, answer);
    return is_ours(hello) && sodium_memcmp(expected, hello->proof, sizeof expected) == 0;
}

void fc_hello_challenge(struct fc_hello *challenge) {
    *challenge = (struct fc_hello){.version = FC_PROTOCOL_VERSION};
    memcpy(challenge->magic, magic, sizeof magic);
    randombytes_buf(challenge->nonce, sizeof challenge->nonce);
}

bool fc_hello_may_begin(const struct fc_hello *hello, size_t size) {
    return memcmp(hello->magic, magic, size < sizeof magic ? size : sizeof magic) == 0;
}

bool fc_hello_answer(const uint8_t key[FC_KEY_BYTES], const struct fc_hello *challenge,
                     struct fc_hello *answer) {
    if (!is_ours(challenge))
        return false;
    fc_hello_challenge(answer);
    derive_secret(answer->proof, WORKER_PROOF, key, challenge, answer);
    return true;
}

bool fc_hello_accept(const uint8_t key[FC_KEY_BYTES], const struct fc_hello *challenge,
                     const struct fc_hello *answer, struct fc_hello *acceptance,
                     struct fc_channel *channel) {
    if (!proves_key(answer, WORKER_PROOF, key, challenge, answer))
        return false;
    *acceptance = *challenge;
    derive_secret(acceptance->proof, COORDINATOR_PROOF, key, challenge, answer);
    derive_secret(channel->sending.key, COORDINATOR_KEY, key, challenge, answer);
    derive_secret(channel->receiving.key, WORKER_KEY, key, challenge, answer);
    return true;
}

bool fc_hello_confirm(const uint8_t key[FC_KEY_BYTES], const struct fc_hello *challenge,
                      const struct fc_hello *answer, const struct fc_hello *acceptance,
                      struct fc_channel *channel) {
    if (!proves_key(acceptance, COORDINATOR_PROOF, key, challenge, answer))
        return false;
    derive_secret(channel->sending.key, WORKER_KEY, key, challenge, answer);
    derive_secret(channel->receiving.key, COORDINATOR_KEY, key, challenge, answer);
    return true;
}

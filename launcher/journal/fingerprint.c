/* A hash of all that decides a job's result. Journals store it, so it must never change. */
#include "launcher/journal/internal.h"

#include <assert.h>
#include <sodium.h>

static void add_word(crypto_generichash_state *hash, uint64_t word) {
    crypto_generichash_update(hash, (const uint8_t *)&word, sizeof word);
}

static bool add_value(crypto_generichash_state *hash, const farcall_value *value) {
    bool is_whole = !value->incomplete;
    add_word(hash, value->type);
    if (value->type == FARCALL_ARRAY) {
        add_word(hash, value->dtype);
        add_word(hash, value->rank);
        for (size_t i = 0; i < value->rank; i++)
            add_word(hash, value->shape[i]);
    }
    if (fc_is_container(value)) {
        add_word(hash, value->count);
        for (size_t i = 0; i < value->count; i++)
            is_whole &= add_value(hash, value->items[i]);
    } else if (value->type >= FARCALL_STRING) {
        add_word(hash, value->size);
        crypto_generichash_update(hash, (const uint8_t *)value->data, value->size);
    } else if (value->type != FARCALL_NIL) {
        add_word(hash, value->bits);
    }
    return is_whole;
}

static void replace_count(farcall_value *identity, uint64_t count) {
    farcall_value *item = identity->incomplete ? NULL : farcall_value_uint(count);
    identity->incomplete = !item;
    if (!item)
        return;
    assert(farcall_value_type(farcall_value_at(identity, 1)) == item->type);
    farcall_value_free(identity->items[1]);
    identity->items[1] = item;
}

bool fc_job_fingerprint(struct fc_journal_job job, uint8_t fingerprint[FC_FINGERPRINT_BYTES]) {
    crypto_generichash_state hash;
    farcall_value *identity = farcall_value_list();
    if (!identity)
        return false;
    job.identify(job.job, identity);
    if (job.count)
        replace_count(identity, job.count);
    crypto_generichash_init(&hash, NULL, 0, FC_FINGERPRINT_BYTES);
    bool is_whole = add_value(&hash, identity);
    crypto_generichash_final(&hash, fingerprint, FC_FINGERPRINT_BYTES);
    farcall_value_free(identity);
    return is_whole;
}

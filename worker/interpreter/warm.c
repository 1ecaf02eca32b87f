#include "worker/interpreter/warm.h"

#include "proto/support/clock.h"

#include <stdlib.h>

/* To run exit handlers and flush files. The supervisor grants the executor a little more. */
#define ORDERLY_EXIT_SECONDS 1.5

static struct fc_warm interpreters[FC_MOST_INTERPRETERS];

static bool is_match(const struct fc_warm *interpreter, struct fc_hash_key key) {
    return interpreter->process.id && memcmp(&interpreter->key, &key, sizeof key) == 0;
}

/* An empty place counts as unused for ever. */
static uint64_t last_use_of(const struct fc_warm *interpreter) {
    return interpreter->process.id ? interpreter->last_use : 0;
}

struct fc_warm *fc_warm_find(struct fc_hash_key key) {
    static uint64_t uses;
    struct fc_warm *least = interpreters;
    uses++;
    for (struct fc_warm *at = interpreters; at < interpreters + FC_MOST_INTERPRETERS; at++) {
        if (is_match(at, key)) {
            at->last_use = uses;
            return at;
        }
        if (last_use_of(at) < last_use_of(least))
            least = at;
    }
    fc_process_end(&least->process, fc_now() + ORDERLY_EXIT_SECONDS, NULL);
    *least = (struct fc_warm){.key = key, .number = uses, .last_use = uses};
    return least;
}

void fc_warm_end_all(void) {
    double deadline = fc_now() + ORDERLY_EXIT_SECONDS;
    for (size_t i = 0; i < FC_MOST_INTERPRETERS; i++)
        fc_process_hang_up(&interpreters[i].process);
    for (size_t i = 0; i < FC_MOST_INTERPRETERS; i++)
        fc_process_end(&interpreters[i].process, deadline, NULL);
}

void fc_warm_bind_all(const struct fc_task_grant *grant) {
    for (size_t i = 0; i < FC_MOST_INTERPRETERS; i++)
        if (interpreters[i].process.id)
            fc_task_grant_bind(grant, interpreters[i].process.id);
}

/* The executor keeps its copy too, for an interpreter that starts later. */
struct blob {
    farcall_value *asset;
    uint64_t given_to[FC_MOST_INTERPRETERS]; /* the number of the one in each place, or 0 */
};

static const uint8_t *hash_of(const struct blob *blob) {
    return farcall_value_data(farcall_value_at(blob->asset, FC_ASSET_HASH));
}

void *fc_blob_receive(const farcall_value *asset) {
    const farcall_value *hash = farcall_value_at(asset, FC_ASSET_HASH);
    bool is_proper =
        farcall_value_type(hash) == FARCALL_BYTES && hash->size == FC_HASH_BYTES &&
        farcall_value_type(farcall_value_at(asset, FC_ASSET_CONTENTS)) == FARCALL_BYTES;
    struct blob *blob = is_proper ? calloc(1, sizeof *blob) : NULL;
    if (blob)
        blob->asset = fc_value_share(asset);
    return blob;
}

void fc_blob_forget(void *held) {
    struct blob *blob = held;
    for (size_t i = 0; i < FC_MOST_INTERPRETERS; i++)
        if (interpreters[i].process.id && blob->given_to[i] == interpreters[i].number)
            fc_process_send(&interpreters[i].process, FC_FRAME_FORGET, hash_of(blob), NULL);
    farcall_value_free(blob->asset);
    free(blob);
}

bool fc_blob_is_given(const void *held, const struct fc_warm *interpreter) {
    const struct blob *blob = held;
    return blob->given_to[interpreter - interpreters] == interpreter->number;
}

bool fc_blob_give(void *held, struct fc_warm *interpreter) {
    struct blob *blob = held;
    if (fc_blob_is_given(blob, interpreter))
        return true;
    blob->given_to[interpreter - interpreters] = interpreter->number;
    return fc_process_send(&interpreter->process, FC_FRAME_KEEP, hash_of(blob),
                           farcall_value_at(blob->asset, FC_ASSET_CONTENTS));
}

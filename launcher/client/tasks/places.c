#include "launcher/client/tasks/places.h"

#include <stdlib.h>

struct fc_seen_values {
    struct fc_hash_link link; /* first, so that a link that was found is this */
    struct fc_seen_values *older;
    uint32_t count;
};

uint64_t fc_hash_text(const char *text, size_t size) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

bool fc_places_take(struct fc_places *places, const char *values, size_t size,
                    struct fc_key *place) {
    struct fc_hash_key key = {.low = fc_hash_text(values, size) | UINT64_C(1) << 63};
    struct fc_seen_values *seen = (struct fc_seen_values *)fc_hash_find(&places->seen, key);
    if (!seen) {
        seen = calloc(1, sizeof *seen);
        if (!seen || !fc_hash_add(&places->seen, &seen->link, key)) {
            free(seen);
            return false;
        }
        seen->older = places->newest;
        places->newest = seen;
    }
    *place = (struct fc_key){key.low, seen->count++};
    return true;
}

void fc_places_release(struct fc_places *places) {
    for (struct fc_seen_values *seen = places->newest, *older; seen; seen = older) {
        older = seen->older;
        free(seen);
    }
    fc_hash_release(&places->seen);
    *places = (struct fc_places){0};
}

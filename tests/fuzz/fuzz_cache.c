/* An entry of the cache of compiled code, and the shared object that one may hold. */
#include "tests/fuzz/fuzz.h"
#include "worker/cache/cache.h"
#include "worker/kernel/build.h"

#define SIXTEEN_ZEROS "0000000000000000"
#define ENTRY "/cache/farcall/" SIXTEEN_ZEROS SIXTEEN_ZEROS SIXTEEN_ZEROS SIXTEEN_ZEROS

static const struct fc_cache_key key;

static bool is_hit(const struct fc_buffer *entry, size_t size, const char *payload) {
    size_t found_size = 0;
    fuzz_file(ENTRY, entry->data, size);
    void *found = fc_cache_read(&key, &found_size);
    bool is_found = found != NULL;
    CHECK(!found || (found_size == size - sizeof key && !memcmp(found, payload, found_size)));
    free(found);
    return is_found;
}

/* With its checksum it is read back as it is. With any harm, it is a miss. */
static void read_as_entry(const char *data, size_t size) {
    struct fc_buffer entry = {0};
    struct fc_cache_key checksum = key;
    fc_cache_key_add(&checksum, data, size);
    fc_buffer_add(&entry, data, size);
    fc_buffer_add(&entry, &checksum, sizeof checksum);
    size_t place = size * fuzz_piece_size(data, size) % entry.size;
    CHECK(is_hit(&entry, entry.size, data) == (size > 0));
    is_hit(&entry, size, data);
    CHECK(!is_hit(&entry, entry.size - 1, data));
    entry.data[place] ^= 1;
    CHECK(!is_hit(&entry, entry.size, data));
    fc_buffer_release(&entry);
}

static void read_as_object(const char *data, size_t size) {
    farcall_error *error = NULL;
    void *exact = malloc(size + !size);
    CHECK(exact);
    bool is_good = fc_object_check(memcpy(exact, data, size), size, &error);
    fuzz_outcome(is_good, &error, farcall_error_status(error));
    free(exact);
}

void fuzz_one(const char *data, size_t size) {
    struct fc_cache_key of_source = key;
    CHECK(setenv("XDG_CACHE_HOME", "/cache", 0) == 0);
    read_as_entry(data, size);
    read_as_object(data, size);
    fc_cache_key_add_source(&of_source, data);
}

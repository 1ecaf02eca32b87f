#include "proto/sample_range.h"

#include "proto/support/text.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct fc_range_words fc_sample_range_words(struct fc_sample_range range) {
    assert(range.count > 0);
    struct fc_range_words words;
    if (range.count == 1)
        snprintf(words.text, sizeof words.text, "sample %" PRIu64, range.first);
    else
        snprintf(words.text, sizeof words.text, "samples %" PRIu64 " to %" PRIu64, range.first,
                 range.first + range.count - 1);
    return words;
}

/* Reads a number that follows these words, and moves past it. */
static bool read_number_after(const char **at, const char *words, uint64_t *number) {
    if (!fc_skip_start(at, words))
        return false;
    const char *digits = *at;
    *number = strtoull(digits, NULL, 10);
    *at = digits + strspn(digits, "0123456789");
    return *at > digits;
}

static bool read_range(const char *at, struct fc_sample_range *range) {
    uint64_t first, last;
    if (read_number_after(&at, " sample ", &first))
        last = first;
    else if (!read_number_after(&at, " samples ", &first) ||
             !read_number_after(&at, " to ", &last) || last < first)
        return false;
    *range = (struct fc_sample_range){first, last - first + 1};
    return true;
}

bool fc_sample_range_find(const char *message, struct fc_sample_range *range) {
    bool is_found = false;
    for (const char *at = message; (at = strstr(at, " sample")); at++)
        is_found |= read_range(at, range);
    return is_found;
}

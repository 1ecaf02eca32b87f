#include "launcher/core/ranges.h"

#include "proto/support/array.h"

#include <stdlib.h>
#include <string.h>

/* The position of the first range that ends after this unit. */
static size_t find(const struct fc_ranges *ranges, uint64_t unit) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end > unit)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool insert(struct fc_ranges *ranges, size_t at, struct fc_range range) {
    if (ranges->count == ranges->capacity) {
        struct fc_range *items =
            fc_enlarge(ranges->items, &ranges->capacity, 2 * ranges->capacity + 2, sizeof *items);
        if (!items)
            return false;
        ranges->items = items;
    }
    memmove(ranges->items + at + 1, ranges->items + at, (ranges->count++ - at) * sizeof range);
    ranges->items[at] = range;
    return true;
}

bool fc_ranges_add(struct fc_ranges *ranges, uint64_t first, uint64_t count) {
    uint64_t end = first + count;
    size_t at = find(ranges, first);
    struct fc_range *items = ranges->items;
    if (end <= first || (at < ranges->count && items[at].first < end))
        return false;
    bool joins_before = at && items[at - 1].end == first;
    bool joins_after = at < ranges->count && items[at].first == end;
    if (joins_before && joins_after) {
        items[at - 1].end = items[at].end;
        memmove(items + at, items + at + 1, (--ranges->count - at) * sizeof *items);
    } else if (joins_before) {
        items[at - 1].end = end;
    } else if (joins_after) {
        items[at].first = first;
    } else if (!insert(ranges, at, (struct fc_range){first, end})) {
        return false;
    }
    ranges->units += count;
    return true;
}

bool fc_ranges_add_all(struct fc_ranges *ranges, const struct fc_range *more, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!fc_ranges_add(ranges, more[i].first, more[i].end - more[i].first))
            return false;
    return true;
}

bool fc_ranges_copy(struct fc_ranges *copy, const struct fc_ranges *ranges) {
    size_t size = ranges->count * sizeof *ranges->items;
    *copy = (struct fc_ranges){0};
    if (!size)
        return true;
    if (!(copy->items = malloc(size)))
        return false;
    memcpy(copy->items, ranges->items, size);
    copy->count = copy->capacity = ranges->count;
    copy->units = ranges->units;
    return true;
}

void fc_ranges_release(struct fc_ranges *ranges) {
    free(ranges->items);
    *ranges = (struct fc_ranges){0};
}

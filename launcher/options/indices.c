#include "launcher/options/indices.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_INDICES 1000000000u
#define TOO_MANY "more than the limit of 10^9 commands"

static bool read_number(const char **at, uint64_t *number) {
    char *end;
    if (**at < '0' || **at > '9')
        return false;
    errno = 0;
    *number = strtoull(*at, &end, 10);
    *at = end;
    return errno == 0;
}

static bool skip_mark(const char **at, char mark) {
    return **at == mark && ++*at;
}

static const char *read_range(const char **at, struct fc_index_range *range) {
    size_t width = **at == '0' ? strspn(*at, "0123456789") : 1;
    *range = (struct fc_index_range){.step = 1, .width = (int)width};
    bool is_sound = width < FC_INDEX_BYTES && read_number(at, &range->first);
    uint64_t last = range->first;
    if (is_sound && skip_mark(at, '-'))
        is_sound = read_number(at, &last) && (!skip_mark(at, ':') || read_number(at, &range->step));
    if (is_sound && **at == '%')
        return "Slurm's % is not needed: -j sets how many commands run at once";
    if (!is_sound || !range->step || (**at && !(skip_mark(at, ',') && **at)))
        return "not a range such as 1-100, 0-100:5 for every fifth, or a list such as 3,7,10-12";
    if (last < range->first)
        return "it ends before it starts";
    if ((last - range->first) / range->step >= MOST_INDICES)
        return TOO_MANY;
    range->count = (last - range->first) / range->step + 1;
    return NULL;
}

/* Rising order shows at no cost that no index comes twice. */
const char *fc_indices_read(struct fc_indices *indices, const char *text) {
    *indices = (struct fc_indices){.rest = text};
    uint64_t last = 0;
    do {
        struct fc_index_range range;
        const char *problem = read_range(&text, &range);
        if (problem)
            return problem;
        if (indices->total && range.first <= last)
            return "give the indices in rising order, each once";
        last = range.first + (range.count - 1) * range.step;
        indices->total += range.count;
    } while (*text);
    return indices->total > MOST_INDICES ? TOO_MANY : NULL;
}

bool fc_indices_next(struct fc_indices *indices, uint64_t *index, char text[FC_INDEX_BYTES]) {
    struct fc_index_range *range = &indices->range;
    if (!range->count && (!*indices->rest || read_range(&indices->rest, range)))
        return false;
    *index = range->first;
    snprintf(text, FC_INDEX_BYTES, "%0*" PRIu64, range->width, *index);
    range->first += range->step;
    range->count--;
    return true;
}

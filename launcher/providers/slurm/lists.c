#include "launcher/providers/slurm/lists.h"

#include "proto/support/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_COUNTED = 1000000,
    LONGEST_NAME = 255
};

/* The length of a list's first item. A comma inside brackets does not end it. */
static size_t item_length(const char *list) {
    size_t length = 0;
    for (int depth = 0; !strchr(depth > 0 ? " \n" : ", \n", list[length]); length++)
        depth += (strchr("([", list[length]) != NULL) - (strchr(")]", list[length]) != NULL);
    return length;
}

static const char *next_item(const char *list) {
    const char *end = list + item_length(list);
    return end + (*end == ',');
}

size_t fc_count_items(const char *list) {
    size_t count = 0;
    for (; item_length(list); list = next_item(list))
        count++;
    return count;
}

bool fc_list_has_item(const char *list, const char *item, size_t length) {
    for (; item_length(list); list = next_item(list))
        if (item_length(list) == length && strncmp(list, item, length) == 0)
            return true;
    return false;
}

/* Steps past a word and its separator, if the item begins with that word. */
static bool skip_word(const char **item, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*item, word, length) != 0 || !strchr(":=/(, \n", (*item)[length]))
        return false;
    *item += length;
    if (**item && strchr(":=/", **item))
        ++*item;
    return true;
}

static bool skip_name(const char **item, const char *name) {
    skip_word(item, "gres");
    return skip_word(item, name);
}

/* How much of "a100:2", "a100" or "2" is a type. */
static size_t type_length(const char *item) {
    size_t length = strcspn(item, ":=,( \n");
    return strspn(item, DIGITS) == length && item[length] != ':' ? 0 : length;
}

static unsigned long count_in_item(const char *item) {
    size_t length = strcspn(item, ",( \n"), start = length;
    if (fc_starts_with(item + length, "(CNT:")) /* GPUs that have no device files */
        return strtoul(item + length + strlen("(CNT:"), NULL, 10);
    while (start && isdigit((unsigned char)item[start - 1]))
        start--;
    bool has_count = start < length && (!start || strchr(":=", item[start - 1]));
    return has_count ? strtoul(item + start, NULL, 10) : 1;
}

static bool has_type(const char *item, const char *type) {
    return !type || !*type || (type_length(item) == strlen(type) && fc_starts_with(item, type));
}

unsigned fc_count_resource(const char *list, const char *name, const char *type) {
    unsigned total = 0;
    for (; list && item_length(list); list = next_item(list)) {
        const char *item = list;
        if ((name && !skip_name(&item, name)) || !has_type(item, type))
            continue;
        unsigned long count = count_in_item(item);
        total = count < MOST_COUNTED - total ? total + (unsigned)count : MOST_COUNTED;
    }
    return total;
}

unsigned fc_count_gpus(const char *list, bool among_others) {
    return fc_count_resource(list, among_others ? "gpu" : NULL, NULL);
}

unsigned fc_count_gpu_parts(const char *list) {
    return fc_count_resource(list, "shard", NULL) + fc_count_resource(list, "mps", NULL);
}

void fc_add_gpu_types(struct fc_words *types, const char *list, bool among_others) {
    for (; item_length(list); list = next_item(list)) {
        const char *item = list;
        if (!among_others || skip_name(&item, "gpu"))
            fc_words_printf(types, "%.*s", (int)type_length(item), item);
    }
}

void fc_add_other_resources(struct fc_buffer *others, const char *list) {
    for (; item_length(list); list = next_item(list)) {
        const char *item = list;
        if (!skip_name(&item, "gpu"))
            fc_buffer_printf(others, "%s%.*s", others->size ? "," : "", (int)item_length(list),
                             list);
    }
}

unsigned fc_count_indices(const char *list) {
    unsigned long total = 0;
    for (; isdigit((unsigned char)*list) && total < MOST_COUNTED; list = next_item(list)) {
        char *end;
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
        if (first <= last && last < MOST_COUNTED)
            total += last - first + 1;
    }
    return (unsigned)total;
}

struct expansion {
    struct fc_words *names;
    size_t most;
    const char *end;
    char name[LONGEST_NAME + 1];
};

/* Adds each name that is the first `used` bytes of the last one, and then what `pattern` stands
 * for. Gives up at the first that is malformed or too long, so that no range is walked in vain. */
static bool expand(struct expansion *state, size_t used, const char *pattern) {
    const char *open = memchr(pattern, '[', (size_t)(state->end - pattern));
    size_t plain = (size_t)((open ? open : state->end) - pattern);
    if (used + plain > LONGEST_NAME || state->names->count >= state->most)
        return false;
    *(char *)mempcpy(state->name + used, pattern, plain) = '\0';
    used += plain;
    if (!open) {
        fc_words_add(state->names, state->name);
        return !state->names->failed;
    }
    const char *close = memchr(open, ']', (size_t)(state->end - open));
    for (char *at = (char *)open; close && at < close;) {
        if (!isdigit((unsigned char)*++at))
            return false;
        int width = (int)strspn(at, DIGITS);
        unsigned long first = strtoul(at, &at, 10), last = first;
        if (*at == '-' && isdigit((unsigned char)at[1]))
            last = strtoul(at + 1, &at, 10);
        if (last < first || last == ULONG_MAX || (*at != ',' && at != close))
            return false;
        for (unsigned long n = first; n <= last; n++) {
            int length = snprintf(state->name + used, sizeof state->name - used, "%0*lu", width, n);
            if (!expand(state, used + (size_t)length, close + 1))
                return false;
        }
    }
    return close != NULL;
}

void fc_expand_hosts(struct fc_words *names, const char *list, size_t most) {
    for (size_t length; (length = item_length(list)); list = next_item(list))
        expand(&(struct expansion){names, most, list + length, ""}, 0, list);
}

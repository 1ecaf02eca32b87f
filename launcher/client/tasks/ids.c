#include "launcher/client/tasks/ids.h"

#include "proto/support/array.h"

#include <search.h>
#include <stdio.h>

enum {
    IN_DEFAULT = 1,
    IN_LEARNT = 2,
    MOST_DIGITS = 18
};

struct known {
    const char *id;
    uint32_t line;
    char text[];
};

static const struct fc_id_series line_numbers = {"", 1, 0};

bool fc_mark(struct fc_marks *marks, uint32_t line, unsigned bits) {
    uint8_t *bytes = fc_grow(marks->bytes, &marks->capacity, (size_t)line + 1, 1);
    if (!bytes)
        return false;
    marks->bytes = bytes;
    while (marks->count <= line)
        bytes[marks->count++] = 0;
    bytes[line] |= (uint8_t)bits;
    return true;
}

static int compare_ids(const void *a, const void *b) {
    return strcmp(((const struct known *)a)->id, ((const struct known *)b)->id);
}

static size_t count_last_digits(const char *id, size_t length) {
    size_t digits = 0;
    while (digits < length && id[length - digits - 1] >= '0' && id[length - digits - 1] <= '9')
        digits++;
    return digits <= MOST_DIGITS ? digits : 0;
}

/* The line on which the series would have this id, or 0. */
static uint32_t find_in_series(const struct fc_id_series *series, const char *id) {
    size_t length = strlen(id), digits = count_last_digits(id, length), start = length - digits;
    if (!series->prefix || digits < (size_t)series->width || strlen(series->prefix) != start ||
        memcmp(series->prefix, id, start) != 0 ||
        (digits > (size_t)series->width && id[start] == '0'))
        return 0;
    int64_t line = strtoll(id + start, NULL, 10) - series->offset;
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static void learn_series(struct fc_id_series *series, const char *id, uint32_t line) {
    size_t length = strlen(id), digits = count_last_digits(id, length), start = length - digits;
    if (digits)
        *series = (struct fc_id_series){strndup(id, start), id[start] == '0' ? (int)digits : 1,
                                        strtoll(id + start, NULL, 10) - line};
}

uint32_t fc_ids_find(const struct fc_ids *ids, const char *id) {
    uint32_t line = find_in_series(&line_numbers, id);
    if (fc_is_marked(&ids->in_series, line, IN_DEFAULT))
        return line;
    line = find_in_series(&ids->learnt, id);
    if (fc_is_marked(&ids->in_series, line, IN_LEARNT))
        return line;
    struct known *const *found = tfind(&(struct known){.id = id}, &ids->others, compare_ids);
    return found ? (*found)->line : 0;
}

static uint32_t add_default(struct fc_ids *ids, uint32_t line) {
    char id[16];
    if (ids->others || ids->learnt.prefix) {
        snprintf(id, sizeof id, "%u", line);
        uint32_t earlier = fc_ids_find(ids, id);
        if (earlier)
            return earlier;
    }
    ids->failed |= !fc_mark(&ids->in_series, line, IN_DEFAULT);
    return 0;
}

uint32_t fc_ids_add(struct fc_ids *ids, const char *id, uint32_t line) {
    uint32_t earlier = id ? fc_ids_find(ids, id) : add_default(ids, line);
    if (earlier || !id)
        return earlier;
    if (!ids->learnt.prefix)
        learn_series(&ids->learnt, id, line);
    if (find_in_series(&ids->learnt, id) == line) {
        ids->failed |= !fc_mark(&ids->in_series, line, IN_LEARNT);
        return 0;
    }
    size_t size = strlen(id) + 1;
    struct known *entry = malloc(sizeof *entry + size);
    if (entry) {
        entry->id = memcpy(entry->text, id, size);
        entry->line = line;
    }
    if (!entry || !tsearch(entry, &ids->others, compare_ids)) {
        free(entry);
        ids->failed = true;
    }
    return 0;
}

void fc_ids_release(struct fc_ids *ids) {
    tdestroy(ids->others, free);
    free(ids->learnt.prefix);
    free(ids->in_series.bytes);
}

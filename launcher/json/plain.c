/* A quick reader for the lines of task files. Without it, `farcall run` on 100,000 small calls
 * takes 2.9 G instructions in place of 1.5 G, and on as many small reductions 6.0 G in place of
 * 4.0 G. jansson still reads all that this declines, and explains every mistake. */
#include "launcher/json/plain.h"

#include "launcher/options/numbers.h"
#include "proto/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 16384,
    MOST_DEPTH = 8,
    MOST_KEYS = 24, /* as each is compared with those before it */
    MOST_INTEGER_DIGITS = 18,
    MOST_NUMBER_BYTES = 40
};

struct cursor {
    const char *at, *end;
};

static bool skip(struct cursor *cursor, char wanted) {
    bool is_there = cursor->at < cursor->end && *cursor->at == wanted;
    cursor->at += is_there;
    return is_there;
}

static void skip_spaces(struct cursor *cursor) {
    while (skip(cursor, ' ') || skip(cursor, '\t') || skip(cursor, '\r') || skip(cursor, '\n'))
        continue;
}

static bool skip_mark(struct cursor *cursor, char mark) {
    if (skip(cursor, mark))
        return true;
    skip_spaces(cursor);
    return skip(cursor, mark);
}

static bool skip_word(struct cursor *cursor, const char *word) {
    while (*word && skip(cursor, *word))
        word++;
    return !*word;
}

static size_t skip_digits(struct cursor *cursor) {
    const char *start = cursor->at;
    while (cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9')
        cursor->at++;
    return (size_t)(cursor->at - start);
}

static farcall_value *read_string(struct cursor *cursor) {
    if (!skip_mark(cursor, '"'))
        return NULL;
    const char *start = cursor->at, *end = memchr(start, '"', (size_t)(cursor->end - start));
    if (!end)
        return NULL;
    for (const char *at = start; at < end; at++)
        if ((signed char)*at < ' ' || *at == '\\')
            return NULL;
    cursor->at = end + 1;
    return fc_value_blob(FARCALL_STRING, start, (size_t)(end - start));
}

static farcall_value *integer_of(const char *digits, size_t count, bool is_negative) {
    int64_t number = 0;
    if (count > MOST_INTEGER_DIGITS)
        return NULL;
    for (size_t i = 0; i < count; i++)
        number = 10 * number + (digits[i] - '0');
    return farcall_value_int(is_negative ? -number : number);
}

static farcall_value *real_of(const char *start, size_t size) {
    char text[MOST_NUMBER_BYTES + 1];
    if (size > MOST_NUMBER_BYTES)
        return NULL;
    *(char *)mempcpy(text, start, size) = '\0';
    double number = strtod_l(text, NULL, fc_plain_locale());
    return isfinite(number) ? farcall_value_float(number) : NULL;
}

static farcall_value *read_number(struct cursor *cursor) {
    const char *start = cursor->at, *digits = start + skip(cursor, '-');
    size_t count = skip_digits(cursor);
    if (!count || (count > 1 && *digits == '0') || (skip(cursor, '.') && !skip_digits(cursor)))
        return NULL;
    if (skip(cursor, 'e') || skip(cursor, 'E')) {
        if (!skip(cursor, '-'))
            skip(cursor, '+');
        if (!skip_digits(cursor))
            return NULL;
    }
    return cursor->at == digits + count ? integer_of(digits, count, digits > start)
                                        : real_of(start, (size_t)(cursor->at - start));
}

static bool read_key(struct cursor *cursor, farcall_value *map) {
    farcall_value *key = read_string(cursor);
    bool is_plain = key && key->data[0] != '$' && !farcall_value_get(map, key->data);
    return fc_value_push(map, key) && is_plain && map->count / 2 < MOST_KEYS &&
           skip_mark(cursor, ':');
}

static farcall_value *read_value(struct cursor *cursor, unsigned depth);

static farcall_value *read_container(struct cursor *cursor, unsigned depth) {
    bool is_map = *cursor->at++ == '{', good;
    char closing = is_map ? '}' : ']';
    farcall_value *container = is_map ? fc_map_with_room(4) : fc_list_with_room(4);
    if (!container || skip_mark(cursor, closing))
        return container;
    do
        good = (!is_map || read_key(cursor, container)) &&
               fc_value_push(container, read_value(cursor, depth + 1));
    while (good && skip_mark(cursor, ','));
    if (good && skip(cursor, closing))
        return container;
    farcall_value_free(container);
    return NULL;
}

static farcall_value *read_value(struct cursor *cursor, unsigned depth) {
    skip_spaces(cursor);
    if (cursor->at == cursor->end || depth > MOST_DEPTH)
        return NULL;
    switch (*cursor->at) {
    case '{':
    case '[':
        return read_container(cursor, depth);
    case '"':
        return read_string(cursor);
    case 't':
        return skip_word(cursor, "true") ? farcall_value_bool(true) : NULL;
    case 'f':
        return skip_word(cursor, "false") ? farcall_value_bool(false) : NULL;
    case 'n':
        return skip_word(cursor, "null") ? farcall_value_nil() : NULL;
    default:
        return read_number(cursor);
    }
}

farcall_value *fc_json_read_plain(const char *text, size_t size) {
    struct cursor cursor = {text, text + size};
    farcall_value *value = size <= MOST_BYTES ? read_value(&cursor, 0) : NULL;
    skip_spaces(&cursor);
    if (cursor.at == cursor.end)
        return value;
    farcall_value_free(value);
    return NULL;
}

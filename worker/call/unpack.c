/* fc->unpack, which checks a call's arguments against a letter for each and stores them. */
#include "worker/call/host.h"

#include <string.h>

/* The first two are in the same order. */
static const char known_letters[] = "biufsav";
static const char *const wanted_kinds[] = {"true or false",
                                           "an integer that fits int64",
                                           "an integer from 0 up",
                                           "a number",
                                           "a string",
                                           "an array",
                                           "a value"};
static const char *const given_kinds[] = {
    [FARCALL_NIL] = "nil",         [FARCALL_BOOL] = "a bool",   [FARCALL_INT] = "an integer",
    [FARCALL_UINT] = "an integer", [FARCALL_FLOAT] = "a float", [FARCALL_STRING] = "a string",
    [FARCALL_BYTES] = "bytes",     [FARCALL_LIST] = "a list",   [FARCALL_MAP] = "a map",
    [FARCALL_ARRAY] = "an array"};

static bool is_number(const farcall_value *value) {
    return value->type == FARCALL_INT || value->type == FARCALL_UINT ||
           value->type == FARCALL_FLOAT;
}

static bool store_argument(const farcall_value *item, char letter, void *place) {
    bool is_zero = is_number(item) && farcall_value_as_float(item) == 0;
    switch (letter) {
    case 'b':
        *(bool *)place = farcall_value_as_bool(item);
        return item->type == FARCALL_BOOL;
    case 'i':
        return (*(int64_t *)place = farcall_value_as_int(item)) || is_zero;
    case 'u':
        return (*(uint64_t *)place = farcall_value_as_uint(item)) || is_zero;
    case 'f':
        *(double *)place = farcall_value_as_float(item);
        return is_number(item);
    case 's':
        return (*(const char **)place = farcall_value_as_string(item)) != NULL;
    default:
        *(const farcall_value **)place = item;
        return letter == 'v' || item->type == FARCALL_ARRAY;
    }
}

static bool check_count(size_t count, const char *letters, farcall_error **error) {
    size_t least = strspn(letters, known_letters), most = least;
    bool has_bar = letters[least] == '|';
    if (has_bar)
        most += strspn(letters + least + 1, known_letters);
    if (letters[most + has_bar])
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "fc->unpack takes the letters %s and one '|', not \"%s\"", known_letters,
                       letters);
    if (count >= least && count <= most)
        return true;
    size_t limit = count < least ? least : most;
    const char *bound = count < least ? "at least " : "at most ";
    return fc_fail(error, FARCALL_TASK_FAILED, "it takes %s%zu argument%s, and was given %zu",
                   least == most ? "" : bound, limit, limit == 1 ? "" : "s", count);
}

bool fc_unpack(const farcall_value *list, const char *letters, va_list *places,
               farcall_error **error) {
    if (farcall_value_type(list) != FARCALL_LIST || !letters)
        return fc_fail(error, FARCALL_TASK_FAILED, "fc->unpack needs a list and letters");
    if (!check_count(list->count, letters, error))
        return false;
    for (size_t i = 0; i < list->count; i++, letters++) {
        letters += *letters == '|';
        if (!store_argument(list->items[i], *letters, va_arg(*places, void *)))
            return fc_fail(error, FARCALL_TASK_FAILED, "argument %zu is %s, and must be %s", i + 1,
                           given_kinds[list->items[i]->type],
                           wanted_kinds[strchr(known_letters, *letters) - known_letters]);
    }
    return true;
}

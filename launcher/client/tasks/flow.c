#include "launcher/client/tasks/flow.h"

#include <farcall.h>

static const farcall_value *id_of_mark(const farcall_value *value) {
    bool may_be_mark = value->type == FARCALL_MAP && farcall_value_length(value) == 1;
    return may_be_mark ? farcall_value_get(value, "$result") : NULL;
}

static bool has_mark(const farcall_value *value) {
    if (!fc_is_container(value))
        return false;
    for (size_t i = 0; i < value->count; i++)
        if (has_mark(value->items[i]))
            return true;
    return id_of_mark(value) != NULL;
}

bool fc_flow_has_marks(const farcall_value *task) {
    return has_mark(farcall_value_get(task, "args")) || has_mark(farcall_value_get(task, "exec"));
}

/* Takes over the value. */
static farcall_value *as_word(farcall_value *value) {
    if (!value || value->type == FARCALL_STRING)
        return value;
    char *json = farcall_value_to_json(value);
    farcall_value *word = json ? farcall_value_string(json) : NULL;
    farcall_free(json);
    farcall_value_free(value);
    return word;
}

static farcall_value *fill_value(const farcall_value *value, bool is_words, fc_result_filler *fill,
                                 void *context) {
    if (!fc_is_container(value))
        return fc_value_share(value);
    if (id_of_mark(value)) {
        farcall_value *filled = fill(context, id_of_mark(value));
        return is_words ? as_word(filled) : filled;
    }
    farcall_value *copy = value->type == FARCALL_MAP ? farcall_value_map() : farcall_value_list();
    for (size_t i = 0; i < value->count; i++) {
        if (!fc_value_push(copy, fill_value(value->items[i], is_words, fill, context))) {
            farcall_value_free(copy);
            return NULL;
        }
    }
    return copy;
}

farcall_value *fc_flow_fill(const farcall_value *task, fc_result_filler *fill, void *context) {
    bool is_words = has_mark(farcall_value_get(task, "exec"));
    const char *key = is_words ? "exec" : "args";
    farcall_value *copy = fc_map_shallow_copy(task);
    if (farcall_value_put(copy, key,
                          fill_value(farcall_value_get(task, key), is_words, fill, context)) &&
        !copy->incomplete)
        return copy;
    farcall_value_free(copy);
    return NULL;
}

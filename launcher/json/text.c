#include "launcher/json/text.h"

#include <farcall.h>
#include <stdlib.h>

const char *fc_plain_text_of(const farcall_value *value) {
    const char *text = farcall_value_as_string(value);
    return text && strlen(text) == value->size ? text : NULL;
}

bool fc_add_scalar_text(struct fc_buffer *text, const farcall_value *value) {
    farcall_type type = farcall_value_type(value);
    if (type == FARCALL_STRING || type == FARCALL_BYTES) {
        fc_buffer_add(text, value->data, value->size);
        return !memchr(value->data, '\0', value->size);
    }
    if (type == FARCALL_NIL || type > FARCALL_FLOAT)
        return false;
    char *json = farcall_value_to_json(value);
    text->failed |= !json;
    fc_buffer_add_text(text, json ? json : "");
    free(json);
    return true;
}

bool fc_add_value_text(struct fc_buffer *text, const farcall_value *value) {
    if (farcall_value_type(value) != FARCALL_LIST)
        return fc_add_scalar_text(text, value);
    for (size_t i = 0; i < value->count; i++) {
        fc_buffer_add(text, ",", i > 0);
        if (!fc_add_scalar_text(text, value->items[i]))
            return false;
    }
    return true;
}

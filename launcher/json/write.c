/* Values as JSON. jansson would print 17 digits for every double, and has no unsigned integers. */
#include "launcher/json/real.h"
#include "launcher/json/tags.h"
#include "launcher/options/numbers.h"
#include "proto/support/buffer.h"
#include "proto/value.h"

#include <farcall.h>
#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A small reduction's reply fits without growing the buffer. */
#define USUAL_BYTES 500

static void write_real(struct fc_buffer *out, double number) {
    char text[FC_REAL_TEXT_BYTES];
    if (isnan(number)) {
        fc_buffer_add_text(out, "{\"$float\":\"nan\"}");
    } else if (isinf(number)) {
        fc_buffer_printf(out, "{\"$float\":\"%sinf\"}", number > 0 ? "" : "-");
    } else {
        fc_buffer_add(out, text, fc_write_real(text, number));
        if (!strpbrk(text, ".e"))
            fc_buffer_add_text(out, ".0");
    }
}

static void write_whole(struct fc_buffer *out, uint64_t bits, bool is_signed) {
    char room[FC_WHOLE_TEXT_BYTES];
    bool negative = is_signed && bits > INT64_MAX;
    if (negative)
        fc_buffer_add_text(out, "-");
    const char *digits = fc_whole_text(room, negative ? -bits : bits);
    fc_buffer_add(out, digits, (size_t)(room + sizeof room - 1 - digits));
}

/* The length of the UTF-8 character here, or 0 if there is none. The text ends with a NUL. */
static size_t character_length(const uint8_t *at) {
    if (at[0] < 0xc2 || at[0] >= 0xf5)
        return at[0] < 0x80;
    size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool forbidden = (at[0] == 0xed && at[1] >= 0xa0) || (at[0] == 0xf4 && at[1] >= 0x90);
    return overlong || forbidden ? 0 : length;
}

/* Whether it is ASCII that stands for itself. */
static bool is_plain(uint8_t byte) {
    static const bool table[256] = {
        [' '] = true, ['!'] = true, ['#' ... '['] = true, [']' ... '~'] = true};
    return table[byte];
}

/* The NUL after a text ends this too. */
static const uint8_t *skip_plain(const uint8_t *at) {
    while (is_plain(*at))
        at++;
    return at;
}

static bool is_utf8(const farcall_value *text) {
    const uint8_t *bytes = (const uint8_t *)text->data;
    size_t at = (size_t)(skip_plain(bytes) - bytes);
    for (size_t length = 1; at < text->size && length; at += length)
        length = character_length(bytes + at);
    return at == text->size;
}

/* Nearly all keys and short texts need only their quotes, and take this one pass. */
static bool write_if_plain(struct fc_buffer *out, const farcall_value *text) {
    const char *from = text->data;
    size_t size = text->size, copied = 0;
    if (!fc_buffer_reserve(out, size + 2))
        return false;
    char *to = out->data + out->size;
    for (; is_plain((uint8_t)from[copied]); copied++)
        to[1 + copied] = from[copied];
    if (copied < size)
        return false;
    to[0] = to[1 + size] = '"';
    to[2 + size] = '\0';
    out->size += size + 2;
    return true;
}

/* Escapes every control character, so that the line is safe on a terminal too. Returns its end. */
static const uint8_t *write_character(struct fc_buffer *out, const uint8_t *at) {
    size_t length = character_length(at);
    if (!length)
        fc_buffer_add_text(out, "\\ufffd");
    else if (*at == '"' || *at == '\\')
        fc_buffer_add(out, (char[]){'\\', (char)*at}, 2);
    else if (*at == '\n' || *at == '\t')
        fc_buffer_add(out, *at == '\n' ? "\\n" : "\\t", 2);
    else if (length == 1 || (*at == 0xc2 && at[1] < 0xa0))
        fc_buffer_printf(out, "\\u%04x", at[length - 1]);
    else
        fc_buffer_add(out, at, length);
    return at + (length ? length : 1);
}

static void write_escaped(struct fc_buffer *out, const farcall_value *text) {
    const uint8_t *at = (const uint8_t *)text->data, *end = at + text->size;
    fc_buffer_add(out, "\"", 1);
    while (at < end) {
        const uint8_t *special = skip_plain(at);
        fc_buffer_add(out, at, (size_t)(special - at));
        at = special < end ? write_character(out, special) : end;
    }
    fc_buffer_add(out, "\"", 1);
}

static void write_bytes(struct fc_buffer *out, const farcall_value *bytes) {
    enum {
        PIECE = 3 * 1024
    };
    char text[sodium_base64_ENCODED_LEN(PIECE, sodium_base64_VARIANT_ORIGINAL)];
    fc_buffer_add_text(out, "{\"$bytes\":\"");
    for (size_t at = 0; at < bytes->size; at += PIECE) {
        size_t size = bytes->size - at < PIECE ? bytes->size - at : PIECE;
        fc_buffer_add_text(out, sodium_bin2base64(text, sizeof text, (uint8_t *)bytes->data + at,
                                                  size, sodium_base64_VARIANT_ORIGINAL));
    }
    fc_buffer_add_text(out, "\"}");
}

static void write_key(struct fc_buffer *out, const farcall_value *key) {
    if (!write_if_plain(out, key))
        write_escaped(out, key);
}

static void write_string(struct fc_buffer *out, const farcall_value *text) {
    if (write_if_plain(out, text))
        return;
    if (is_utf8(text))
        write_escaped(out, text);
    else
        write_bytes(out, text);
}

static void write_element(struct fc_buffer *out, farcall_dtype dtype, const void *data, size_t i) {
    size_t size = farcall_dtype_size(dtype);
    bool is_signed = farcall_dtype_name(dtype)[0] == 'i';
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * size - 1);
    memcpy(&bits, (const char *)data + i * size, size);
    if (dtype == FARCALL_F32)
        write_real(out, ((const float *)data)[i]);
    else if (dtype == FARCALL_F64)
        write_real(out, ((const double *)data)[i]);
    else
        write_whole(out, is_signed ? (bits ^ sign) - sign : bits, is_signed);
}

static void write_elements(struct fc_buffer *out, farcall_dtype dtype, const void *data,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            fc_buffer_add_text(out, ",");
        write_element(out, dtype, data, i);
    }
}

static void write_array(struct fc_buffer *out, const farcall_value *array) {
    farcall_dtype dtype = farcall_value_dtype(array);
    fc_buffer_printf(out, "{\"$array\":{\"dtype\":\"%s\",\"shape\":[", farcall_dtype_name(dtype));
    write_elements(out, FARCALL_U64, array->shape, array->rank);
    fc_buffer_add_text(out, "],\"data\":[");
    write_elements(out, dtype, array->data, farcall_value_length(array));
    fc_buffer_add_text(out, "]}}");
}

static void write_value(struct fc_buffer *out, const farcall_value *value);

static void write_list(struct fc_buffer *out, const farcall_value *list) {
    fc_buffer_add_text(out, "[");
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0)
            fc_buffer_add_text(out, ",");
        write_value(out, list->items[i]);
    }
    fc_buffer_add_text(out, "]");
}

static void write_map(struct fc_buffer *out, const farcall_value *map) {
    bool looks_tagged = map->count == 2 && fc_tag_named(map->items[0]->data) != FC_NO_TAG;
    if (looks_tagged)
        fc_buffer_add_text(out, "{\"$map\":");
    fc_buffer_add_text(out, "{");
    for (size_t i = 0; i + 1 < map->count; i += 2) {
        if (i > 0)
            fc_buffer_add_text(out, ",");
        write_key(out, map->items[i]);
        fc_buffer_add_text(out, ":");
        write_value(out, map->items[i + 1]);
    }
    fc_buffer_add_text(out, "}");
    if (looks_tagged)
        fc_buffer_add_text(out, "}");
}

static void write_value(struct fc_buffer *out, const farcall_value *value) {
    farcall_type type = value ? (farcall_type)value->type : FARCALL_NIL;
    if (type == FARCALL_NIL)
        fc_buffer_add_text(out, "null");
    else if (type == FARCALL_BOOL)
        fc_buffer_add_text(out, value->bits ? "true" : "false");
    else if (type == FARCALL_INT || type == FARCALL_UINT)
        write_whole(out, value->bits, type == FARCALL_INT);
    else if (type == FARCALL_FLOAT)
        write_real(out, value->real);
    else if (type == FARCALL_STRING)
        write_string(out, value);
    else if (type == FARCALL_BYTES)
        write_bytes(out, value);
    else if (type == FARCALL_ARRAY)
        write_array(out, value);
    else if (type == FARCALL_LIST)
        write_list(out, value);
    else
        write_map(out, value);
}

char *farcall_value_to_json(const farcall_value *value) {
    struct fc_buffer out = {0};
    fc_buffer_reserve(&out, USUAL_BYTES);
    write_value(&out, value);
    return fc_buffer_take(&out);
}

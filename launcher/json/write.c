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

/* Past the ASCII that stands for itself, which is nearly all of most texts. A NUL ends it. */
static const uint8_t *skip_plain(const uint8_t *at) {
    while ((uint8_t)(*at - ' ') < 0x7f - ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

static bool is_utf8(const farcall_value *text) {
    size_t at = (size_t)(skip_plain((const uint8_t *)text->data) - (const uint8_t *)text->data);
    for (size_t length = 1; at < text->size && length; at += length)
        length = character_length((const uint8_t *)text->data + at);
    return at == text->size;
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

static void write_string(struct fc_buffer *out, const farcall_value *text) {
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

static void write_container(struct fc_buffer *out, const farcall_value *container) {
    bool is_map = container->type == FARCALL_MAP;
    bool looks_tagged =
        is_map && container->count == 2 && fc_tag_named(container->items[0]->data) != FC_NO_TAG;
    if (looks_tagged)
        fc_buffer_add_text(out, "{\"$map\":");
    fc_buffer_add(out, &(char){is_map ? '{' : '['}, 1);
    for (size_t i = 0; i < container->count; i++) {
        if (i > 0)
            fc_buffer_add(out, &(char){is_map && i % 2 ? ':' : ','}, 1);
        if (is_map && i % 2 == 0)
            write_string(out, container->items[i]);
        else
            write_value(out, container->items[i]);
    }
    fc_buffer_add(out, &(char){is_map ? '}' : ']'}, 1);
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
    else if (type == FARCALL_STRING && is_utf8(value))
        write_string(out, value);
    else if (type == FARCALL_STRING || type == FARCALL_BYTES)
        write_bytes(out, value);
    else if (type == FARCALL_ARRAY)
        write_array(out, value);
    else
        write_container(out, value);
}

char *farcall_value_to_json(const farcall_value *value) {
    struct fc_buffer out = {0};
    write_value(&out, value);
    return fc_buffer_take(&out);
}

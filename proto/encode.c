#include "proto/codec.h"

#include <msgpack.h>
#include <string.h>

struct encoder {
    msgpack_packer packer;
    struct fc_buffer *into;
    size_t start;
    farcall_value **trailing;
    bool incomplete;
};

static int write_bytes(void *buffer, const char *data, size_t size) {
    fc_buffer_add(buffer, data, size);
    return 0;
}

static void pack_word(struct encoder *encoder, enum fc_extension type, uint64_t word) {
    msgpack_pack_ext(&encoder->packer, sizeof word, (int8_t)type);
    fc_buffer_add(encoder->into, &word, sizeof word);
}

/* Decides whether the value's contents trail, and queues them if so. */
static bool queue_if_trailing(struct encoder *encoder, const farcall_value *blob) {
    bool crowded = encoder->into->size - encoder->start >= FC_INLINE_TOTAL;
    if (blob->size < (crowded ? sizeof(uint64_t) : FC_INLINE_BLOB))
        return false;
    if (!*encoder->trailing)
        *encoder->trailing = farcall_value_list();
    encoder->incomplete |= !fc_value_push(*encoder->trailing, fc_value_share(blob));
    return true;
}

static void pack_text(struct encoder *encoder, const farcall_value *text) {
    bool is_string = text->type == FARCALL_STRING;
    if (queue_if_trailing(encoder, text)) {
        pack_word(encoder, is_string ? FC_EXT_TRAILING_STRING : FC_EXT_TRAILING_BYTES, text->size);
        return;
    }
    if (is_string)
        msgpack_pack_str(&encoder->packer, text->size);
    else
        msgpack_pack_bin(&encoder->packer, text->size);
    fc_buffer_add(encoder->into, text->data, text->size);
}

static void pack_array(struct encoder *encoder, const farcall_value *array) {
    size_t inline_size = queue_if_trailing(encoder, array) ? 0 : array->size;
    size_t shape_size = array->rank * sizeof *array->shape;
    msgpack_pack_ext(&encoder->packer, 2 + shape_size + inline_size, FC_EXT_ARRAY);
    fc_buffer_add(encoder->into, (uint8_t[]){array->dtype, array->rank}, 2);
    fc_buffer_add(encoder->into, array->shape, shape_size);
    fc_buffer_add(encoder->into, array->data, inline_size);
}

static void pack_value(struct encoder *encoder, const farcall_value *value) {
    msgpack_packer *packer = &encoder->packer;
    encoder->incomplete |= value->incomplete;
    switch ((farcall_type)value->type) {
    case FARCALL_NIL:
        msgpack_pack_nil(packer);
        return;
    case FARCALL_BOOL:
        if (value->bits)
            msgpack_pack_true(packer);
        else
            msgpack_pack_false(packer);
        return;
    case FARCALL_INT:
        msgpack_pack_int64(packer, (int64_t)value->bits);
        return;
    case FARCALL_UINT:
        pack_word(encoder, FC_EXT_UINT, value->bits);
        return;
    case FARCALL_FLOAT:
        msgpack_pack_double(packer, value->real);
        return;
    case FARCALL_STRING:
    case FARCALL_BYTES:
        pack_text(encoder, value);
        return;
    case FARCALL_ARRAY:
        pack_array(encoder, value);
        return;
    case FARCALL_LIST:
        msgpack_pack_array(packer, value->count);
        break;
    case FARCALL_MAP:
        msgpack_pack_map(packer, value->count / 2);
        break;
    }
    for (size_t i = 0; i < value->count; i++)
        pack_value(encoder, value->items[i]);
}

static int write_ahead(void *cursor, const char *data, size_t size) {
    char **at = cursor;
    *at = mempcpy(*at, data, size);
    return 0;
}

/* Gathered first, since most messages have little else and each write to a buffer is a call. */
__attribute__((flatten)) static void pack_envelope(const struct fc_message *message,
                                                   struct fc_buffer *into) {
    char bytes[1 + 9 * (1 + FC_MESSAGE_FIELDS)], *end = bytes;
    msgpack_packer packer = {&end, write_ahead};
    msgpack_pack_array(&packer, 1 + FC_MESSAGE_FIELDS + (message->body != NULL));
    for (size_t i = 0; i <= FC_MESSAGE_FIELDS; i++)
        msgpack_pack_uint64(&packer, i ? message->fields[i - 1] : message->type);
    fc_buffer_add(into, bytes, (size_t)(end - bytes));
}

bool fc_encode(const struct fc_message *message, struct fc_buffer *into, farcall_value **trailing,
               farcall_error **error) {
    struct encoder encoder = {.into = into, .start = into->size, .trailing = trailing};
    msgpack_packer_init(&encoder.packer, into, write_bytes);
    pack_envelope(message, into);
    if (message->body)
        pack_value(&encoder, message->body);
    if (encoder.incomplete || into->failed)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory while writing a message");
    if (into->size - encoder.start > FC_MAX_ENCODED)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the value's lists and maps take more than %u MiB; use a typed array",
                       FC_MAX_ENCODED >> 20);
    return true;
}

/* Reads msgpack straight into values. Nothing is allocated for a count or size that a header only
 * claims, apart from trailing contents, which have a limit of their own. */
#include "proto/codec.h"

#include <string.h>

/* Room for the envelope and the containers that Farcall puts around a user's value. */
enum {
    MAX_DEPTH = FARCALL_MAX_DEPTH + 6,
    MAX_ITEMS = FARCALL_MAX_ITEMS + 65536
};
static const uint64_t max_trailing_bytes = 2 * FARCALL_MAX_BYTES;

enum kind {
    INVALID,
    NIL,
    BOOLEAN,
    WHOLE,
    NEGATIVE,
    FLOAT32,
    FLOAT64,
    STRING,
    BYTES,
    EXTENSION,
    LIST,
    MAP
};

struct header {
    enum kind kind;
    uint64_t number; /* a scalar's bits, or else a size or count */
};

struct decoder {
    const uint8_t *at, *end;
    size_t items;
    farcall_value **trailing;
    uint64_t trailing_bytes;
    bool no_memory;
};

/* NULL if the message ends first. */
static const uint8_t *take_bytes(struct decoder *decoder, uint64_t size) {
    if (size > (size_t)(decoder->end - decoder->at))
        return NULL;
    decoder->at += size;
    return decoder->at - size;
}

/* The formats from 0xc0 to 0xdf, whose number is fixed or follows in `width` bytes. */
static struct header read_long_header(struct decoder *decoder, uint8_t tag) {
    static const struct {
        uint8_t kind, width, fixed;
    } formats[32] = {
        {NIL, 0, 0},        {INVALID, 0, 0},   {BOOLEAN, 0, 0},   {BOOLEAN, 0, 1},
        {BYTES, 1, 0},      {BYTES, 2, 0},     {BYTES, 4, 0},     {EXTENSION, 1, 0},
        {EXTENSION, 2, 0},  {EXTENSION, 4, 0}, {FLOAT32, 4, 0},   {FLOAT64, 8, 0},
        {WHOLE, 1, 0},      {WHOLE, 2, 0},     {WHOLE, 4, 0},     {WHOLE, 8, 0},
        {NEGATIVE, 1, 0},   {NEGATIVE, 2, 0},  {NEGATIVE, 4, 0},  {NEGATIVE, 8, 0},
        {EXTENSION, 0, 1},  {EXTENSION, 0, 2}, {EXTENSION, 0, 4}, {EXTENSION, 0, 8},
        {EXTENSION, 0, 16}, {STRING, 1, 0},    {STRING, 2, 0},    {STRING, 4, 0},
        {LIST, 2, 0},       {LIST, 4, 0},      {MAP, 2, 0},       {MAP, 4, 0},
    };
    struct header header = {formats[tag & 31].kind, formats[tag & 31].fixed};
    const uint8_t *bytes = take_bytes(decoder, formats[tag & 31].width);
    if (!bytes)
        return (struct header){INVALID, 0};
    if (header.kind == NEGATIVE && *bytes < 0x80)
        header.kind = WHOLE;
    else if (header.kind == NEGATIVE)
        header.number = UINT64_MAX;
    while (bytes < decoder->at)
        header.number = header.number << 8 | *bytes++;
    return header;
}

static inline struct header read_header(struct decoder *decoder) {
    if (decoder->at == decoder->end)
        return (struct header){INVALID, 0};
    uint8_t tag = *decoder->at++;
    if (tag < 0x80)
        return (struct header){WHOLE, tag};
    if (tag < 0xa0)
        return (struct header){tag < 0x90 ? MAP : LIST, tag & 15};
    if (tag < 0xc0)
        return (struct header){STRING, tag & 31};
    return tag < 0xe0 ? read_long_header(decoder, tag) : (struct header){NEGATIVE, tag | ~0xffull};
}

static farcall_value *check_made(struct decoder *decoder, farcall_value *value) {
    decoder->no_memory |= !value;
    return value;
}

static bool may_trail(struct decoder *decoder, uint64_t size) {
    return size && size <= FARCALL_MAX_BYTES &&
           (decoder->trailing_bytes += size) <= max_trailing_bytes;
}

static farcall_value *await_contents(struct decoder *decoder, farcall_value *blob) {
    if (!*decoder->trailing)
        *decoder->trailing = farcall_value_list();
    if (fc_value_push(*decoder->trailing, fc_value_share(blob)))
        return blob;
    farcall_value_free(blob);
    return check_made(decoder, NULL);
}

static farcall_value *read_array(struct decoder *decoder, const uint8_t *data, size_t size) {
    uint64_t shape[FARCALL_MAX_RANK];
    size_t bytes;
    if (size < 2 || data[1] > FARCALL_MAX_RANK || size < 2 + data[1] * sizeof *shape)
        return NULL;
    size_t rank = data[1], start = 2 + rank * sizeof *shape;
    memcpy(shape, data + 2, rank * sizeof *shape);
    if (!fc_array_size(data[0], rank, shape, &bytes))
        return NULL;
    if (size - start == bytes)
        return check_made(decoder, farcall_value_array(data[0], rank, shape, data + start));
    if (size != start || !may_trail(decoder, bytes))
        return NULL;
    return await_contents(decoder, fc_value_blank_array(data[0], rank, shape));
}

static farcall_value *read_extension(struct decoder *decoder, uint64_t size) {
    uint64_t word;
    const uint8_t *type = take_bytes(decoder, 1 + size);
    if (type && *type == FC_EXT_ARRAY)
        return read_array(decoder, type + 1, size);
    if (!type || size != sizeof word)
        return NULL;
    memcpy(&word, type + 1, sizeof word);
    if (*type == FC_EXT_UINT)
        return check_made(decoder, farcall_value_uint(word));
    bool is_string = *type == FC_EXT_TRAILING_STRING;
    if ((!is_string && *type != FC_EXT_TRAILING_BYTES) || !may_trail(decoder, word))
        return NULL;
    return await_contents(decoder,
                          fc_value_blob(is_string ? FARCALL_STRING : FARCALL_BYTES, NULL, word));
}

static farcall_value *read_text(struct decoder *decoder, farcall_type type, uint64_t size) {
    const uint8_t *data = take_bytes(decoder, size);
    return data ? check_made(decoder, fc_value_blob(type, data, size)) : NULL;
}

static double decode_real(struct header header) {
    float narrow;
    double wide;
    memcpy(&narrow, &header.number, sizeof narrow);
    memcpy(&wide, &header.number, sizeof wide);
    return header.kind == FLOAT32 ? narrow : wide;
}

static farcall_value *read_value(struct decoder *decoder, unsigned depth);

static farcall_value *read_container(struct decoder *decoder, struct header header,
                                     unsigned depth) {
    bool is_map = header.kind == MAP;
    farcall_value *container = check_made(decoder, is_map ? fc_map_with_room(header.number)
                                                          : fc_list_with_room(header.number));
    bool good = container != NULL;
    for (uint64_t i = 0; good && i < header.number << is_map; i++) {
        farcall_value *item = read_value(decoder, depth + 1);
        if (item && !fc_value_push(container, item))
            decoder->no_memory = true;
        good = item && !decoder->no_memory && (!is_map || i % 2 || item->type == FARCALL_STRING);
    }
    if (good)
        return container;
    farcall_value_free(container);
    return NULL;
}

static farcall_value *read_value(struct decoder *decoder, unsigned depth) {
    struct header header = read_header(decoder);
    if (depth > MAX_DEPTH || ++decoder->items > MAX_ITEMS)
        return NULL;
    switch (header.kind) {
    case NIL:
        return check_made(decoder, farcall_value_nil());
    case BOOLEAN:
        return check_made(decoder, farcall_value_bool(header.number));
    case WHOLE:
    case NEGATIVE:
        if (header.kind == WHOLE && header.number > INT64_MAX)
            return NULL;
        return check_made(decoder, farcall_value_int((int64_t)header.number));
    case FLOAT32:
    case FLOAT64:
        return check_made(decoder, farcall_value_float(decode_real(header)));
    case STRING:
    case BYTES:
        return read_text(decoder, header.kind == STRING ? FARCALL_STRING : FARCALL_BYTES,
                         header.number);
    case EXTENSION:
        return read_extension(decoder, header.number);
    case LIST:
    case MAP:
        return read_container(decoder, header, depth);
    default:
        return NULL;
    }
}

static bool read_message(struct decoder *decoder, struct fc_message *message) {
    enum {
        NUMBERS = 1 + FC_MESSAGE_FIELDS
    };
    struct header parts = read_header(decoder), type = read_header(decoder);
    if (parts.kind != LIST || parts.number < NUMBERS || parts.number > NUMBERS + 1 ||
        type.kind != WHOLE || type.number > UINT8_MAX)
        return false;
    message->type = (enum fc_message_type)type.number;
    for (size_t i = 0; i < FC_MESSAGE_FIELDS; i++) {
        struct header field = read_header(decoder);
        if (field.kind != WHOLE)
            return false;
        message->fields[i] = field.number;
    }
    return (parts.number == NUMBERS || (message->body = read_value(decoder, 1))) &&
           decoder->at == decoder->end;
}

bool fc_decode(const void *data, size_t size, struct fc_message *message, farcall_value **trailing,
               farcall_error **error) {
    struct decoder decoder = {data, (const uint8_t *)data + size, .trailing = trailing};
    *message = (struct fc_message){0};
    if (read_message(&decoder, message))
        return true;
    farcall_value_free(message->body);
    message->body = NULL;
    if (decoder.no_memory)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory while reading a message");
    return fc_fail(error, FARCALL_PROTOCOL,
                   "a message is malformed, cut short, too large or too deep");
}

#include "launcher/arrays/npy_header.h"

#include "proto/error.h"
#include "proto/support/text.h"
#include "proto/tokens.h"

#include <inttypes.h>
#include <stdlib.h>

#define HOST_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
#define OTHER_ORDER (HOST_ORDER == '<' ? '>' : '<')
#define WORD_BYTES 32
#define PLAIN_NUMBERS "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8"

struct parser {
    const char *at;
    const char *refusal; /* of a header that is sound, but describes what cannot be read */
};

static bool take_text(struct parser *parser, const char *text) {
    parser->at += strspn(parser->at, " \t\r\n");
    return fc_skip_start(&parser->at, text);
}

static bool take_string(struct parser *parser, char word[WORD_BYTES]) {
    if (!take_text(parser, "'") && !take_text(parser, "\""))
        return false;
    const char *end = strchr(parser->at, parser->at[-1]);
    if (!end || end - parser->at >= WORD_BYTES)
        return false;
    snprintf(word, WORD_BYTES, "%.*s", (int)(end - parser->at), parser->at);
    parser->at = end + 1;
    return true;
}

static const char *explain_other_type(char kind) {
    switch (kind) {
    case 'O':
        return "it holds Python objects; save array.astype(float)";
    case 'c':
        return "it holds complex numbers; save array.real and array.imag, or array.view(float)";
    case 'f':
        return "it holds long doubles, whose layout depends on the machine; save "
               "array.astype(float)";
    case 'S':
    case 'U':
        return "it holds text; save array.astype(float)";
    case 'M':
    case 'm':
        return "it holds dates or durations; save array.astype('int64')";
    default:
        return "its elements are not plain numbers";
    }
}

static bool take_type(struct parser *parser, struct fc_npy_header *header) {
    char word[WORD_BYTES];
    if (take_text(parser, "[") || take_text(parser, "(")) {
        parser->refusal = "it holds records with fields; save one field, as in array['name']";
        return false;
    }
    if (!take_string(parser, word) || !*word)
        return false;
    const char *type = strchr("<>|=", *word) ? word + 1 : word;
    if (!fc_span_is_among(fc_span_of(type), PLAIN_NUMBERS)) {
        parser->refusal = explain_other_type(*type);
        return false;
    }
    header->type = (struct fc_element_type){(enum fc_element_kind)type[0], (size_t)type[1] - '0'};
    header->is_swapped = *word == OTHER_ORDER && header->type.size > 1;
    return true;
}

static bool take_order(struct parser *parser, struct fc_npy_header *header) {
    header->is_column_major = take_text(parser, "True");
    return header->is_column_major || take_text(parser, "False");
}

static bool take_shape(struct parser *parser, struct fc_npy_header *header) {
    if (!take_text(parser, "("))
        return false;
    for (header->rank = 0; !take_text(parser, ")"); header->rank++) {
        if (*parser->at < '0' || *parser->at > '9')
            return false;
        if (header->rank == FARCALL_MAX_RANK) {
            parser->refusal = "it has more dimensions than the limit of 32";
            return false;
        }
        header->shape[header->rank] = strtoull(parser->at, (char **)&parser->at, 10);
        take_text(parser, "L"); /* as Python 2 wrote it */
        if (!take_text(parser, ",") && *parser->at != ')')
            return false;
    }
    return true;
}

static const struct {
    const char *name;
    bool (*take)(struct parser *parser, struct fc_npy_header *header);
} keys[] = {{"descr", take_type}, {"fortran_order", take_order}, {"shape", take_shape}};

#define KEY_COUNT (sizeof keys / sizeof *keys)

static bool take_entry(struct parser *parser, struct fc_npy_header *header, bool *has_key) {
    char name[WORD_BYTES];
    if (!take_string(parser, name) || !take_text(parser, ":"))
        return false;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (strcmp(name, keys[i].name) == 0 && !has_key[i]) {
            has_key[i] = true;
            return keys[i].take(parser, header);
        }
    }
    return false;
}

static bool take_dictionary(struct parser *parser, struct fc_npy_header *header) {
    bool has_key[KEY_COUNT] = {0};
    if (!take_text(parser, "{"))
        return false;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (!take_entry(parser, header, has_key))
            return false;
        take_text(parser, ",");
    }
    return take_text(parser, "}");
}

bool fc_npy_header_parse(const char *dictionary, struct fc_npy_header *header, const char *path,
                         farcall_error **error) {
    struct parser parser = {dictionary, "its .npy header is damaged"};
    return take_dictionary(&parser, header) ||
           fc_fail(error, FARCALL_BAD_INPUT, "%s: %s", path, parser.refusal);
}

/* Version 1.0, which wants the elements at a multiple of 64 bytes. */
void fc_npy_header_add(struct fc_buffer *bytes, const char *type, size_t rank,
                       const uint64_t *shape) {
    const size_t start = bytes->size, prefix_size = 10;
    fc_buffer_add(bytes, FC_NPY_MAGIC "\1\0\0\0", prefix_size);
    fc_buffer_printf(bytes, "{'descr': '%c%s', 'fortran_order': False, 'shape': (", HOST_ORDER,
                     type);
    for (size_t axis = 0; axis < rank; axis++)
        fc_buffer_printf(bytes, "%" PRIu64 ",", shape[axis]);
    fc_buffer_add_text(bytes, "), }");
    int padding = 63 - (int)((bytes->size - start) % 64);
    fc_buffer_printf(bytes, "%*s\n", padding, "");
    if (bytes->failed)
        return;
    size_t length = bytes->size - start - prefix_size;
    bytes->data[start + prefix_size - 2] = (char)(length & 0xff);
    bytes->data[start + prefix_size - 1] = (char)(length >> 8);
}

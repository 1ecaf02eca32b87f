#include "proto/extent.h"

#include <stdlib.h>
#include <string.h>

#define MOST_DEPTH 32

/* Far above any extent, and low enough that no step can overflow. */
#define LARGEST_VALUE INT64_C(0x7FFFFFFF)

struct reading {
    struct fc_extent_reader *reader;
    struct fc_lexer *lexer;
    unsigned depth;
};

static bool read_expression(struct reading reading, int64_t *value);

static bool take_mark(struct reading reading, const char *mark) {
    if (!fc_lexer_next_is(*reading.lexer, mark))
        return false;
    fc_lexer_next(reading.lexer);
    return true;
}

/* Leaves the lexer at the start of the name's value. */
static bool find_definition(struct fc_lexer *lexer, struct fc_span name) {
    bool in_enum = false;
    struct fc_token before = {0}, token;
    for (; (token = fc_lexer_next(lexer)).kind != FC_TOKEN_END; before = token) {
        if (fc_span_is_among(token.span, "enum } ;"))
            in_enum = fc_span_is(token.span, "enum");
        if (!fc_span_equal(token.span, name))
            continue;
        if (before.kind == FC_TOKEN_DEFINE)
            return *lexer->at != '(';
        if (in_enum && fc_lexer_next_is(*lexer, "=")) {
            fc_lexer_next(lexer);
            return true;
        }
    }
    return false;
}

static bool read_name(struct reading reading, struct fc_span name, int64_t *value) {
    struct fc_lexer definition = fc_lexer_start(reading.reader->source);
    if (!reading.reader->names_left)
        return false;
    reading.reader->names_left--;
    if (!find_definition(&definition, name)) {
        reading.reader->unknown = name;
        return false;
    }
    reading.lexer = &definition;
    if (!read_expression(reading, value))
        return false;
    struct fc_token after = fc_lexer_next(&definition);
    return after.kind == FC_TOKEN_DEFINE_END || fc_span_is_among(after.span, ", }");
}

static bool read_number(struct fc_span number, int64_t *value) {
    char *end;
    if (!number.size || *number.text < '0' || *number.text > '9')
        return false;
    *value = strtoll(number.text, &end, 0);
    return end + strspn(end, "uUlL") == number.text + number.size && *value <= LARGEST_VALUE;
}

static bool read_factor(struct reading reading, int64_t *value) {
    struct fc_token token = fc_lexer_next(reading.lexer);
    if (token.kind == FC_TOKEN_NAME)
        return read_name(reading, token.span, value);
    if (fc_span_is(token.span, "("))
        return read_expression(reading, value) && take_mark(reading, ")");
    return read_number(token.span, value);
}

static bool read_product(struct reading reading, int64_t *value) {
    if (!read_factor(reading, value))
        return false;
    for (int64_t factor; llabs(*value) <= LARGEST_VALUE;) {
        bool multiplies = take_mark(reading, "*");
        if (!multiplies && !take_mark(reading, "/"))
            return true;
        if (!read_factor(reading, &factor) || (!multiplies && !factor))
            return false;
        *value = multiplies ? *value * factor : *value / factor;
    }
    return false;
}

static bool read_sum(struct reading reading, int64_t *value) {
    if (!read_product(reading, value))
        return false;
    for (int64_t term; llabs(*value) <= LARGEST_VALUE;) {
        bool adds = take_mark(reading, "+");
        if (!adds && !take_mark(reading, "-"))
            return true;
        if (!read_product(reading, &term))
            return false;
        *value += adds ? term : -term;
    }
    return false;
}

/* A shift is two tokens. */
static bool read_expression(struct reading reading, int64_t *value) {
    int64_t shift;
    if (++reading.depth > MOST_DEPTH || !read_sum(reading, value))
        return false;
    if (!take_mark(reading, "<"))
        return true;
    if (!take_mark(reading, "<") || !read_sum(reading, &shift) || shift < 0 || shift > 30)
        return false;
    *value *= INT64_C(1) << shift;
    return llabs(*value) <= LARGEST_VALUE;
}

bool fc_extent_read(struct fc_extent_reader *reader, struct fc_lexer *lexer, int64_t *value) {
    reader->unknown = (struct fc_span){"", 0};
    return read_expression((struct reading){reader, lexer, 0}, value);
}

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

/* A name's value is that of an expression, or 0, plus some steps along an enum. */
struct definition {
    struct fc_lexer expression;
    bool has_expression;
    int64_t steps;
};

static bool find_definition(const char *source, struct fc_span name, struct definition *found) {
    struct fc_lexer lexer = fc_lexer_start(source);
    bool in_enum = false;
    struct fc_token before = {.span = {source, 0}}, token;
    for (; (token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END; before = token) {
        bool is_wanted = fc_span_equal(token.span, name);
        if (is_wanted && before.kind == FC_TOKEN_DEFINE) {
            *found = (struct definition){lexer, .has_expression = true};
            return *lexer.at != '(';
        }
        if (fc_span_is_among(token.span, "enum } ;")) {
            in_enum = fc_span_is(token.span, "enum");
            *found = (struct definition){.steps = -1};
        }
        if (!in_enum || token.kind != FC_TOKEN_NAME || !fc_span_is_among(before.span, "{ ,"))
            continue;
        found->steps++;
        if (fc_lexer_next_is(lexer, "=")) {
            token = fc_lexer_next(&lexer);
            *found = (struct definition){lexer, .has_expression = true};
        }
        if (is_wanted)
            return true;
    }
    return false;
}

static bool read_name(struct reading reading, struct fc_span name, int64_t *value) {
    struct definition definition = {0};
    if (!reading.reader->names_left)
        return false;
    reading.reader->names_left--;
    if (!find_definition(reading.reader->source, name, &definition)) {
        reading.reader->unknown = name;
        return false;
    }
    *value = definition.steps;
    if (!definition.has_expression)
        return true;
    reading.lexer = &definition.expression;
    if (!read_expression(reading, value))
        return false;
    *value += definition.steps;
    struct fc_token after = fc_lexer_next(reading.lexer);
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
        return read_expression(reading, value) && fc_lexer_take(reading.lexer, ")");
    return read_number(token.span, value);
}

static bool read_product(struct reading reading, int64_t *value) {
    if (!read_factor(reading, value))
        return false;
    for (int64_t factor; llabs(*value) <= LARGEST_VALUE;) {
        bool multiplies = fc_lexer_take(reading.lexer, "*");
        if (!multiplies && !fc_lexer_take(reading.lexer, "/"))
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
        bool adds = fc_lexer_take(reading.lexer, "+");
        if (!adds && !fc_lexer_take(reading.lexer, "-"))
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
    if (!fc_lexer_take(reading.lexer, "<"))
        return true;
    if (!fc_lexer_take(reading.lexer, "<") || !read_sum(reading, &shift) || shift < 0 || shift > 30)
        return false;
    *value *= INT64_C(1) << shift;
    return llabs(*value) <= LARGEST_VALUE;
}

bool fc_extent_read(struct fc_extent_reader *reader, struct fc_lexer *lexer, int64_t *value) {
    reader->unknown = (struct fc_span){"", 0};
    return read_expression((struct reading){reader, lexer, 0}, value);
}

/* Marks the loops that a GPU's compiler should unroll. unit.h says why. */
#include "worker/kernel/unit.h"

#include "proto/support/buffer.h"
#include "proto/tokens.h"

#include <string.h>

/* A longer loop gains little, and its copies would crowd the instruction cache. This also bounds
 * how far any loop is read. */
#define MOST_LOOP_TOKENS 400

#define MOST_HELPERS 64

/* A function that draws normals and has no loop. */
struct helper {
    struct fc_span name;
    unsigned factor;
};

struct helpers {
    struct helper items[MOST_HELPERS];
    size_t count;
};

/* What a piece of code holds. */
struct contents {
    unsigned tokens;
    unsigned factor; /* to unroll by; 0 if it draws no normals */
    bool has_loop, has_subscript;
};

static unsigned find_factor(const struct helpers *helpers, struct fc_span name) {
    if (fc_span_is(name, "farcall_normal"))
        return 2;
    if (fc_span_is(name, "farcall_normalf"))
        return 4;
    for (size_t k = 0; k < helpers->count; k++)
        if (fc_span_equal(helpers->items[k].name, name))
            return helpers->items[k].factor;
    return 0;
}

/* Reads a group in brackets if one comes next, and else a statement. False if it does not end. */
static bool read_part(struct fc_lexer *lexer, const struct helpers *helpers,
                      struct contents *contents) {
    bool is_group = fc_lexer_next_is(*lexer, "(") || fc_lexer_next_is(*lexer, "{");
    for (int depth = 0; contents->tokens++ < MOST_LOOP_TOKENS;) {
        struct fc_token token = fc_lexer_next(lexer);
        if (token.kind != FC_TOKEN_NAME && token.kind != FC_TOKEN_OTHER)
            return false;
        unsigned factor = find_factor(helpers, token.span);
        if (factor > contents->factor)
            contents->factor = factor;
        contents->has_loop |= fc_span_is_among(token.span, "for while do");
        contents->has_subscript |= fc_span_is(token.span, "[");
        depth += fc_span_is_among(token.span, "( {") - fc_span_is_among(token.span, ") }");
        bool may_end = is_group || fc_span_is_among(token.span, "; }");
        if (depth <= 0 && may_end)
            return true;
    }
    return false;
}

/* The lexer stands after a name outside all brackets. */
static void learn_if_helper(struct fc_lexer lexer, struct fc_span name, struct helpers *helpers) {
    struct contents body = {0};
    bool is_function = fc_lexer_next_is(lexer, "(") && read_part(&lexer, helpers, &body) &&
                       fc_lexer_next_is(lexer, "{") && read_part(&lexer, helpers, &body);
    if (is_function && body.factor && !body.has_loop && helpers->count < MOST_HELPERS)
        helpers->items[helpers->count++] = (struct helper){name, body.factor};
}

/* The lexer stands after `for` or `while`. A loop with a subscript is left to the compiler, which
 * may unroll all of it to keep an array in registers. */
static unsigned find_loop_factor(struct fc_lexer lexer, const struct helpers *helpers) {
    struct contents loop = {0};
    if (!fc_lexer_next_is(lexer, "(") || !read_part(&lexer, helpers, &loop))
        return 0;
    bool may_end_a_do = fc_lexer_next_is(lexer, ";");
    if (may_end_a_do || !read_part(&lexer, helpers, &loop) || loop.has_loop || loop.has_subscript)
        return 0;
    return loop.factor;
}

char *fc_unroll_normal_loops(const char *source) {
    /* Whoever says how to unroll is left to it. */
    if (strstr(source, "pragma unroll") || strstr(source, "GCC unroll") ||
        strstr(source, "_Pragma"))
        return strdup(source);
    struct fc_buffer text = {0};
    struct helpers helpers = {0};
    struct fc_lexer lexer = fc_lexer_start(source);
    const char *copied = source;
    int depth = 0, parentheses = 0;
    for (struct fc_token token; (token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END;) {
        depth += fc_span_is_among(token.span, "( {") - fc_span_is_among(token.span, ") }");
        /* A loop in parentheses is a macro's argument, which may be made into a string. */
        parentheses += fc_span_is(token.span, "(") - fc_span_is(token.span, ")");
        if (token.kind != FC_TOKEN_NAME || lexer.in_define || parentheses > 0)
            continue;
        if (depth == 0)
            learn_if_helper(lexer, token.span, &helpers);
        unsigned factor =
            fc_span_is_among(token.span, "for while") ? find_loop_factor(lexer, &helpers) : 0;
        if (!factor)
            continue;
        fc_buffer_add(&text, copied, (size_t)(token.span.text - copied));
        fc_buffer_printf(&text, "_Pragma(\"unroll %u\") ", factor);
        copied = token.span.text;
    }
    fc_buffer_add_text(&text, copied);
    return fc_buffer_take(&text);
}

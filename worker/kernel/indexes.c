#include "worker/kernel/indexes.h"

#include "kernels/user/limits.h"
#include "proto/support/text.h"
#include "proto/tokens.h"
#include "worker/kernel/unit.h"

/* FARCALL_DATA names a struct after the data. */
#define DATA_TAG "fc_data_named_"

/* The lint refuses deeper brackets. */
#define MAX_NESTING 256

struct rewriting {
    struct fc_lexer lexer;
    const char *copied_to;
    struct fc_buffer *checked;

    struct fc_span data[FC_MAX_DATA];
    unsigned data_count;

    bool is_checked[MAX_NESTING]; /* of each square bracket that is open */
    unsigned depth;
};

static void note_if_data(struct rewriting *rewriting, struct fc_span tag) {
    int prefix = (int)strlen(DATA_TAG);
    if (fc_starts_with(tag.text, DATA_TAG) && fc_lexer_next_is(rewriting->lexer, "{") &&
        rewriting->data_count < FC_MAX_DATA)
        rewriting->data[rewriting->data_count++] =
            (struct fc_span){tag.text + prefix, tag.size - prefix};
}

static bool is_data(const struct rewriting *rewriting, struct fc_span name) {
    for (unsigned k = 0; k < rewriting->data_count; k++)
        if (fc_span_equal(rewriting->data[k], name))
            return true;
    return false;
}

/* Moves past ".at[" if that comes next. */
static bool pass_subscript(struct fc_lexer *lexer) {
    struct fc_lexer ahead = *lexer;
    if (!fc_span_is(fc_lexer_next(&ahead).span, ".") ||
        !fc_span_is(fc_lexer_next(&ahead).span, "at") ||
        !fc_span_is(fc_lexer_next(&ahead).span, "["))
        return false;
    *lexer = ahead;
    return true;
}

static void copy_up_to(struct rewriting *rewriting, const char *end) {
    fc_buffer_add(rewriting->checked, rewriting->copied_to, (size_t)(end - rewriting->copied_to));
    rewriting->copied_to = end;
}

static void open_check(struct rewriting *rewriting, struct fc_span name, bool is_address) {
    copy_up_to(rewriting, rewriting->lexer.at);
    fc_buffer_printf(rewriting->checked,
                     "fc_check_data_index(__FILE__, __LINE__, \"%.*s\", %.*s.count, %d, (",
                     FC_SPAN_PARTS(name), FC_SPAN_PARTS(name), is_address);
    rewriting->is_checked[rewriting->depth++] = true;
}

static void rewrite_token(struct rewriting *rewriting, struct fc_span before,
                          struct fc_span token) {
    if (fc_span_is(before, "struct")) {
        note_if_data(rewriting, token);
    } else if (fc_span_is(token, "[")) {
        rewriting->is_checked[rewriting->depth++] = false;
    } else if (fc_span_is(token, "]") && rewriting->depth) {
        copy_up_to(rewriting, token.text);
        if (rewriting->is_checked[--rewriting->depth])
            fc_buffer_add_text(rewriting->checked, "))");
    } else if (!fc_span_is_among(before, ". ->") && is_data(rewriting, token) &&
               pass_subscript(&rewriting->lexer)) {
        open_check(rewriting, token, fc_span_is(before, "&"));
    }
}

void fc_add_index_checks(const char *text, struct fc_buffer *checked) {
    const char *users = strstr(text, FC_UNIT_SOURCE_MARK);
    struct rewriting rewriting = {
        .lexer = fc_lexer_start(users ? users : ""), .copied_to = text, .checked = checked};
    struct fc_token before = fc_lexer_next(&rewriting.lexer), token;
    while ((token = fc_lexer_next(&rewriting.lexer)).kind != FC_TOKEN_END &&
           rewriting.depth < MAX_NESTING) {
        rewrite_token(&rewriting, before.span, token.span);
        before = token;
    }
    fc_buffer_add_text(checked, rewriting.copied_to);
}

/* C source as tokens: enough of a lexer to find a kernel's names and draws with no compiler. The
 * text has no comments and no carriage returns. It may have a preprocessor's line markers. */
#ifndef FC_PROTO_TOKENS_H
#define FC_PROTO_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

enum fc_token_kind {
    FC_TOKEN_END,
    FC_TOKEN_NAME,
    FC_TOKEN_OTHER,
    FC_TOKEN_DEFINE,    /* a macro's name and text follow, and then FC_TOKEN_DEFINE_END */
    FC_TOKEN_DEFINE_END /* other directives, and blocks under #if 0, give no tokens */
};

struct fc_span {
    const char *text;
    int size;
};

struct fc_token {
    enum fc_token_kind kind;
    struct fc_span span;
    struct fc_span file; /* as a line marker spells it */
    unsigned line;
};

/* Copy one to look ahead. */
struct fc_lexer {
    const char *at;
    struct fc_span file;
    unsigned line;
    bool in_define;
};

struct fc_lexer fc_lexer_start(const char *text);
struct fc_token fc_lexer_next(struct fc_lexer *lexer);
bool fc_lexer_next_is(struct fc_lexer lexer, const char *text);

/* Moves past the next token if it is this text. */
bool fc_lexer_take(struct fc_lexer *lexer, const char *text);

struct fc_span fc_span_of(const char *text);
bool fc_span_is(struct fc_span span, const char *text);
bool fc_span_equal(struct fc_span a, struct fc_span b);

/* Whether it is one of a list of words that have spaces between them. */
bool fc_span_is_among(struct fc_span span, const char *words);

/* The end of the string or character literal that starts at `at`, or of its line if it is open. */
const char *fc_skip_literal(const char *at);

/* For printf: "%.*s". */
#define FC_SPAN_PARTS(span) (span).size, (span).text

#endif

#include "proto/tokens.h"

#include <stdlib.h>
#include <string.h>

struct fc_lexer fc_lexer_start(const char *text) {
    return (struct fc_lexer){.at = text, .file = {"kernel", 6}, .line = 1};
}

struct fc_span fc_span_of(const char *text) {
    return (struct fc_span){text, (int)strlen(text)};
}

bool fc_span_equal(struct fc_span a, struct fc_span b) {
    return a.size == b.size && memcmp(a.text, b.text, (size_t)a.size) == 0;
}

bool fc_span_is(struct fc_span span, const char *text) {
    return fc_span_equal(span, fc_span_of(text));
}

bool fc_span_is_among(struct fc_span span, const char *words) {
    while (*words) {
        struct fc_span word = {words, (int)strcspn(words, " ")};
        if (fc_span_equal(span, word))
            return true;
        words += word.size + (words[word.size] == ' ');
    }
    return false;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z') || (c & 128);
}

static struct fc_span name_at(const char *at) {
    struct fc_span name = {at + strspn(at, " \t"), 0};
    while (is_name_character(name.text[name.size]))
        name.size++;
    return name;
}

const char *fc_skip_literal(const char *at) {
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static void skip_line(struct fc_lexer *lexer) {
    for (; *lexer->at && *lexer->at != '\n'; lexer->at++)
        if (lexer->at[0] == '\\' && lexer->at[1] == '\n') {
            lexer->at++;
            lexer->line++;
        }
}

/* Stops at the end of the line that closes the block or starts its other branch. */
static void skip_dead_block(struct fc_lexer *lexer) {
    for (int depth = 1; depth > 0 && *lexer->at; skip_line(lexer)) {
        lexer->line++;
        lexer->at += 1 + strspn(lexer->at + 1, " \t");
        struct fc_span word = *lexer->at == '#' ? name_at(lexer->at + 1) : (struct fc_span){"", 0};
        depth += fc_span_is_among(word, "if ifdef ifndef") - fc_span_is(word, "endif");
        if (depth == 1 && fc_span_is_among(word, "else elif"))
            depth = 0;
    }
}

static void follow_marker(struct fc_lexer *lexer, const char *number) {
    char *rest;
    lexer->line = (unsigned)strtoul(number, &rest, 10) - 1;
    rest += strspn(rest, " \t");
    int size = *rest == '"' ? (int)(fc_skip_literal(rest) - rest) - 2 : 0;
    if (size > 0)
        lexer->file = (struct fc_span){rest + 1, size};
}

/* Returns whether it starts a macro's definition. */
static bool read_directive(struct fc_lexer *lexer) {
    struct fc_span word = name_at(lexer->at + 1);
    lexer->at = word.text + word.size;
    if (fc_span_is(word, "define"))
        return lexer->in_define = true;
    struct fc_span next = name_at(lexer->at);
    if (is_digit(*word.text) || (fc_span_is(word, "line") && is_digit(*next.text)))
        follow_marker(lexer, is_digit(*word.text) ? word.text : next.text);
    skip_line(lexer);
    const char *rest = next.text + next.size;
    if (fc_span_is(word, "if") && fc_span_is(next, "0") && rest + strspn(rest, " \t") == lexer->at)
        skip_dead_block(lexer);
    return false;
}

static void skip_space(struct fc_lexer *lexer) {
    for (;;) {
        lexer->at += strspn(lexer->at, " \t\f\v");
        bool continued = lexer->at[0] == '\\' && lexer->at[1] == '\n';
        if (!continued && (*lexer->at != '\n' || lexer->in_define))
            return;
        lexer->at += 1 + continued;
        lexer->line++;
    }
}

static int number_size(const char *at) {
    int size = 1;
    while (is_name_character(at[size]) || at[size] == '.' ||
           ((at[size] == '+' || at[size] == '-') && strchr("eEpP", at[size - 1])))
        size++;
    return size;
}

static int token_size(const char *at) {
    static const char *const pairs[] = {"&&", "||", "==", "!=", "<=", ">=", "->"};
    if (*at == '"' || *at == '\'')
        return (int)(fc_skip_literal(at) - at);
    for (size_t k = 0; k < sizeof pairs / sizeof *pairs; k++)
        if (strncmp(at, pairs[k], 2) == 0)
            return 2;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return number_size(at);
    return is_name_character(*at) ? name_at(at).size : 1;
}

struct fc_token fc_lexer_next(struct fc_lexer *lexer) {
    for (skip_space(lexer); *lexer->at == '#' && !lexer->in_define; skip_space(lexer))
        if (read_directive(lexer))
            return (struct fc_token){FC_TOKEN_DEFINE, {"", 0}, lexer->file, lexer->line};
    struct fc_token token = {FC_TOKEN_END, {lexer->at, 0}, lexer->file, lexer->line};
    char first = *lexer->at;
    if (lexer->in_define && (first == '\n' || !first)) {
        lexer->in_define = false;
        token.kind = FC_TOKEN_DEFINE_END;
    } else if (first) {
        token.kind = is_name_character(first) && !is_digit(first) ? FC_TOKEN_NAME : FC_TOKEN_OTHER;
        token.span.size = token_size(lexer->at);
        lexer->at += token.span.size;
    }
    return token;
}

bool fc_lexer_next_is(struct fc_lexer lexer, const char *text) {
    return fc_span_is(fc_lexer_next(&lexer).span, text);
}

bool fc_lexer_take(struct fc_lexer *lexer, const char *text) {
    if (!fc_lexer_next_is(*lexer, text))
        return false;
    fc_lexer_next(lexer);
    return true;
}

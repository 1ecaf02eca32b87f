#include "worker/kernel/lint.h"

#include "proto/tokens.h"
#include "worker/kernel/own_names.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 256
#define DRAWS                                                                                      \
    "farcall_u32 farcall_uniform farcall_uniformf farcall_normal farcall_normalf "                 \
    "farcall_below farcall_choice farcall_exponential farcall_gamma farcall_beta "                 \
    "farcall_student_t farcall_poisson farcall_binomial"

/* A function or macro whose text draws. */
struct draw_source {
    struct fc_span name;
    bool is_called; /* false for a macro without arguments */
};

struct lint {
    struct fc_lexer lexer;
    struct draw_source *sources;
    size_t source_count;
    const char *own_names; /* which are not Farcall's draws */
    bool learned;          /* of a new one, in this pass */
    bool failed;
    farcall_error **error;
};

/* What lies between a pair of brackets, and which of its parts so far have drawn. */
struct group {
    bool is_arguments;
    bool any;
    bool operand;   /* since the last sequence point */
    bool unordered; /* an earlier argument, or the left of an assignment */
};

static const struct draw_source *find_draw_source(const struct lint *lint, struct fc_span name) {
    static const struct draw_source built_in = {.is_called = true};
    for (size_t k = 0; k < lint->source_count; k++)
        if (fc_span_equal(lint->sources[k].name, name))
            return &lint->sources[k];
    bool is_built_in = fc_span_is_among(name, DRAWS) && !fc_span_is_among(name, lint->own_names);
    return is_built_in ? &built_in : NULL;
}

static void add_draw_source(struct lint *lint, struct fc_span name, bool is_called) {
    if (!name.size || find_draw_source(lint, name))
        return;
    struct draw_source *grown = reallocarray(lint->sources, lint->source_count + 1, sizeof *grown);
    if (!grown) {
        lint->failed = !fc_fail_no_memory(lint->error);
        return;
    }
    lint->sources = grown;
    lint->sources[lint->source_count++] = (struct draw_source){name, is_called};
    lint->learned = true;
}

static bool refuse_token(struct fc_token token, const char *problem, farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT, "%.*s:%u: %s", FC_SPAN_PARTS(token.file), token.line,
                   problem);
}

static void fail_lint(struct lint *lint, struct fc_token token, const char *problem) {
    lint->failed = true;
    refuse_token(token, problem, lint->error);
}

static void note_draw(struct lint *lint, struct group *group, struct fc_token token) {
    if (group->operand || group->unordered)
        fail_lint(lint, token,
                  "two draws in one expression. C leaves their order open, and compilers for CPUs "
                  "and GPUs choose differently. Put each draw in a variable of its own first");
    group->any = group->operand = true;
}

/* Braces order their items in C++, and C compilers do the same. */
static void note_punctuation(struct group *group, struct fc_span mark) {
    bool comma = fc_span_is(mark, ",");
    if (comma && group->is_arguments)
        group->unordered = group->any;
    else if (comma || fc_span_is(mark, ";"))
        group->unordered = false;
    else if (fc_span_is(mark, "="))
        group->unordered |= group->operand;
    if (fc_span_is_among(mark, ", ; = && || ? :"))
        group->operand = false;
}

static bool read_group(struct lint *lint, bool is_arguments, int depth);

static void read_macro(struct lint *lint, int depth) {
    struct fc_span name = fc_lexer_next(&lint->lexer).span;
    bool is_called = name.text[name.size] == '(';
    if (name.size && read_group(lint, false, depth + 1))
        add_draw_source(lint, name, is_called);
}

/* A name and, if it is called or is a keyword such as `if`, what follows it in parentheses. */
static void read_name(struct lint *lint, struct group *group, struct fc_token name, int depth) {
    if (fc_span_is(name.span, "long") && fc_lexer_next_is(lint->lexer, "double"))
        fail_lint(lint, name, "a GPU has no long double. Use double");
    const struct draw_source *source = find_draw_source(lint, name.span);
    bool is_called =
        !fc_span_is_among(name.span, "return else do") && fc_lexer_next_is(lint->lexer, "(");
    bool draws = source && (is_called || !source->is_called);
    bool is_control = fc_span_is_among(name.span, "if while for switch");
    if (is_called) {
        fc_lexer_next(&lint->lexer);
        draws |= read_group(lint, !is_control, depth + 1);
    }
    if (is_called && depth == 0 && fc_lexer_next_is(lint->lexer, "{")) {
        fc_lexer_next(&lint->lexer);
        if (read_group(lint, false, depth + 1))
            add_draw_source(lint, name.span, true);
    } else if (is_control) {
        group->any |= draws;
    } else if (draws && depth > 0) {
        note_draw(lint, group, name);
    }
}

/* Reads up to the closing bracket, and returns whether anything in between draws. */
static bool read_group(struct lint *lint, bool is_arguments, int depth) {
    struct group group = {.is_arguments = is_arguments};
    while (!lint->failed) {
        struct fc_token token = fc_lexer_next(&lint->lexer);
        bool closes = token.kind == FC_TOKEN_DEFINE_END || fc_span_is_among(token.span, ") ] }");
        if (token.kind == FC_TOKEN_END || (closes && depth > 0))
            break;
        if (depth > MAX_NESTING)
            fail_lint(lint, token, "brackets are nested over 256 deep");
        else if (token.kind == FC_TOKEN_DEFINE)
            read_macro(lint, depth);
        else if (token.kind == FC_TOKEN_NAME)
            read_name(lint, &group, token, depth);
        else if (fc_span_is(token.span, "{"))
            group.any |= read_group(lint, false, depth + 1);
        else if (!fc_span_is_among(token.span, "( ["))
            note_punctuation(&group, token.span);
        else if (read_group(lint, false, depth + 1))
            note_draw(lint, &group, token);
    }
    return group.any;
}

/* A function may be called before its body is seen, so passes go on until one learns nothing. */
bool fc_lint(const char *source, farcall_error **error) {
    struct fc_buffer own_names = {0};
    fc_own_names_list(&own_names, source);
    struct lint lint = {.own_names = fc_buffer_text(&own_names), .error = error};
    do {
        lint.lexer = fc_lexer_start(source);
        lint.learned = false;
        read_group(&lint, false, 0);
    } while (lint.learned && !lint.failed);
    free(lint.sources);
    fc_buffer_release(&own_names);
    return !lint.failed;
}

/* `ahead` is just past `token`, which starts an item of a list. */
static bool is_designator(struct fc_token token, struct fc_lexer ahead) {
    struct fc_token next = fc_lexer_next(&ahead);
    if (fc_span_is(token.span, "["))
        return !fc_span_is(next.span, "[");
    return fc_span_is(token.span, ".") && next.kind == FC_TOKEN_NAME &&
           fc_span_is(fc_lexer_next(&ahead).span, "=");
}

/* Other parentheses before a brace belong to a function, a macro or a keyword such as `if`. */
static bool may_precede_a_cast(struct fc_token token) {
    return token.kind == FC_TOKEN_NAME ? fc_span_is(token.span, "return")
                                       : !fc_span_is(token.span, ")");
}

bool fc_syntax_suits_gpu(const char *source, farcall_error **error) {
    struct fc_lexer lexer = fc_lexer_start(source);
    struct fc_token before = {.span = {source, 0}}, token;
    uint64_t casts = 0; /* a bit for each open parenthesis, the innermost lowest */
    for (bool after_cast = false; (token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END;) {
        if (after_cast && fc_span_is(token.span, "{"))
            return refuse_token(
                token,
                "a GPU's compiler has no compound literals. For (vec){x, y}, declare a "
                "variable: vec v = {x, y};",
                error);
        if (fc_span_is_among(before.span, "{ ,") && is_designator(token, lexer))
            return refuse_token(
                token,
                "a GPU's compiler has no designated initialisers. Give the values in "
                "order, or assign them afterwards",
                error);
        after_cast = fc_span_is(token.span, ")") && (casts & 1);
        if (fc_span_is(token.span, "("))
            casts = casts << 1 | may_precede_a_cast(before);
        else if (fc_span_is(token.span, ")"))
            casts >>= 1;
        before = token;
    }
    return true;
}

/* Each branch of an #if may open the same block, and then counting says nothing. */
static bool has_branches(const char *source) {
    for (const char *mark = source; (mark = strchr(mark, '#'));) {
        mark += 1 + strspn(mark + 1, " \t");
        if (strncmp(mark, "el", 2) == 0)
            return true;
    }
    return false;
}

void fc_syntax_blame_open_brace(const char *source, farcall_error **error) {
    if (!error || farcall_error_status(*error) != FARCALL_BAD_INPUT)
        return;
    struct fc_lexer lexer = fc_lexer_start(source);
    struct fc_token outermost = {0}, token;
    unsigned depth = 0;
    while ((token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END) {
        if (fc_span_is(token.span, "{") && !lexer.in_define && depth++ == 0)
            outermost = token;
        if (fc_span_is(token.span, "}") && !lexer.in_define && depth > 0)
            depth--;
    }
    if (!depth)
        return;
    farcall_error *compilers = *error;
    bool is_unsure = has_branches(source);
    *error = NULL;
    fc_error_set(error, FARCALL_BAD_INPUT,
                 "%.*s:%u: the '{' here is never closed, so a '}' is missing after it%s%s",
                 FC_SPAN_PARTS(outermost.file), outermost.line,
                 is_unsure ? ", unless an #if hides it; " : "",
                 is_unsure ? farcall_error_message(compilers) : "");
    farcall_error_free(compilers);
}

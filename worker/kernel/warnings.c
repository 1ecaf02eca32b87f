#include "worker/kernel/warnings.h"

#include "proto/tokens.h"
#include "worker/kernel/build.h"
#include "worker/kernel/unit.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_WARNINGS 10

/* In place of a call, this makes the compiler say "<real 3>" if the argument of call 3 is real. */
static const char probe[] =
    "#define FC_PROBE(call, ...) ((int)sizeof(struct { int member; _Static_assert("
    "__builtin_classify_type(__VA_ARGS__) != __builtin_classify_type(0.0), "
    "\"<real \" #call \">\"); }))\n";

static bool mentions_abs(const char *source) {
    struct fc_lexer lexer = fc_lexer_start(source);
    struct fc_token token = fc_lexer_next(&lexer);
    while (token.kind != FC_TOKEN_END && !fc_span_is_among(token.span, "abs labs llabs"))
        token = fc_lexer_next(&lexer);
    return token.kind != FC_TOKEN_END;
}

/* Moves past the next call's name and its parenthesis. */
static bool find_call(struct fc_lexer *lexer, struct fc_token *name) {
    do
        *name = fc_lexer_next(lexer);
    while (name->kind != FC_TOKEN_END &&
           !(fc_span_is_among(name->span, "fc_abs fc_labs fc_llabs") &&
             fc_lexer_next_is(*lexer, "(")));
    return fc_lexer_next(lexer).kind != FC_TOKEN_END;
}

/* `users` is the user's part of the preprocessed text. */
static void put_in_probes(const char *text, const char *users, struct fc_buffer *probed) {
    struct fc_lexer lexer = fc_lexer_start(users);
    struct fc_token name;
    fc_buffer_add_text(probed, probe);
    for (unsigned call = 0; find_call(&lexer, &name); call++) {
        fc_buffer_add(probed, text, (size_t)(name.span.text - text));
        fc_buffer_printf(probed, "FC_PROBE(%u,", call);
        text = lexer.at;
    }
    fc_buffer_add_text(probed, text);
}

static bool is_same_line(struct fc_token a, struct fc_token b) {
    return a.line == b.line && fc_span_equal(a.file, b.file);
}

/* An expression has had its warning from the command, which needs no compiler for it. */
static void add_warnings(const char *users, const char *log, struct fc_buffer *lines) {
    struct fc_lexer lexer = fc_lexer_start(users);
    struct fc_token name, last = {0};
    for (unsigned call = 0, count = 0; count < MOST_WARNINGS && find_call(&lexer, &name); call++) {
        char mark[32];
        snprintf(mark, sizeof mark, "<real %u>", call);
        if (!strstr(log, mark) || is_same_line(name, last) || fc_span_is(name.file, "--expr"))
            continue;
        int prefix = (int)strlen("fc_");
        fc_buffer_printf(lines,
                         "%.*s:%u: %.*s takes an integer, so it drops this number's fraction; "
                         "fabs keeps it\n",
                         FC_SPAN_PARTS(name.file), name.line, name.span.size - prefix,
                         name.span.text + prefix);
        last = name;
        count++;
    }
}

static void probe_unit(const struct fc_cc *cc, const char *unit, struct fc_buffer *lines) {
    struct fc_buffer text = {0}, probed = {0}, log = {0};
    fc_cc_preprocess(cc, "portable", unit, &text, NULL);
    const char *users = strstr(fc_buffer_text(&text), FC_UNIT_SOURCE_MARK);
    if (users) {
        put_in_probes(text.data, users, &probed);
        fc_cc_find_errors(cc, fc_buffer_text(&probed), &log);
        add_warnings(users, fc_buffer_text(&log), lines);
    }
    fc_buffer_release(&log);
    fc_buffer_release(&probed);
    fc_buffer_release(&text);
}

void fc_find_warnings(const char *source, struct fc_buffer *lines) {
    struct fc_signature signature;
    struct fc_cc cc;
    if (!mentions_abs(source) || !fc_signature_read(source, &signature, NULL) ||
        !fc_cc_find(&cc, NULL))
        return;
    char *unit = fc_unit_for_cpu(source, &signature);
    if (unit)
        probe_unit(&cc, unit, lines);
    free(unit);
}

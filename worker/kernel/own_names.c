#include "worker/kernel/own_names.h"

#include "proto/tokens.h"

#define LATER_NAMES                                                                                \
    "farcall_below farcall_choice farcall_exponential farcall_gamma farcall_beta "                 \
    "farcall_student_t farcall_poisson farcall_binomial farcall_normcdf farcall_normcdfinv "       \
    "farcall_erfinv farcall_add"

struct own_name {
    struct fc_span span; /* empty after the last */
    bool is_macro;
};

/* Outside all brackets and macros, a name that follows another is being declared. */
static struct own_name find_next(struct fc_lexer *lexer) {
    struct fc_token token, before = {0};
    for (int depth = 0; (token = fc_lexer_next(lexer)).kind != FC_TOKEN_END; before = token) {
        bool is_macro = before.kind == FC_TOKEN_DEFINE;
        if (lexer->in_define && !is_macro)
            continue;
        bool is_declared = is_macro || (depth == 0 && before.kind == FC_TOKEN_NAME);
        if (is_declared && fc_span_is_among(token.span, LATER_NAMES))
            return (struct own_name){token.span, is_macro};
        if (fc_span_is_among(token.span, "( [ {"))
            depth++;
        else if (fc_span_is_among(token.span, ") ] }") && depth > 0)
            depth--;
    }
    return (struct own_name){0};
}

void fc_own_names_set_apart(struct fc_buffer *unit, const char *source) {
    struct fc_lexer lexer = fc_lexer_start(source);
    for (struct own_name name; (name = find_next(&lexer)).span.size;) {
        fc_buffer_printf(unit, "#undef %.*s\n", FC_SPAN_PARTS(name.span));
        if (!name.is_macro)
            fc_buffer_printf(unit, "#define %.*s own_%.*s\n", FC_SPAN_PARTS(name.span),
                             FC_SPAN_PARTS(name.span));
    }
}

void fc_own_names_list(struct fc_buffer *names, const char *source) {
    struct fc_lexer lexer = fc_lexer_start(source);
    for (struct own_name name; (name = find_next(&lexer)).span.size;)
        fc_buffer_printf(names, "%s%.*s", names->size ? " " : "", FC_SPAN_PARTS(name.span));
}

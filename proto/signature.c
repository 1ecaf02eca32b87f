#include "proto/signature.h"

#include "proto/tokens.h"

#include <stdio.h>
#include <string.h>

struct list {
    const char *macro;
    unsigned limit;
    struct fc_names *names;
    bool seen;
};

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

const char *fc_source_after_settings(const char *source) {
    while (strncmp(source, FC_SETTING_MARK, strlen(FC_SETTING_MARK)) == 0)
        source = next_line(source);
    return source;
}

bool fc_source_has_setting(const char *source, const char *name) {
    const char *end = fc_source_after_settings(source);
    for (const char *line = source; line < end; line = next_line(line)) {
        const char *found = line + strlen(FC_SETTING_MARK);
        if (fc_span_is((struct fc_span){found, (int)strcspn(found, " \n")}, name))
            return true;
    }
    return false;
}

int fc_names_find(const struct fc_names *names, const char *name) {
    for (unsigned k = 0; k < names->count; k++)
        if (strcmp(names->items[k], name) == 0)
            return (int)k;
    return -1;
}

static bool refuse_list(struct fc_token token, const struct list *list, const char *problem,
                        farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT, "%.*s:%u: %s %s", FC_SPAN_PARTS(token.file),
                   token.line, list->macro, problem);
}

static bool add_name(struct list *list, struct fc_token token, farcall_error **error) {
    char name[FC_NAME_BYTES], problem[128];
    if (snprintf(name, sizeof name, "%.*s", FC_SPAN_PARTS(token.span)) >= (int)sizeof name)
        snprintf(problem, sizeof problem, "has a name of over %d characters", FC_NAME_BYTES - 1);
    else if (fc_names_find(list->names, name) >= 0)
        snprintf(problem, sizeof problem, "names '%s' twice", name);
    else if (list->names->count == list->limit)
        snprintf(problem, sizeof problem, "takes at most %u names", list->limit);
    else
        return memcpy(list->names->items[list->names->count++], name, sizeof name);
    return refuse_list(token, list, problem, error);
}

static bool read_list(struct fc_lexer *lexer, struct list *list, farcall_error **error) {
    static const char form[] = "takes plain names between commas, such as (a, b); all are doubles";
    struct fc_token token = fc_lexer_next(lexer);
    list->names->count = 0;
    if (!fc_span_is(token.span, "("))
        return refuse_list(token, list, form, error);
    do {
        token = fc_lexer_next(lexer);
        if (!list->names->count && fc_span_is(token.span, ")"))
            return true;
        if (token.kind != FC_TOKEN_NAME)
            return refuse_list(token, list, form, error);
        if (!add_name(list, token, error))
            return false;
        token = fc_lexer_next(lexer);
    } while (fc_span_is(token.span, ","));
    return fc_span_is(token.span, ")") || refuse_list(token, list, form, error);
}

/* A header with a guard may be in the source twice, so the same list may be too. */
static bool read_once(struct fc_lexer *lexer, struct list *list, struct fc_token token,
                      farcall_error **error) {
    struct fc_names before = *list->names;
    if (!read_list(lexer, list, error))
        return false;
    bool same = before.count == list->names->count;
    for (unsigned k = 0; same && k < before.count; k++)
        same = strcmp(before.items[k], list->names->items[k]) == 0;
    if (list->seen && !same)
        return refuse_list(token, list, "appears twice; list all the names in one", error);
    return list->seen = true;
}

bool fc_signature_read(const char *source, struct fc_signature *signature, farcall_error **error) {
    struct list params = {"FARCALL_PARAMS", FC_MAX_PARAMS, &signature->params, false};
    struct list outputs = {"FARCALL_OUTPUTS", FC_MAX_OUTPUTS, &signature->outputs, false};
    signature->params.count = signature->outputs.count = 0;
    bool has_kernel = false;
    struct fc_lexer lexer = fc_lexer_start(source);
    for (struct fc_token token; (token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END;) {
        has_kernel |= fc_span_is(token.span, "FARCALL_KERNEL");
        if ((fc_span_is(token.span, params.macro) && !read_once(&lexer, &params, token, error)) ||
            (fc_span_is(token.span, outputs.macro) && !read_once(&lexer, &outputs, token, error)))
            return false;
    }
    if (!has_kernel)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%.*s defines no kernel. Write one as FARCALL_KERNEL(farcall_rng *rng, "
                       "const farcall_params *p, farcall_outputs *out) { ... }",
                       FC_SPAN_PARTS(lexer.file));
    return signature->outputs.count ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "%.*s names no outputs. Put FARCALL_OUTPUTS(name, ...); before the kernel",
                   FC_SPAN_PARTS(lexer.file));
}

#include "launcher/kernel/source.h"

#include "launcher/options/statistics.h"
#include "proto/support/buffer.h"
#include "proto/support/text.h"
#include "proto/tokens.h"

#include <stdio.h>
#include <string.h>

#define KNOWN_WORDS                                                                                \
    "char short int long float double signed unsigned bool true false sizeof const size_t int8_t " \
    "int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t INFINITY NAN HUGE_VAL HUGE_VALF "  \
    "M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 "       \
    "M_SQRT1_2 DBL_MAX DBL_MIN DBL_TRUE_MIN DBL_EPSILON FLT_MAX FLT_MIN FLT_TRUE_MIN FLT_EPSILON " \
    "INT_MIN INT_MAX UINT_MAX INT32_MIN INT32_MAX UINT32_MAX INT64_MIN INT64_MAX UINT64_MAX"

/* A shift is two tokens here. */
#define INTEGER_OPERATORS "% & |"

#define MOST_GROUPS 64

/* What stands in parentheses or brackets, or else the whole expression. */
struct group {
    char opening;
    bool takes_commas;
    bool has_compared; /* since the last looser operator */
};

struct reading {
    struct fc_buffer body;
    const farcall_options *options;
    struct fc_names params, data;
    int uniforms, normals;
    struct group groups[MOST_GROUPS]; /* those that are open, up to `depth` */
    unsigned depth;
    farcall_error **error;
};

static bool refuse(const struct reading *reading, struct fc_span token, const char *problem) {
    return fc_fail(reading->error, FARCALL_BAD_INPUT, "--expr has '%.*s'%s", FC_SPAN_PARTS(token),
                   problem);
}

/* C lets a name hold Greek letters, and so the lexer takes these for letters too. */
static bool has_typeset_sign(struct fc_span name) {
    static const char *const signs[] = {"\u2212", "\u2013", "\u00d7", "\u00b7", "\u00f7",
                                        "\u2264", "\u2265", "\u00b2", "\u00b3", "\u00a0"};
    for (size_t k = 0; k < sizeof signs / sizeof *signs; k++)
        if (memmem(name.text, (size_t)name.size, signs[k], strlen(signs[k])))
            return true;
    return false;
}

static bool is_named_by(const farcall_options *options, enum fc_option_id id, struct fc_span name) {
    for (size_t i = 0; options && i < options->count; i++) {
        char given[FC_NAME_BYTES];
        if (fc_option_named_value(options, id, i, given) && fc_span_is(name, given))
            return true;
    }
    return false;
}

static bool note_data(struct reading *reading, struct fc_span name, struct fc_span after) {
    char text[FC_NAME_BYTES];
    snprintf(text, sizeof text, "%.*s", FC_SPAN_PARTS(name));
    if (!is_named_by(reading->options, FC_OPT_DATA, name))
        return fc_fail(reading->error, FARCALL_BAD_INPUT,
                       "--expr uses '%s' as an array: add --data %s=FILE", text, text);
    if (!fc_span_is_among(after, ". ["))
        return fc_fail(reading->error, FARCALL_BAD_INPUT,
                       "--expr has '%s', which is a whole array. Write %s.at[i] or %s.count", text,
                       text, text);
    if (fc_names_find(&reading->data, text) >= 0)
        return true;
    if (reading->data.count == FC_MAX_DATA)
        return refuse(reading, name, ", which is one array more than the 16 that it may have");
    memcpy(reading->data.items[reading->data.count++], text, sizeof text);
    return true;
}

static bool note_name(struct reading *reading, struct fc_span name) {
    if (fc_span_is_among(name, "and or not if else"))
        return refuse(reading, name, ". In C these are a && b, a || b, !a and test ? a : b");
    if (has_typeset_sign(name))
        return refuse(reading, name,
                      ", with a typeset sign in it. Use - * / < > from the keyboard");
    int digits = (int)strspn(name.text + 1, "0123456789");
    if ((*name.text == 'u' || *name.text == 'z') && digits && digits == name.size - 1) {
        int *count = *name.text == 'u' ? &reading->uniforms : &reading->normals;
        if (*count <= name.text[1] - '0')
            *count = name.text[1] - '0' + 1;
        return digits == 1 ||
               refuse(reading, name, ", but its draws end at u9 and z9. Write a --kernel for more");
    }
    char text[FC_NAME_BYTES];
    if (snprintf(text, sizeof text, "%.*s", FC_SPAN_PARTS(name)) >= (int)sizeof text)
        return refuse(reading, name, ", which is too long for a name");
    if (fc_span_is_among(name, "i FARCALL_SKIP " KNOWN_WORDS) ||
        fc_names_find(&reading->params, text) >= 0 ||
        is_named_by(reading->options, FC_OPT_DEFINE, name))
        return true;
    if (reading->params.count == FC_MAX_PARAMS)
        return refuse(reading, name, ", which is one parameter more than the 64 that it may have");
    memcpy(reading->params.items[reading->params.count++], text, sizeof text);
    return true;
}

static bool is_octal(struct fc_span token) {
    return token.size > 1 && *token.text == '0' &&
           (int)strspn(token.text, "0123456789") == token.size;
}

static bool open_group(struct reading *reading, struct fc_span mark, struct fc_token before) {
    if (++reading->depth == MOST_GROUPS)
        return refuse(reading, mark, " nested over 63 deep");
    bool is_call = *mark.text == '(' && before.kind == FC_TOKEN_NAME;
    reading->groups[reading->depth] = (struct group){*mark.text, .takes_commas = is_call};
    return true;
}

static bool refuse_open_group(const struct reading *reading) {
    if (reading->groups[reading->depth].opening == '[')
        return refuse(reading, fc_span_of("["), " with no ']' after it");
    return refuse(reading, fc_span_of("("), " with no ')' after it");
}

static bool close_group(struct reading *reading, struct fc_span mark) {
    bool is_bracket = *mark.text == ']';
    if (!reading->depth)
        return refuse(reading, mark,
                      is_bracket ? " with no '[' before it" : " with no '(' before it");
    if (is_bracket != (reading->groups[reading->depth].opening == '['))
        return refuse_open_group(reading);
    reading->depth--;
    return true;
}

static bool note_mark(struct reading *reading, struct fc_span mark, struct fc_token before) {
    if (is_octal(mark))
        return refuse(reading, mark, ", which C reads as octal. Leave out the leading zero");
    if (fc_span_is_among(mark, "min max ln"))
        return refuse(reading, mark, ". In C these are fmin(a, b), fmax(a, b) and log(x)");
    if (fc_span_is_among(mark, "; { } = \\") || *mark.text == '"' || (*mark.text & 0x80))
        return refuse(reading, mark, ". It takes one C expression; write a --kernel for more");
    /* C would take 'u0' for a number, made of the characters' codes. */
    if (*mark.text == '\'')
        return fc_fail(reading->error, FARCALL_BAD_INPUT,
                       "--expr has a quote inside it. Only the shell needs quotes around it");
    if (fc_span_is(mark, "^") || (fc_span_is(mark, "*") && fc_span_is(before.span, "*")))
        return fc_fail(reading->error, FARCALL_BAD_INPUT,
                       "--expr has '%s', which is no power in C. Write pow(x, y) or x*x",
                       *mark.text == '^' ? "^" : "**");
    if (fc_span_is(mark, "/") && fc_span_is(before.span, "/"))
        return refuse(reading, fc_span_of("//"), ". To round down, write floor(a/b)");
    if (fc_span_is(mark, ",") && !reading->groups[reading->depth].takes_commas)
        return refuse(reading, mark, " outside a function's arguments. Write decimals as 0.5");
    if (fc_span_is_among(mark, "( ["))
        return open_group(reading, mark, before);
    return !fc_span_is_among(mark, ") ]") || close_group(reading, mark);
}

static bool is_comparison(struct fc_span mark, struct fc_span before) {
    bool is_shift =
        mark.text[1] == *mark.text || (before.text + 1 == mark.text && *before.text == *mark.text);
    return (*mark.text == '<' || *mark.text == '>') && !is_shift;
}

/* C would quietly compare the first comparison's 0 or 1. */
static bool note_comparison(struct reading *reading, struct fc_span mark, struct fc_span before) {
    bool *has_compared = &reading->groups[reading->depth].has_compared;
    if (fc_span_is_among(mark, "&& || & | ? : , == !="))
        *has_compared = false;
    if (!is_comparison(mark, before))
        return true;
    if (*has_compared)
        return fc_fail(reading->error, FARCALL_BAD_INPUT,
                       "--expr chains comparisons, which in C does not test a range. For "
                       "a < x < b, write a < x && x < b");
    return *has_compared = true;
}

static bool wants_integer(struct fc_span before, struct fc_span after) {
    return fc_span_is_among(before, INTEGER_OPERATORS) ||
           fc_span_is_among(after, INTEGER_OPERATORS) || fc_starts_with(after.text, "<<") ||
           fc_starts_with(after.text, ">>");
}

/* A token with its neighbours. */
struct place {
    struct fc_token second_before, before, token, after;
};

/* Anywhere else, rng is a parameter like any other name. */
static bool is_generator(const struct place *place) {
    return fc_span_is(place->token.span, "rng") && fc_span_is(place->before.span, "(") &&
           fc_starts_with(place->second_before.span.text, "farcall_");
}

static bool is_variable(const struct place *place) {
    return place->token.kind == FC_TOKEN_NAME && !fc_span_is(place->after.span, "(") &&
           !fc_span_is(place->before.span, ".") && !is_generator(place);
}

static bool note_token(struct reading *reading, const struct place *place) {
    struct fc_span token = place->token.span, after = place->after.span;
    if (!is_variable(place))
        return note_mark(reading, token, place->before);
    if (fc_span_is_among(after, ". [") || is_named_by(reading->options, FC_OPT_DATA, token))
        return note_data(reading, token, after);
    return note_name(reading, token);
}

/* 1/2 is a half. The index is a double, but for the operators that take only integers. An array
 * takes any number as its index, and x[k] is x.at[k]. */
static const char *translate_token(const struct place *place) {
    struct fc_span token = place->token.span;
    if (is_generator(place))
        return "fc_rng";
    if (fc_span_is(token, "i") && wants_integer(place->before.span, place->after.span))
        return "(int64_t)farcall_index(fc_rng)";
    if (fc_span_is(token, "/"))
        return "/(double)";
    if (fc_span_is(token, "["))
        return fc_span_is(place->second_before.span, ".") ? "[(int64_t)(" : ".at[(int64_t)(";
    return fc_span_is(token, "]") ? ")]" : NULL;
}

static bool read_tokens(struct reading *reading, const char *expression) {
    struct fc_lexer lexer = fc_lexer_start(expression);
    struct fc_token start = {.span = {expression, 0}};
    struct place place = {start, start, fc_lexer_next(&lexer), start};
    while (place.token.kind != FC_TOKEN_END) {
        place.after = fc_lexer_next(&lexer);
        struct fc_span token = place.token.span, before = place.before.span;
        if (!note_token(reading, &place) || !note_comparison(reading, token, before))
            return false;
        fc_buffer_printf(&reading->body, "%s", token.text > before.text + before.size ? " " : "");
        const char *translation = translate_token(&place);
        if (translation)
            fc_buffer_add_text(&reading->body, translation);
        else
            fc_buffer_printf(&reading->body, "%.*s", FC_SPAN_PARTS(token));
        place = (struct place){place.before, place.token, place.after, start};
    }
    if (reading->depth)
        return refuse_open_group(reading);
    return reading->body.size ||
           fc_fail(reading->error, FARCALL_BAD_INPUT, "--expr is empty. Try --expr 'u0*u1'");
}

static void write_kernel(const struct reading *reading, struct fc_buffer *source) {
    const struct fc_names *params = &reading->params;
    fc_buffer_add_text(source, FC_EXPRESSION_MARK);
    for (unsigned k = 0; k < reading->data.count; k++)
        fc_buffer_printf(source, "FARCALL_DATA(double, %s); ", reading->data.items[k]);
    fc_buffer_add_text(source, "FARCALL_OUTPUTS(value); FARCALL_PARAMS(");
    for (unsigned k = 0; k < params->count; k++)
        fc_buffer_printf(source, "%s%s", k ? ", " : "", params->items[k]);
    fc_buffer_add_text(source,
                       "); FARCALL_KERNEL(farcall_rng *fc_rng, const farcall_params *fc_p, "
                       "farcall_outputs *fc_out) { const double i = farcall_index(fc_rng);");
    for (unsigned k = 0; k < params->count; k++)
        fc_buffer_printf(source, " const double %s = fc_p->%s;", params->items[k],
                         params->items[k]);
    for (int k = 0; k < reading->uniforms; k++)
        fc_buffer_printf(source, " const double u%d = farcall_uniform(fc_rng);", k);
    for (int k = 0; k < reading->normals; k++)
        fc_buffer_printf(source, " const double z%d = farcall_normal(fc_rng);", k);
    fc_buffer_printf(source, " fc_out->value =\n#line 1 \"--expr\"\n%s; }\n",
                     fc_buffer_text(&reading->body));
}

char *fc_source_from_expression(const char *expression, const farcall_options *options,
                                farcall_error **error) {
    struct reading reading = {.options = options, .error = error};
    struct fc_buffer line = {0}, source = {0};
    for (const char *at = expression; *at; at++)
        fc_buffer_add(&line, *at == '\r' || *at == '\n' ? " " : at, 1);
    bool done = strchr(expression, '#')
                    ? refuse(&reading, fc_span_of("#"), ". It takes one C expression")
                    : read_tokens(&reading, fc_buffer_text(&line));
    if (done && !line.failed && !reading.body.failed)
        write_kernel(&reading, &source);
    char *text = source.size ? fc_buffer_take(&source) : NULL;
    if (!text)
        fc_error_set_no_memory(error);
    fc_buffer_release(&line);
    fc_buffer_release(&reading.body);
    return text;
}

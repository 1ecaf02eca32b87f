#include "proto/signature.h"

#include "proto/extent.h"
#include "proto/support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* One declaration, from its macro's name to its closing parenthesis. */
struct reading {
    struct fc_signature *signature;
    struct fc_lexer lexer;
    struct fc_extent_reader extents;
    struct fc_token macro;
    bool has_params, has_outputs;
    farcall_error **error;
};

/* The C types that each dtype goes by, with their own spaces left out. */
static const char *const data_types[] = {
    [FARCALL_I8] = "int8_t char signedchar",
    [FARCALL_U8] = "uint8_t unsignedchar",
    [FARCALL_I16] = "int16_t short",
    [FARCALL_U16] = "uint16_t unsignedshort",
    [FARCALL_I32] = "int32_t int",
    [FARCALL_U32] = "uint32_t unsigned unsignedint",
    [FARCALL_I64] = "int64_t long longlong",
    [FARCALL_U64] = "uint64_t size_t unsignedlong unsignedlonglong",
    [FARCALL_F32] = "float",
    [FARCALL_F64] = "double",
};

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

const char *fc_source_after_settings(const char *source) {
    while (fc_starts_with(source, FC_SETTING_MARK))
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

bool fc_signature_is_narrow(const struct fc_signature *signature) {
    for (unsigned k = 0; k < signature->outputs.count; k++)
        if (signature->output_shapes[k].rank)
            return false;
    return signature->columns <= FC_FEW_OUTPUTS && !signature->cells && !signature->may_skip;
}

__attribute__((format(printf, 2, 3))) static bool refuse(const struct reading *reading,
                                                         const char *format, ...) {
    char problem[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return fc_fail(reading->error, FARCALL_BAD_INPUT, "%.*s:%u: %.*s %s",
                   FC_SPAN_PARTS(reading->lexer.file), reading->lexer.line,
                   FC_SPAN_PARTS(reading->macro.span), problem);
}

static bool read_name(struct reading *reading, const char *form, char name[FC_NAME_BYTES]) {
    struct fc_token token = fc_lexer_next(&reading->lexer);
    if (token.kind != FC_TOKEN_NAME)
        return refuse(reading, "takes %s", form);
    return snprintf(name, FC_NAME_BYTES, "%.*s", FC_SPAN_PARTS(token.span)) < FC_NAME_BYTES ||
           refuse(reading, "has a name of over %d characters", FC_NAME_BYTES - 1);
}

static bool add_name(struct reading *reading, struct fc_names *names, unsigned limit,
                     const char *name) {
    if (fc_names_find(names, name) >= 0)
        return refuse(reading, "names '%s' twice", name);
    if (names->count == limit)
        return refuse(reading, "takes at most %u names", limit);
    snprintf(names->items[names->count++], FC_NAME_BYTES, "%s", name);
    return true;
}

/* The size stops just above `most`. */
static bool add_extent(struct reading *reading, const char *name, struct fc_shape *shape,
                       uint32_t most) {
    int64_t extent;
    if (shape->rank == FC_MAX_EXTENTS)
        return refuse(reading, "gives '%s' more than %d extents", name, FC_MAX_EXTENTS);
    if (!fc_extent_read(&reading->extents, &reading->lexer, &extent)) {
        struct fc_span unknown = reading->extents.unknown;
        if (unknown.size)
            return refuse(reading,
                          "sizes '%s' by '%.*s', which is no macro. Give it a #define, or add "
                          "--define %.*s=N",
                          name, FC_SPAN_PARTS(unknown), FC_SPAN_PARTS(unknown));
        return refuse(reading,
                      "needs a plain size for '%s': whole numbers under 2^31, macros, "
                      "parentheses and + - * / <<",
                      name);
    }
    if (extent < 1)
        return refuse(reading, "gives '%s' an extent of %d; the least is 1", name, (int)extent);
    shape->extents[shape->rank++] = (uint32_t)extent;
    uint64_t size = shape->size * (uint64_t)extent;
    shape->size = size > most ? most + 1 : (uint32_t)size;
    return true;
}

static bool have_same_extents(const struct fc_shape *a, const struct fc_shape *b) {
    return memcmp(a->extents, b->extents, sizeof a->extents) == 0;
}

static const char list_form[] = "plain names between commas, such as (a, b); all are doubles";

static bool read_param(struct reading *reading) {
    char name[FC_NAME_BYTES];
    return read_name(reading, list_form, name) &&
           add_name(reading, &reading->signature->params, FC_MAX_PARAMS, name) &&
           (!fc_lexer_take(&reading->lexer, "[") ||
            refuse(reading, "takes no arrays; for '%s' use FARCALL_DATA", name));
}

static bool read_output(struct reading *reading) {
    struct fc_signature *signature = reading->signature;
    char name[FC_NAME_BYTES];
    struct fc_shape shape = {.first = signature->columns, .size = 1};
    if (!read_name(reading, list_form, name) ||
        !add_name(reading, &signature->outputs, FC_MAX_OUTPUTS, name))
        return false;
    while (fc_lexer_take(&reading->lexer, "[")) {
        if (!add_extent(reading, name, &shape, FC_MAX_COLUMNS))
            return false;
        if (!fc_lexer_take(&reading->lexer, "]"))
            return refuse(reading, "needs a ] after the size of '%s'", name);
    }
    signature->output_shapes[signature->outputs.count - 1] = shape;
    signature->columns += shape.size;
    return signature->columns <= FC_MAX_COLUMNS ||
           refuse(reading, "has over %d numbers with '%s'. For more, use FARCALL_TALLY",
                  FC_MAX_COLUMNS, name);
}

/* A header with a guard may be in the source twice, so the same declaration may be too. */
static bool read_list(struct reading *reading, struct fc_names *names, bool *is_seen,
                      bool (*read_item)(struct reading *)) {
    struct fc_names before = *names;
    names->count = 0;
    if (!fc_lexer_take(&reading->lexer, "("))
        return refuse(reading, "takes %s", list_form);
    if (!fc_lexer_next_is(reading->lexer, ")")) {
        do {
            if (!read_item(reading))
                return false;
        } while (fc_lexer_take(&reading->lexer, ","));
    }
    if (!fc_lexer_take(&reading->lexer, ")"))
        return refuse(reading, "takes %s", list_form);
    bool is_same = before.count == names->count;
    for (unsigned k = 0; is_same && k < before.count; k++)
        is_same = strcmp(before.items[k], names->items[k]) == 0;
    if (*is_seen && !is_same)
        return refuse(reading, "appears twice; list all the names in one");
    return *is_seen = true;
}

static bool read_tally(struct reading *reading) {
    static const char form[] = "a name and one to four extents, such as (fluence, 500, 500)";
    struct fc_signature *signature = reading->signature;
    char name[FC_NAME_BYTES];
    struct fc_shape shape = {.first = signature->cells, .size = 1};
    if (!fc_lexer_take(&reading->lexer, "("))
        return refuse(reading, "takes %s", form);
    if (!read_name(reading, form, name))
        return false;
    while (fc_lexer_take(&reading->lexer, ","))
        if (!add_extent(reading, name, &shape, FC_MAX_CELLS))
            return false;
    if (!shape.rank || !fc_lexer_take(&reading->lexer, ")"))
        return refuse(reading, "takes %s", form);

    int earlier = fc_names_find(&signature->tallies, name);
    if (earlier >= 0 && have_same_extents(&signature->tally_shapes[earlier], &shape))
        return true;
    if (!add_name(reading, &signature->tallies, FC_MAX_TALLIES, name))
        return false;
    signature->tally_shapes[signature->tallies.count - 1] = shape;
    signature->cells += shape.size;
    return signature->cells <= FC_MAX_CELLS ||
           refuse(reading, "makes over 2^27 cells in all with '%s'", name);
}

/* Reads up to the comma. */
static bool read_data_type(struct reading *reading, farcall_dtype *dtype) {
    char words[32] = "";
    struct fc_token token;
    while ((token = fc_lexer_next(&reading->lexer)).kind == FC_TOKEN_NAME) {
        size_t length = strlen(words);
        snprintf(words + length, sizeof words - length, "%.*s", FC_SPAN_PARTS(token.span));
    }
    struct fc_span type = fc_span_of(words);
    for (*dtype = FARCALL_I8; fc_span_is(token.span, ",") && *dtype <= FARCALL_F64; (*dtype)++)
        if (fc_span_is_among(type, data_types[*dtype]))
            return true;
    return false;
}

static bool read_data(struct reading *reading) {
    static const char form[] =
        "a type and a name, such as (double, returns). The types are double, "
        "float, int, and int8_t to uint64_t";
    struct fc_signature *signature = reading->signature;
    char name[FC_NAME_BYTES];
    farcall_dtype dtype;
    if (!fc_lexer_take(&reading->lexer, "(") || !read_data_type(reading, &dtype))
        return refuse(reading, "takes %s", form);
    if (!read_name(reading, form, name))
        return false;
    if (!fc_lexer_take(&reading->lexer, ")"))
        return refuse(reading, "takes %s", form);

    int earlier = fc_names_find(&signature->data, name);
    if (earlier >= 0 && signature->data_types[earlier] == dtype)
        return true;
    if (!add_name(reading, &signature->data, FC_MAX_DATA, name))
        return false;
    signature->data_types[signature->data.count - 1] = dtype;
    return true;
}

/* Does nothing unless the token starts a declaration. */
static bool read_declaration(struct reading *reading) {
    struct fc_signature *signature = reading->signature;
    struct fc_span macro = reading->macro.span;
    if (fc_span_is(macro, "FARCALL_PARAMS"))
        return read_list(reading, &signature->params, &reading->has_params, read_param);
    if (fc_span_is(macro, "FARCALL_OUTPUTS")) {
        signature->columns = 0;
        return read_list(reading, &signature->outputs, &reading->has_outputs, read_output);
    }
    if (fc_span_is(macro, "FARCALL_TALLY"))
        return read_tally(reading);
    if (fc_span_is(macro, "FARCALL_DATA"))
        return read_data(reading);
    signature->may_skip |= fc_span_is(macro, "FARCALL_SKIP");
    return true;
}

/* Outputs and tallies stand side by side in a result. */
static bool check_answers(const struct fc_signature *signature, struct fc_span file,
                          farcall_error **error) {
    for (unsigned k = 0; k < signature->tallies.count; k++)
        if (fc_names_find(&signature->outputs, signature->tallies.items[k]) >= 0)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "%.*s has both an output and a tally called '%s'; rename one",
                           FC_SPAN_PARTS(file), signature->tallies.items[k]);
    return signature->outputs.count || signature->tallies.count ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "%.*s names no outputs. Put FARCALL_OUTPUTS(name, ...); before the kernel",
                   FC_SPAN_PARTS(file));
}

/* farcall_add finds the tallies by the place of the outputs that the kernel was given. */
static bool check_no_other_outputs(const char *source, farcall_error **error) {
    struct fc_lexer lexer = fc_lexer_start(source);
    for (struct fc_token token; (token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END;) {
        struct fc_lexer ahead = lexer;
        if (fc_span_is(token.span, "farcall_outputs") &&
            !fc_span_is_among(fc_lexer_next(&ahead).span, "* ) const"))
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "%.*s:%u: a kernel with a tally has just one farcall_outputs, through "
                           "which it deposits. Pass `out` on, and keep other values in variables "
                           "or a struct of your own",
                           FC_SPAN_PARTS(lexer.file), lexer.line);
    }
    return true;
}

bool fc_signature_read(const char *source, struct fc_signature *signature, farcall_error **error) {
    struct reading reading = {.signature = signature,
                              .lexer = fc_lexer_start(source),
                              .extents = {.source = source, .names_left = FC_MOST_EXTENT_NAMES},
                              .error = error};
    memset(signature, 0, sizeof *signature);
    bool has_kernel = false;
    while ((reading.macro = fc_lexer_next(&reading.lexer)).kind != FC_TOKEN_END) {
        has_kernel |= fc_span_is(reading.macro.span, "FARCALL_KERNEL");
        if (!read_declaration(&reading))
            return false;
    }
    if (!has_kernel)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%.*s defines no kernel. Write one as FARCALL_KERNEL(farcall_rng *rng, "
                       "const farcall_params *p, farcall_outputs *out) { ... }",
                       FC_SPAN_PARTS(reading.lexer.file));
    return check_answers(signature, reading.lexer.file, error) &&
           (!signature->cells || check_no_other_outputs(source, error));
}

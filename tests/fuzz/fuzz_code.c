/* Users' code as the coordinator reads it: a kernel with its includes, an --expr and a library. */
#include "launcher/call/elf.h"
#include "launcher/call/targets.h"
#include "launcher/kernel/source.h"
#include "launcher/kernel/text.h"
#include "proto/signature.h"
#include "proto/tokens.h"
#include "tests/fuzz/fuzz.h"
#include "worker/kernel/lint.h"

#include <elf.h>

static bool taken(bool succeeded, farcall_error **error) {
    return fuzz_outcome(succeeded, error, FARCALL_BAD_INPUT);
}

static size_t count_lines(const char *text) {
    size_t lines = 0;
    for (const char *at = text; *at; at++)
        lines += *at == '\n' || !at[1];
    return lines + !lines;
}

/* Returns how many tokens are `wanted`. */
static unsigned tokens_come_in_order(const char *text, const char *wanted) {
    const char *reached = text, *end = text + strlen(text);
    unsigned count = 0;
    struct fc_lexer lexer = fc_lexer_start(text);
    for (struct fc_token token; (token = fc_lexer_next(&lexer)).kind != FC_TOKEN_END;) {
        if (token.kind != FC_TOKEN_NAME && token.kind != FC_TOKEN_OTHER)
            continue;
        CHECK(token.span.size > 0 && token.span.text >= reached && token.file.size > 0);
        reached = token.span.text + token.span.size;
        CHECK(reached <= end);
        count += fc_span_is_among(token.span, wanted);
    }
    return count;
}

static void names_are_distinct(const struct fc_names *names, unsigned limit) {
    CHECK(names->count <= limit);
    for (unsigned k = 0; k < names->count; k++)
        CHECK(*names->items[k] && fc_names_find(names, names->items[k]) == (int)k);
}

static void shapes_fill(const struct fc_shape *shapes, unsigned count, uint32_t total) {
    uint64_t end = 0;
    for (const struct fc_shape *shape = shapes; shape < shapes + count; shape++) {
        uint64_t size = 1;
        for (unsigned axis = 0; axis < shape->rank; axis++)
            size *= shape->extents[axis];
        CHECK(shape->first == end && shape->size == size && size > 0);
        end += size;
    }
    CHECK(end == total);
}

/* Returns the number of outputs, or 0 if the signature is refused. */
static unsigned examine(const char *source) {
    farcall_error *error = NULL;
    struct fc_signature signature;
    CHECK(!strchr(source, '\r') && strlen(source) <= FC_MAX_SOURCE_BYTES + 16);
    taken(fc_lint(source, &error), &error);
    if (!taken(fc_signature_read(source, &signature, &error), &error))
        return 0;
    names_are_distinct(&signature.params, FC_MAX_PARAMS);
    names_are_distinct(&signature.outputs, FC_MAX_OUTPUTS);
    names_are_distinct(&signature.tallies, FC_MAX_TALLIES);
    names_are_distinct(&signature.data, FC_MAX_DATA);
    shapes_fill(signature.output_shapes, signature.outputs.count, signature.columns);
    shapes_fill(signature.tally_shapes, signature.tallies.count, signature.cells);
    CHECK(signature.columns <= FC_MAX_COLUMNS && signature.cells <= FC_MAX_CELLS);
    CHECK(signature.columns || signature.cells);
    return signature.outputs.count;
}

/* A compiler's messages must name the user's lines. */
static void lines_keep_their_numbers(const char *text) {
    FILE *file = fopen("kernel.c", "rb");
    char *code = fc_read_c_text(file, "kernel.c", NULL);
    CHECK(!code || (count_lines(code) == count_lines(text) && code[strlen(code) - 1] == '\n'));
    fclose(file);
    free(code);
}

static void windows_text_reads_the_same(const char *text, const char *source, bool is_wide) {
    fuzz_windows_file("kernel.c", text, is_wide);
    char *again = fc_source_from_file("kernel.c", NULL);
    CHECK(!again == !source && (!source || strcmp(again, source) == 0));
    free(again);
}

/* What follows a form feed is a header that the kernel may include. */
static void read_as_file(const char *data, size_t size) {
    farcall_error *error = NULL;
    const char *feed = memchr(data, '\f', size);
    size_t length = feed ? (size_t)(feed - data) : size;
    fuzz_file("kernel.c", data, length);
    if (feed)
        fuzz_file("part.h", feed + 1, size - length - 1);
    char *source = fc_source_from_file("kernel.c", &error);
    if (taken(source, &error))
        examine(source);
    if (!feed && fuzz_is_plain(data, size)) {
        lines_keep_their_numbers(data);
        windows_text_reads_the_same(data, source, size % 2);
    }
    free(source);
}

/* An expression must stay inside the one statement that is made for it. */
static void read_as_expression(const char *text) {
    farcall_error *error = NULL;
    char *source = fc_source_from_expression(text, NULL, &error);
    if (taken(source, &error)) {
        CHECK(examine(source) == 1 || strstr(text, "FARCALL_"));
        CHECK(count_lines(source) == 4 && tokens_come_in_order(source, "{ }") == 2);
    }
    free(source);
}

static void only_unique_symbols_changed(const farcall_value *image, const char *data) {
    for (size_t i = 0; i < image->size; i++)
        CHECK(image->data[i] == data[i] ||
              (ELF64_ST_BIND(data[i]) == STB_GNU_UNIQUE &&
               image->data[i] == ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(data[i]))));
}

static void each_target_names_its_symbol(const farcall_value *symbols) {
    static const uint8_t hash[FC_HASH_BYTES] = {1, 2, 3};
    farcall_error *error = NULL;
    farcall_value *targets = fc_targets_new(hash, symbols);
    CHECK(fc_value_check(targets, "it", NULL) && farcall_value_length(targets) <= symbols->count);
    for (size_t i = 0; farcall_value_key(targets, i); i++) {
        const char *name = farcall_value_key(targets, i);
        const farcall_value *target = fc_targets_find(targets, "lib.so", name, &error);
        if (fuzz_outcome(target, &error, FARCALL_BAD_INPUT))
            CHECK(memcmp(target->data, hash, sizeof hash) == 0 &&
                  strcmp(strchr(target->data + sizeof hash, '_') + 1, name) == 0);
    }
    fuzz_outcome(fc_targets_find(targets, "lib.so", "fit", &error), &error, FARCALL_BAD_INPUT);
    farcall_value_free(targets);
}

static void read_as_library(const char *data, size_t size) {
    farcall_error *error = NULL;
    farcall_value *image = farcall_value_bytes(data, size);
    farcall_value *symbols = fc_elf_prepare(image, "lib.so", &error);
    CHECK(image->size == size && !image->data[size]);
    if (fuzz_outcome(symbols, &error, FARCALL_BAD_INPUT)) {
        CHECK(symbols->count <= size / sizeof(Elf64_Sym));
        only_unique_symbols_changed(image, data);
        each_target_names_its_symbol(symbols);
    } else {
        CHECK(memcmp(image->data, data, size) == 0);
    }
    farcall_value_free(symbols);
    farcall_value_free(image);
}

void fuzz_one(const char *data, size_t size) {
    read_as_library(data, size);
    if (strncmp(data, ELFMAG, SELFMAG) == 0)
        return; /* reading it as text too would slow its mutations tenfold */
    tokens_come_in_order(data, "");
    read_as_file(data, size);
    read_as_expression(data);
}

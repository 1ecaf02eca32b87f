#include "launcher/json/parse.h"

#include "launcher/options/numbers.h"
#include "proto/support/buffer.h"

#include <farcall.h>
#include <string.h>

enum {
    FLAGS = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL
};

static bool is_past_int64(const char *token, size_t length) {
    static const char largest[] = "9223372036854775807";
    for (size_t i = 0; i < length; i++)
        if (token[i] < '0' || token[i] > '9')
            return false;
    return length >= sizeof largest ||
           (length == sizeof largest - 1 && memcmp(token, largest, length) > 0);
}

/* A string, a number, or one other character, of text that is known to be JSON. */
static size_t token_length(const char *at, const char *end) {
    const char *next = at + 1;
    if (*at == '"') {
        while (*next != '"')
            next += *next == '\\' ? 2 : 1;
        return (size_t)(next + 1 - at);
    }
    if (*at == '-' || (*at >= '0' && *at <= '9'))
        while (next < end && *next && strchr("0123456789+-.eE", *next))
            next++;
    return (size_t)(next - at);
}

static void tag_large_integers(struct fc_buffer *out, const char *at, const char *end) {
    for (size_t length; at < end; at += length) {
        length = token_length(at, end);
        if (is_past_int64(at, length))
            fc_buffer_printf(out, "{\"$uint\":\"%.*s\"}", (int)length, at);
        else
            fc_buffer_add(out, at, length);
    }
}

/* The text is checked as it stands first, so that a mistake is reported where the user made it. */
static json_t *load_with_large_integers(const char *text, size_t size, json_error_t *problem,
                                        farcall_error **error) {
    json_t *tree = json_loadb(text, size, FLAGS | JSON_DECODE_INT_AS_REAL, problem);
    if (!tree)
        return NULL;
    json_decref(tree);
    struct fc_buffer tagged = {0};
    tag_large_integers(&tagged, text, text + size);
    tree = tagged.failed ? NULL : json_loadb(tagged.data, tagged.size, FLAGS, problem);
    if (tagged.failed)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory while reading JSON");
    else if (!tree && json_error_code(problem) == json_error_numeric_overflow)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "an integer is below -2^63; add .0 to make it a float");
    fc_buffer_release(&tagged);
    return tree;
}

static void explain(const json_error_t *problem, farcall_error **error) {
    enum json_error_code code = json_error_code(problem);
    if (code == json_error_out_of_memory || !*problem->text)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory while reading JSON");
    else if (code == json_error_stack_overflow)
        fc_error_set(error, FARCALL_BAD_INPUT, "the JSON nests lists and maps more than %d deep",
                     FARCALL_MAX_DEPTH);
    else if (strstr(problem->text, "near 'NaN'") || strstr(problem->text, "near 'Infinity'"))
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "bad JSON at column %d: it has no NaN or Infinity. Write {\"$float\":\"nan\"} "
                     "or {\"$float\":\"inf\"}",
                     problem->column);
    else if (problem->line > 1)
        fc_error_set(error, FARCALL_BAD_INPUT, "bad JSON at line %d, column %d: %s", problem->line,
                     problem->column, problem->text);
    else
        fc_error_set(error, FARCALL_BAD_INPUT, "bad JSON at column %d: %s", problem->column,
                     problem->text);
}

json_t *fc_json_parse(const char *text, size_t size, farcall_error **error) {
    if (size > FARCALL_MAX_JSON) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "the JSON is longer than %u MiB; pass the name of a file instead",
                     FARCALL_MAX_JSON >> 20);
        return NULL;
    }
    json_error_t problem = {0};
    locale_t before = uselocale(fc_plain_locale());
    json_t *tree = json_loadb(text, size, FLAGS, &problem);
    if (!tree && json_error_code(&problem) == json_error_numeric_overflow) {
        problem = (json_error_t){0};
        tree = load_with_large_integers(text, size, &problem, error);
    }
    uselocale(before);
    if (!tree)
        explain(&problem, error);
    return tree;
}

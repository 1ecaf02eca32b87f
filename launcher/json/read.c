/* JSON as values: the inverse of write.c. What plain.c declines goes through jansson's tree. */
#include "launcher/json/count.h"
#include "launcher/json/plain.h"
#include "launcher/json/tags.h"
#include "launcher/options/nearest.h"
#include "launcher/options/numbers.h"
#include "proto/support/buffer.h"
#include "proto/value.h"

#include <errno.h>
#include <farcall.h>
#include <jansson.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>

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

/* An integer that jansson cannot hold appears as {"$uint":"its digits"}. */
static json_t *parse_tree(const char *text, size_t size, farcall_error **error) {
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

static enum fc_tag tag_of(json_t *json, json_t **inside) {
    if (json_object_size(json) != 1)
        return FC_NO_TAG;
    *inside = json_object_iter_value(json_object_iter(json));
    return fc_tag_named(json_object_iter_key(json_object_iter(json)));
}

/* "" for anything but a string without a NUL in it. */
static const char *word_of(const json_t *json) {
    const char *text = json_string_value(json);
    return text && strlen(text) == json_string_length(json) ? text : "";
}

static bool read_special_float(const json_t *name, double *number) {
    const char *text = word_of(name);
    *number = *text == 'n' ? NAN : *text == '-' ? -INFINITY : INFINITY;
    return strcmp(text, "nan") == 0 || strcmp(text, "inf") == 0 || strcmp(text, "-inf") == 0;
}

static bool read_digits(const json_t *digits, uint64_t *number) {
    const char *text = word_of(digits);
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")] && !errno;
}

/* Sign and magnitude between them hold every integer of either type. */
static bool read_whole(json_t *json, bool *negative, uint64_t *magnitude) {
    json_t *inside;
    double real = json_number_value(json);
    *negative = real < 0;
    if (json_is_integer(json)) {
        uint64_t bits = (uint64_t)json_integer_value(json);
        *magnitude = *negative ? -bits : bits;
        return true;
    }
    if (json_is_real(json) && fabs(real) <= 0x1p53 && real == floor(real)) {
        *magnitude = (uint64_t)fabs(real);
        return true;
    }
    return tag_of(json, &inside) == FC_TAG_UINT && read_digits(inside, magnitude);
}

static bool read_real(json_t *json, double *number) {
    json_t *inside;
    uint64_t whole;
    enum fc_tag tag = tag_of(json, &inside);
    if (tag == FC_TAG_UINT && read_digits(inside, &whole)) {
        *number = (double)whole;
        return true;
    }
    *number = json_number_value(json);
    return json_is_number(json) || (tag == FC_TAG_FLOAT && read_special_float(inside, number));
}

static bool read_element(json_t *json, farcall_dtype dtype, void *into) {
    size_t size = farcall_dtype_size(dtype);
    if (dtype == FARCALL_F64)
        return read_real(json, into);
    if (dtype == FARCALL_F32) {
        double real;
        bool is_number = read_real(json, &real);
        *(float *)into = (float)real;
        return is_number && !isinf(*(float *)into) == !isinf(real);
    }
    bool negative, is_signed = farcall_dtype_name(dtype)[0] == 'i';
    uint64_t magnitude, largest = UINT64_MAX >> (64 - 8 * size + is_signed);
    if (!read_whole(json, &negative, &magnitude) || (negative && !is_signed) ||
        magnitude - negative > largest)
        return false;
    memcpy(into, &(uint64_t){negative ? -magnitude : magnitude}, size);
    return true;
}

static bool read_elements(json_t *list, const char *key, farcall_dtype dtype, void *into,
                          farcall_error **error) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read_element(json_array_get(list, i), dtype,
                          (char *)into + i * farcall_dtype_size(dtype)))
            return fc_fail(error, FARCALL_BAD_INPUT, "$array: %s[%zu] is not a number that fits %s",
                           key, i, farcall_dtype_name(dtype));
    return true;
}

static bool read_dtype(const json_t *name, farcall_dtype *dtype, farcall_error **error) {
    struct fc_nearest nearest = fc_nearest_to(word_of(name), strlen(word_of(name)));
    for (*dtype = FARCALL_I8; farcall_dtype_name(*dtype); ++*dtype) {
        const char *known = farcall_dtype_name(*dtype);
        if (strcmp(known, nearest.word) == 0)
            return true;
        fc_nearest_consider(&nearest, known, strlen(known));
    }
    return fc_fail(error, FARCALL_BAD_INPUT, "$array: unknown dtype '%.40s'%s", nearest.word,
                   fc_nearest_question(&nearest, "; use one such as i32, u8 or f64"));
}

struct layout {
    farcall_dtype dtype;
    size_t rank;
    uint64_t shape[FARCALL_MAX_RANK];
};

/* Without a shape, the array has one dimension. */
static bool read_layout(json_t *json, struct layout *layout, farcall_error **error) {
    json_t *shape = json_object_get(json, "shape"), *data = json_object_get(json, "data");
    json_t *dtype = json_object_get(json, "dtype");
    size_t bytes, count = json_array_size(data);
    if (!dtype || !json_is_array(data) || (shape && !json_is_array(shape)) ||
        json_object_size(json) != (shape ? 3 : 2))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "$array takes the form {\"dtype\":\"f32\",\"shape\":[2],\"data\":[1,2]}");
    *layout = (struct layout){.rank = shape ? json_array_size(shape) : 1, .shape = {count}};
    if (layout->rank > FARCALL_MAX_RANK)
        return fc_fail(error, FARCALL_BAD_INPUT, "$array: the shape has more than %d dimensions",
                       FARCALL_MAX_RANK);
    if (!read_dtype(dtype, &layout->dtype, error) ||
        !read_elements(shape, "shape", FARCALL_U64, layout->shape, error))
        return false;
    if (!fc_array_size(layout->dtype, layout->rank, layout->shape, &bytes))
        return fc_fail(error, FARCALL_BAD_INPUT, "$array: the shape makes it larger than %d GiB",
                       (int)(FARCALL_MAX_BYTES >> 30));
    size_t wanted = bytes / farcall_dtype_size(layout->dtype);
    return wanted == count ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "$array: the shape calls for %zu elements in one flat list, and data has %zu",
                   wanted, count);
}

static farcall_value *read_array(json_t *json, farcall_error **error) {
    struct layout layout;
    if (!read_layout(json, &layout, error))
        return NULL;
    farcall_value *array = fc_value_blank_array(layout.dtype, layout.rank, layout.shape);
    if (array &&
        read_elements(json_object_get(json, "data"), "data", layout.dtype, array->data, error))
        return array;
    farcall_value_free(array);
    return NULL;
}

static farcall_value *read_bytes(const json_t *base64, farcall_error **error) {
    size_t length = json_string_length(base64);
    farcall_value *bytes = fc_value_blob(FARCALL_BYTES, NULL, length / 4 * 3);
    if (!bytes)
        return NULL;
    if (json_is_string(base64) &&
        sodium_base642bin((uint8_t *)bytes->data, bytes->size, json_string_value(base64), length,
                          NULL, &bytes->size, NULL, sodium_base64_VARIANT_ORIGINAL) == 0) {
        bytes->data[bytes->size] = '\0';
        return bytes;
    }
    farcall_value_free(bytes);
    fc_error_set(error, FARCALL_BAD_INPUT, "$bytes takes a string of base64, with its padding");
    return NULL;
}

static farcall_value *read_value(json_t *json, farcall_error **error);

static bool read_into(farcall_value *container, json_t *json, farcall_error **error) {
    return fc_value_push(container, read_value(json, error));
}

/* jansson has refused repeated keys, and bounds the depth of this recursion. */
static farcall_value *read_container(json_t *json, farcall_error **error) {
    farcall_value *container = json_is_array(json) ? farcall_value_list() : farcall_value_map();
    bool good = container != NULL;
    for (size_t i = 0; good && i < json_array_size(json); i++)
        good = read_into(container, json_array_get(json, i), error);
    for (void *at = json_object_iter(json); good && at; at = json_object_iter_next(json, at))
        good = fc_value_push(container, farcall_value_string(json_object_iter_key(at))) &&
               read_into(container, json_object_iter_value(at), error);
    if (good)
        return container;
    farcall_value_free(container);
    return NULL;
}

static farcall_value *read_object(json_t *json, farcall_error **error) {
    json_t *inside = NULL;
    double real;
    uint64_t whole;
    switch (tag_of(json, &inside)) {
    case FC_TAG_FLOAT:
        if (read_special_float(inside, &real))
            return farcall_value_float(real);
        fc_error_set(error, FARCALL_BAD_INPUT, "$float takes \"nan\", \"inf\" or \"-inf\"");
        return NULL;
    case FC_TAG_UINT:
        if (read_digits(inside, &whole))
            return farcall_value_uint(whole);
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "'%.40s' is not the digits of an integer below 2^64; add .0 to a larger "
                     "number to make it a float",
                     word_of(inside));
        return NULL;
    case FC_TAG_BYTES:
        return read_bytes(inside, error);
    case FC_TAG_ARRAY:
        return read_array(inside, error);
    case FC_TAG_MAP:
        if (json_is_object(inside))
            return read_container(inside, error);
        fc_error_set(error, FARCALL_BAD_INPUT, "$map takes an object");
        return NULL;
    default:
        return read_container(json, error);
    }
}

static farcall_value *read_value(json_t *json, farcall_error **error) {
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        return read_object(json, error);
    case JSON_ARRAY:
        return read_container(json, error);
    case JSON_STRING:
        return fc_value_blob(FARCALL_STRING, json_string_value(json), json_string_length(json));
    case JSON_INTEGER:
        return farcall_value_int(json_integer_value(json));
    case JSON_REAL:
        return farcall_value_float(json_real_value(json));
    case JSON_NULL:
        return farcall_value_nil();
    default:
        return farcall_value_bool(json_is_true(json));
    }
}

static bool is_within_limits(const char *text, size_t size, farcall_error **error) {
    if (size > FARCALL_MAX_JSON)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the JSON is longer than %u MiB; pass the name of a file instead",
                       FARCALL_MAX_JSON >> 20);
    return size <= FARCALL_MAX_ITEMS || fc_json_least_values(text, size) <= FARCALL_MAX_ITEMS ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "the JSON holds more than %d values; use a typed array for bulk data",
                   FARCALL_MAX_ITEMS);
}

farcall_value *farcall_value_from_json(const char *text, size_t size, farcall_error **error) {
    if (!text) {
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_value_from_json needs text");
        return NULL;
    }
    if (!is_within_limits(text, size, error))
        return NULL;
    farcall_value *value = fc_json_read_plain(text, size);
    if (value && size <= FARCALL_MAX_ITEMS)
        return value;
    if (!value) {
        json_t *tree = parse_tree(text, size, error);
        value = tree ? read_value(tree, error) : NULL;
        json_decref(tree);
    }
    if (value && fc_value_check(value, "the JSON", error))
        return value;
    farcall_value_free(value);
    fc_error_set(error, FARCALL_NO_MEMORY, "out of memory while reading JSON");
    return NULL;
}

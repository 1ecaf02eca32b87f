/* Reading, comparing and checking values. */
#include "proto/error.h"
#include "proto/value.h"

#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {{"i8", 1},  {"u8", 1},  {"i16", 2}, {"u16", 2}, {"i32", 4},
              {"u32", 4}, {"i64", 8}, {"u64", 8}, {"f32", 4}, {"f64", 8}};

const char *farcall_dtype_name(farcall_dtype dtype) {
    return (unsigned)dtype <= FARCALL_F64 ? dtypes[dtype].name : NULL;
}

size_t farcall_dtype_size(farcall_dtype dtype) {
    return (unsigned)dtype <= FARCALL_F64 ? dtypes[dtype].size : 0;
}

static bool has_type(const farcall_value *value, farcall_type type) {
    return value && value->type == type;
}

static bool is_blob(const farcall_value *value) {
    return has_type(value, FARCALL_STRING) || has_type(value, FARCALL_BYTES) ||
           has_type(value, FARCALL_ARRAY);
}

farcall_type farcall_value_type(const farcall_value *value) {
    return value ? (farcall_type)value->type : FARCALL_NIL;
}

bool farcall_value_as_bool(const farcall_value *value) {
    return has_type(value, FARCALL_BOOL) && value->bits;
}

int64_t farcall_value_as_int(const farcall_value *value) {
    if (has_type(value, FARCALL_INT) || (has_type(value, FARCALL_UINT) && value->bits <= INT64_MAX))
        return (int64_t)value->bits;
    if (!has_type(value, FARCALL_FLOAT) || !(value->real >= -0x1p63 && value->real < 0x1p63))
        return 0;
    return (double)(int64_t)value->real == value->real ? (int64_t)value->real : 0;
}

uint64_t farcall_value_as_uint(const farcall_value *value) {
    if (has_type(value, FARCALL_UINT) || (has_type(value, FARCALL_INT) && value->bits <= INT64_MAX))
        return value->bits;
    if (!has_type(value, FARCALL_FLOAT) || !(value->real >= 0 && value->real < 0x1p64))
        return 0;
    return (double)(uint64_t)value->real == value->real ? (uint64_t)value->real : 0;
}

double farcall_value_as_float(const farcall_value *value) {
    if (has_type(value, FARCALL_INT))
        return (double)(int64_t)value->bits;
    if (has_type(value, FARCALL_UINT))
        return (double)value->bits;
    return has_type(value, FARCALL_FLOAT) ? value->real : 0;
}

const char *farcall_value_as_string(const farcall_value *value) {
    return has_type(value, FARCALL_STRING) ? value->data : NULL;
}

size_t farcall_value_length(const farcall_value *value) {
    if (fc_is_container(value))
        return has_type(value, FARCALL_MAP) ? value->count / 2 : value->count;
    if (has_type(value, FARCALL_ARRAY))
        return value->size / dtypes[value->dtype].size;
    return is_blob(value) ? value->size : 0;
}

const void *farcall_value_data(const farcall_value *value) {
    return is_blob(value) ? value->data : NULL;
}

const void *fc_elements_of(const farcall_value *value, farcall_dtype dtype, size_t length) {
    bool fits = fc_is_array_of(value, dtype) && farcall_value_length(value) == length;
    return fits ? value->data : NULL;
}

const farcall_value *farcall_value_at(const farcall_value *value, size_t index) {
    if (has_type(value, FARCALL_MAP))
        return index < value->count / 2 ? value->items[2 * index + 1] : NULL;
    return has_type(value, FARCALL_LIST) && index < value->count ? value->items[index] : NULL;
}

const char *farcall_value_key(const farcall_value *map, size_t index) {
    return has_type(map, FARCALL_MAP) && index < map->count / 2 ? map->items[2 * index]->data
                                                                : NULL;
}

const farcall_value *farcall_value_get(const farcall_value *map, const char *key) {
    if (!has_type(map, FARCALL_MAP) || !key)
        return NULL;
    farcall_value *const *entry = map->items;
    for (size_t left = map->count / 2; left > 0; left--, entry += 2)
        if (fc_is_same_text(entry[0]->data, key))
            return entry[1];
    return NULL;
}

farcall_dtype farcall_value_dtype(const farcall_value *array) {
    return has_type(array, FARCALL_ARRAY) ? (farcall_dtype)array->dtype : FARCALL_I8;
}

size_t farcall_value_rank(const farcall_value *array) {
    return has_type(array, FARCALL_ARRAY) ? array->rank : 0;
}

const uint64_t *farcall_value_shape(const farcall_value *array) {
    return has_type(array, FARCALL_ARRAY) ? array->shape : NULL;
}

bool farcall_value_equal(const farcall_value *a, const farcall_value *b) {
    if (!a || !b || a->type != b->type)
        return a == b;
    if (is_blob(a))
        return a->dtype == b->dtype && a->rank == b->rank && a->size == b->size &&
               memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0 &&
               memcmp(a->data, b->data, a->size) == 0;
    if (!fc_is_container(a))
        return a->bits == b->bits;
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = farcall_value_equal(a->items[i], b->items[i]);
    return equal;
}

struct totals {
    uint64_t items, bytes;
};

static bool check_value(const farcall_value *value, unsigned depth, struct totals *totals,
                        const char *what, farcall_error **error) {
    if (!value || value->incomplete)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s is incomplete: a part of it was NULL, too large, or found no memory",
                       what);
    if (++totals->items > FARCALL_MAX_ITEMS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s holds more than %d values; use a typed array for bulk data", what,
                       FARCALL_MAX_ITEMS);
    if (is_blob(value) && (totals->bytes += value->size) > FARCALL_MAX_BYTES)
        return fc_fail(error, FARCALL_BAD_INPUT, "%s is larger than %d GiB; use a file", what,
                       (int)(FARCALL_MAX_BYTES >> 30));
    if (!fc_is_container(value))
        return true;
    if (depth == FARCALL_MAX_DEPTH)
        return fc_fail(error, FARCALL_BAD_INPUT, "%s nests lists and maps more than %d deep", what,
                       FARCALL_MAX_DEPTH);
    for (size_t i = 0; i < value->count; i++)
        if (!check_value(value->items[i], depth + 1, totals, what, error))
            return false;
    return true;
}

bool fc_value_check(const farcall_value *value, const char *what, farcall_error **error) {
    return check_value(value, 0, &(struct totals){0}, what, error);
}

const char *fc_text_of(const farcall_value *value) {
    return has_type(value, FARCALL_STRING) ? value->data : "";
}

const char *fc_get_text(const farcall_value *map, const char *key) {
    return fc_text_of(farcall_value_get(map, key));
}

uint64_t fc_get_count(const farcall_value *map, const char *key) {
    return farcall_value_as_uint(farcall_value_get(map, key));
}

double fc_get_real(const farcall_value *map, const char *key) {
    return farcall_value_as_float(farcall_value_get(map, key));
}

size_t fc_value_weight(const farcall_value *value) {
    const size_t overhead = 24; /* of its allocation, and its place in a container */
    size_t weight = sizeof *value + overhead;
    if (fc_is_container(value))
        for (size_t i = 0; i < value->count; i++)
            weight += fc_value_weight(value->items[i]);
    else if (is_blob(value))
        weight += value->size;
    return weight;
}

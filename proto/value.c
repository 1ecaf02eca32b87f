/* Making, changing and freeing values. */
#include "proto/value.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MOST_ITEMS_WITHIN 24 /* even, as a map's capacity must be */

static bool is_counted(const farcall_value *value) {
    return value && atomic_load_explicit(&value->references, memory_order_relaxed) != 0;
}

static farcall_value *make_value(farcall_type type, size_t extra) {
    farcall_value *value = malloc(sizeof *value + extra);
    if (!value)
        return NULL;
    /* Not memset: compilers would turn that into calloc, which glibc serves more slowly. */
    *value = (farcall_value){.references = 1, .type = (uint8_t)type, .items = NULL};
    return value;
}

static farcall_value *make_scalar(farcall_type type, uint64_t bits) {
    farcall_value *value = make_value(type, 0);
    if (value)
        value->bits = bits;
    return value;
}

farcall_value *farcall_value_nil(void) {
    return make_value(FARCALL_NIL, 0);
}

farcall_value *farcall_value_bool(bool truth) {
    return make_scalar(FARCALL_BOOL, truth);
}

farcall_value *farcall_value_int(int64_t number) {
    return make_scalar(FARCALL_INT, (uint64_t)number);
}

/* Most counts in a small job's result are one of these. */
static const farcall_value zero = {.type = FARCALL_UINT, .bits = 0};
static const farcall_value one = {.type = FARCALL_UINT, .bits = 1};

farcall_value *farcall_value_uint(uint64_t number) {
    if (number <= 1)
        return fc_value_share(number ? &one : &zero);
    return make_scalar(FARCALL_UINT, number);
}

farcall_value *farcall_value_float(double number) {
    farcall_value *value = make_value(FARCALL_FLOAT, 0);
    if (value)
        value->real = number;
    return value;
}

farcall_value *farcall_value_list(void) {
    return make_value(FARCALL_LIST, 0);
}

farcall_value *farcall_value_map(void) {
    return make_value(FARCALL_MAP, 0);
}

/* Filling memory a small page at a time takes longer than encrypting it. */
void fc_prefer_huge_pages(char *data, size_t size) {
    enum {
        HUGE_PAGE = 2 << 20
    };
    size_t lead = -(uintptr_t)data % HUGE_PAGE;
    if (size >= (size_t)2 * HUGE_PAGE)
        madvise(data + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static farcall_value *make_blob(farcall_type type, size_t rank, size_t size) {
    size_t shape_size = (rank + rank % 2) * sizeof(uint64_t); /* keeps the data 16-aligned */
    farcall_value *value =
        size <= FARCALL_MAX_BYTES ? make_value(type, shape_size + size + 1) : NULL;
    if (!value)
        return NULL;
    value->rank = (uint8_t)rank;
    value->data = (char *)value->shape + shape_size;
    value->size = size;
    value->data[size] = '\0';
    fc_prefer_huge_pages(value->data, size);
    return value;
}

farcall_value *fc_value_blob(farcall_type type, const void *data, size_t size) {
    farcall_value *value = make_blob(type, 0, size);
    if (value && data)
        memcpy(value->data, data, size);
    return value;
}

farcall_value *farcall_value_string(const char *text) {
    return text ? fc_value_blob(FARCALL_STRING, text, strlen(text)) : NULL;
}

farcall_value *farcall_value_bytes(const void *data, size_t size) {
    return data || !size ? fc_value_blob(FARCALL_BYTES, data, size) : NULL;
}

bool fc_array_size(farcall_dtype dtype, size_t rank, const uint64_t *shape, size_t *bytes) {
    size_t size = farcall_dtype_size(dtype);
    bool empty = false;
    if (!size || rank > FARCALL_MAX_RANK || (rank && !shape))
        return false;
    for (size_t axis = 0; axis < rank; axis++) {
        if (!shape[axis])
            empty = true;
        else if (__builtin_mul_overflow(size, shape[axis], &size))
            return false;
    }
    *bytes = empty ? 0 : size;
    return *bytes <= FARCALL_MAX_BYTES;
}

farcall_value *fc_value_blank_array(farcall_dtype dtype, size_t rank, const uint64_t *shape) {
    size_t size;
    if (!fc_array_size(dtype, rank, shape, &size))
        return NULL;
    farcall_value *array = make_blob(FARCALL_ARRAY, rank, size);
    if (!array)
        return NULL;
    array->dtype = (uint8_t)dtype;
    if (rank)
        memcpy(array->shape, shape, rank * sizeof *shape);
    return array;
}

farcall_value *farcall_value_array(farcall_dtype dtype, size_t rank, const uint64_t *shape,
                                   const void *data) {
    farcall_value *array = fc_value_blank_array(dtype, rank, shape);
    if (array && data)
        memcpy(array->data, data, array->size);
    else if (array)
        memset(array->data, 0, array->size);
    return array;
}

/* Those of a container that was made with room lie in its own allocation, until they outgrow it. */
static bool has_items_within(const farcall_value *container) {
    return container->room_within && container->capacity == container->room_within;
}

static bool grow(farcall_value *container) {
    size_t capacity = container->capacity ? 2 * container->capacity : 8;
    bool moves_out = has_items_within(container);
    farcall_value **items =
        realloc(moves_out ? NULL : container->items, capacity * sizeof(farcall_value *));
    if (!items)
        return false;
    if (moves_out)
        memcpy(items, container->items, container->count * sizeof(farcall_value *));
    container->items = items;
    container->capacity = capacity;
    return true;
}

static bool make_room(farcall_value *container) {
    return container->count < container->capacity || grow(container);
}

static farcall_value *make_with_room(farcall_type type, size_t items) {
    size_t room = items < MOST_ITEMS_WITHIN ? items : MOST_ITEMS_WITHIN;
    farcall_value *container = make_value(type, room * sizeof(farcall_value *));
    if (container && room) {
        container->items = (farcall_value **)container->shape;
        container->capacity = container->room_within = (uint8_t)room;
    }
    return container;
}

farcall_value *fc_list_with_room(size_t items) {
    return make_with_room(FARCALL_LIST, items);
}

farcall_value *fc_map_with_room(size_t entries) {
    return make_with_room(FARCALL_MAP, 2 * entries);
}

static bool refuse_item(farcall_value *container, farcall_value *item) {
    if (is_counted(container))
        container->incomplete = true;
    if (item != container)
        farcall_value_free(item);
    return false;
}

bool fc_value_push(farcall_value *container, farcall_value *item) {
    if (!container || !item || item == container || !make_room(container))
        return refuse_item(container, item);
    container->items[container->count++] = item;
    return true;
}

bool farcall_value_append(farcall_value *list, farcall_value *item) {
    if (farcall_value_type(list) != FARCALL_LIST)
        return refuse_item(list, item);
    return fc_value_push(list, item);
}

bool farcall_value_put(farcall_value *map, const char *key, farcall_value *item) {
    if (farcall_value_type(map) != FARCALL_MAP || !key || !item || item == map)
        return refuse_item(map, item);
    for (size_t i = 0; i + 1 < map->count; i += 2) {
        if (strcmp(map->items[i]->data, key) == 0) {
            farcall_value_free(map->items[i + 1]);
            map->items[i + 1] = item;
            return true;
        }
    }
    /* Capacities are even, so where the key fits its item does too. */
    if (!fc_value_push(map, farcall_value_string(key)))
        return refuse_item(map, item);
    return fc_value_push(map, item);
}

void fc_map_add(farcall_value *map, const farcall_value *key, farcall_value *item) {
    if (!map || !item || !make_room(map)) {
        refuse_item(map, item);
        return;
    }
    map->items[map->count++] = fc_value_share(key);
    map->items[map->count++] = item;
}

farcall_value *fc_map_shallow_copy(const farcall_value *map) {
    farcall_value *copy = farcall_value_map();
    for (size_t i = 0; i < map->count; i += 2)
        fc_map_add(copy, map->items[i], fc_value_share(map->items[i + 1]));
    return copy;
}

farcall_value *farcall_value_copy(const farcall_value *value) {
    if (!fc_is_container(value))
        return fc_value_share(value); /* no public call can change it */
    farcall_value *copy = make_value(value->type, 0);
    if (!copy)
        return NULL;
    copy->incomplete = value->incomplete;
    for (size_t i = 0; i < value->count; i++) {
        if (!fc_value_push(copy, farcall_value_copy(value->items[i]))) {
            farcall_value_free(copy);
            return NULL;
        }
    }
    return copy;
}

farcall_value *fc_value_share(const farcall_value *value) {
    farcall_value *shared = (farcall_value *)value;
    if (is_counted(shared))
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void farcall_value_free(farcall_value *value) {
    if (!is_counted(value) || !fc_drop_reference(&value->references))
        return;
    if (fc_is_container(value)) {
        for (size_t i = 0; i < value->count; i++)
            farcall_value_free(value->items[i]);
        if (!has_items_within(value))
            free(value->items);
    }
    free(value);
}

void fc_put_text(farcall_value *map, const char *key, const char *text) {
    farcall_value_put(map, key, text ? farcall_value_string(text) : farcall_value_nil());
}

void fc_put_count(farcall_value *map, const char *key, uint64_t number) {
    farcall_value_put(map, key, farcall_value_uint(number));
}

void fc_put_real(farcall_value *map, const char *key, double number) {
    farcall_value_put(map, key, farcall_value_float(number));
}

farcall_value *fc_list_of_one(farcall_value *item) {
    farcall_value *list = item ? fc_list_with_room(1) : NULL;
    fc_value_push(list, item); /* which has room, or else frees the item */
    return list;
}

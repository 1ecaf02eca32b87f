/* The inside of a value. Values are counted references, so that a large one can wait in an outbox,
 * or sit in two containers, without a copy. A shared value is never changed. */
#ifndef FC_PROTO_VALUE_H
#define FC_PROTO_VALUE_H

#include <farcall/value.h>
#include <stdatomic.h>
#include <string.h>

struct farcall_value {
    atomic_uint references; /* 0 for a constant, which is never freed */
    uint8_t type, dtype;
    union {
        uint8_t rank;
        uint8_t room_within; /* of a container: for so many items, in place of the shape */
    };
    bool incomplete; /* an item could not be added */
    union {
        uint64_t bits; /* bool, int and uint */
        double real;
        struct {
            char *data; /* behind the shape, in this allocation, and followed by a NUL */
            size_t size;
        };
        struct {
            farcall_value **items; /* a map's alternate between key and item */
            size_t count, capacity;
        };
    };
    _Alignas(16) uint64_t shape[];
};

/* A string, bytes or array whose data is copied from `data`, or left to fill if that is NULL. */
farcall_value *fc_value_blob(farcall_type type, const void *data, size_t size);
farcall_value *fc_value_blank_array(farcall_dtype dtype, size_t rank, const uint64_t *shape);

/* An array of one axis, copied as by farcall_value_array. */
static inline farcall_value *fc_vector_new(farcall_dtype dtype, uint64_t length, const void *data) {
    return farcall_value_array(dtype, 1, &length, data);
}

static inline bool fc_is_array_of(const farcall_value *value, farcall_dtype dtype) {
    return value && value->type == FARCALL_ARRAY && value->dtype == dtype;
}

/* The elements of an array that has so many of this type; NULL for any other value. */
const void *fc_elements_of(const farcall_value *value, farcall_dtype dtype, size_t length);

/* For large memory that has not been touched yet. */
void fc_prefer_huge_pages(char *data, size_t size);

/* False for an unknown dtype, or a rank or size past the limits. */
bool fc_array_size(farcall_dtype dtype, size_t rank, const uint64_t *shape, size_t *bytes);

static inline bool fc_is_container(const farcall_value *value) {
    return value && (value->type == FARCALL_LIST || value->type == FARCALL_MAP);
}

/* Adds to either kind of container, with no look at its keys. */
bool fc_value_push(farcall_value *container, farcall_value *item);

/* A string that costs no allocation, to initialise a static farcall_value with. */
#define FC_CONSTANT_TEXT(literal)                                                                  \
    { .type = FARCALL_STRING, .data = (literal), .size = sizeof(literal) - 1 }

/* For a container whose size is known. A small one then takes one allocation, not two. */
farcall_value *fc_list_with_room(size_t items);
farcall_value *fc_list_of_one(farcall_value *item); /* takes it over; NULL for NULL */
farcall_value *fc_map_with_room(size_t entries);

/* A new map that shares the keys and items, so that a key can be added to a shared one. */
farcall_value *fc_map_shallow_copy(const farcall_value *map);

/* Adds a key that the map does not have yet. It shares the key, and takes over the item. */
void fc_map_add(farcall_value *map, const farcall_value *key, farcall_value *item);

/* The same for a literal key. Maps that are made for every job use this, as half of a map's cost is
 * otherwise in its keys. */
#define FC_ADD(map, literal, item)                                                                 \
    do {                                                                                           \
        static const farcall_value constant_key = FC_CONSTANT_TEXT(literal);                       \
        fc_map_add((map), &constant_key, (item));                                                  \
    } while (0)

/* Whether that was the last. A sole owner, the usual case, needs no locked instruction. */
static inline bool fc_drop_reference(atomic_uint *references) {
    return atomic_load_explicit(references, memory_order_acquire) == 1 ||
           atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

farcall_value *fc_value_share(const farcall_value *value);

/* About the bytes of memory that it takes. */
size_t fc_value_weight(const farcall_value *value);

/* Whether a user's value is whole and within the limits. `what` names it in the error. */
bool fc_value_check(const farcall_value *value, const char *what, farcall_error **error);

/* Short forms for maps. NULL text is written as nil, and a missing text is read as "". */
void fc_put_text(farcall_value *map, const char *key, const char *text);
void fc_put_count(farcall_value *map, const char *key, uint64_t number);
void fc_put_real(farcall_value *map, const char *key, double number);
const char *fc_get_text(const farcall_value *map, const char *key);
uint64_t fc_get_count(const farcall_value *map, const char *key);
double fc_get_real(const farcall_value *map, const char *key);

/* For looking up a name, where nearly all differ at once and a call of strcmp is the main cost. */
static inline bool fc_is_same_text(const char *a, const char *b) {
    return *a == *b && strcmp(a, b) == 0;
}

/* The string, or "" for anything else. */
const char *fc_text_of(const farcall_value *value);

#endif

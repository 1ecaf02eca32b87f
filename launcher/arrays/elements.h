/* The elements of arrays: what each dtype can hold, and the way from one type to another. */
#ifndef FC_ARRAYS_ELEMENTS_H
#define FC_ARRAYS_ELEMENTS_H

#include "proto/value.h"

/* The values are NumPy's letters. */
enum fc_element_kind {
    FC_BOOLEAN_ELEMENT = 'b',
    FC_SIGNED_ELEMENT = 'i',
    FC_UNSIGNED_ELEMENT = 'u',
    FC_REAL_ELEMENT = 'f'
};

/* It covers the dtypes, and also booleans and half-precision floats, which only files have. */
struct fc_element_type {
    enum fc_element_kind kind;
    size_t size;
};

struct fc_element_type fc_element_type_of(farcall_dtype dtype);

/* A whole number, as a sign and a magnitude so that both 64-bit types fit. */
struct fc_integer {
    bool is_negative;
    uint64_t magnitude;
};

/* Both are false if the dtype cannot hold the number. The first takes only integer dtypes. */
bool fc_store_integer(struct fc_integer number, farcall_dtype dtype, void *element);
bool fc_store_real(double number, farcall_dtype dtype, void *element);

/* Completes "which …", as in "u8 cannot hold: it takes whole numbers from 0 to 255". */
const char *fc_dtype_limits(farcall_dtype dtype);

/* Returns how many it has converted: fewer than `count` if the dtype cannot hold the next. */
size_t fc_elements_convert(struct fc_element_type type, const void *from, size_t count,
                           farcall_dtype dtype, void *to);

/* The error for an element that `array` cannot hold at the row-major position `place`. */
void fc_element_refuse(struct fc_element_type type, const void *element, const farcall_value *array,
                       uint64_t place, const char *name, farcall_error **error);

/* An array to fill, or an error that tells too large an array from too little memory. */
farcall_value *fc_array_allocate(farcall_dtype dtype, size_t rank, const uint64_t *shape,
                                 const char *name, farcall_error **error);

#endif

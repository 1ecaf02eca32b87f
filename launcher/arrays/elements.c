#include "launcher/arrays/elements.h"

#include "launcher/json/real.h"
#include "proto/error.h"
#include "proto/support/buffer.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#define WHOLE(dtype, range) dtype " cannot hold: it takes whole numbers from " range

static const struct {
    struct fc_element_type type;
    uint64_t most_negative, most_positive; /* as magnitudes */
    const char *limits;
} dtypes[] = {
    [FARCALL_I8] = {{FC_SIGNED_ELEMENT, 1}, 1u << 7, INT8_MAX, WHOLE("i8", "-128 to 127")},
    [FARCALL_U8] = {{FC_UNSIGNED_ELEMENT, 1}, 0, UINT8_MAX, WHOLE("u8", "0 to 255")},
    [FARCALL_I16] = {{FC_SIGNED_ELEMENT, 2}, 1u << 15, INT16_MAX, WHOLE("i16", "-32768 to 32767")},
    [FARCALL_U16] = {{FC_UNSIGNED_ELEMENT, 2}, 0, UINT16_MAX, WHOLE("u16", "0 to 65535")},
    [FARCALL_I32] = {{FC_SIGNED_ELEMENT, 4}, 1u << 31, INT32_MAX, WHOLE("i32", "-2^31 to 2^31-1")},
    [FARCALL_U32] = {{FC_UNSIGNED_ELEMENT, 4}, 0, UINT32_MAX, WHOLE("u32", "0 to 2^32-1")},
    [FARCALL_I64] = {{FC_SIGNED_ELEMENT, 8},
                     1ull << 63,
                     INT64_MAX,
                     WHOLE("i64", "-2^63 to 2^63-1")},
    [FARCALL_U64] = {{FC_UNSIGNED_ELEMENT, 8}, 0, UINT64_MAX, WHOLE("u64", "0 to 2^64-1")},
    [FARCALL_F32] = {{FC_REAL_ELEMENT, 4}, .limits = "f32 cannot hold: it ends at 3.4e38"},
    [FARCALL_F64] = {{FC_REAL_ELEMENT, 8}, .limits = "f64 cannot hold: it ends at 1.8e308"},
};

struct fc_element_type fc_element_type_of(farcall_dtype dtype) {
    return dtypes[dtype].type;
}

const char *fc_dtype_limits(farcall_dtype dtype) {
    return dtypes[dtype].limits;
}

static inline bool store_integer(struct fc_integer number, farcall_dtype dtype, void *element) {
    uint64_t most = number.is_negative ? dtypes[dtype].most_negative : dtypes[dtype].most_positive;
    uint64_t bits = number.is_negative ? -number.magnitude : number.magnitude;
    switch (dtypes[dtype].type.size) {
    case 1:
        *(uint8_t *)element = (uint8_t)bits;
        break;
    case 2:
        *(uint16_t *)element = (uint16_t)bits;
        break;
    case 4:
        *(uint32_t *)element = (uint32_t)bits;
        break;
    default:
        *(uint64_t *)element = bits;
    }
    return number.magnitude <= most;
}

static inline bool store_real(double number, farcall_dtype dtype, void *element) {
    if (dtype == FARCALL_F64) {
        *(double *)element = number;
        return true;
    }
    if (dtype == FARCALL_F32) {
        float rounded = *(float *)element = (float)number;
        return !isinf(rounded) || isinf(number);
    }
    double size = fabs(number);
    if (!(size < 0x1p64) || (double)(uint64_t)size != size)
        return false;
    return store_integer((struct fc_integer){number < 0, (uint64_t)size}, dtype, element);
}

bool fc_store_integer(struct fc_integer number, farcall_dtype dtype, void *element) {
    assert(dtypes[dtype].type.kind != FC_REAL_ELEMENT);
    return store_integer(number, dtype, element);
}

bool fc_store_real(double number, farcall_dtype dtype, void *element) {
    return store_real(number, dtype, element);
}

/* A half has a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction. */
static double widen_half(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double size = fraction * 0x1p-24;
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    else if (exponent)
        size = (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return half >> 15 ? -size : size;
}

static inline double load_real(size_t size, const void *element) {
    if (size == 8)
        return *(const double *)element;
    return size == 4 ? *(const float *)element : widen_half(*(const uint16_t *)element);
}

static inline uint64_t load_bits(size_t size, const void *element) {
    switch (size) {
    case 1:
        return *(const uint8_t *)element;
    case 2:
        return *(const uint16_t *)element;
    case 4:
        return *(const uint32_t *)element;
    default:
        return *(const uint64_t *)element;
    }
}

static inline struct fc_integer load_integer(struct fc_element_type type, const void *element) {
    uint64_t bits = load_bits(type.size, element), sign_bit = UINT64_C(1) << (8 * type.size - 1);
    if (type.kind == FC_BOOLEAN_ELEMENT)
        return (struct fc_integer){false, bits != 0};
    bool is_negative = type.kind == FC_SIGNED_ELEMENT && (bits & sign_bit);
    return (struct fc_integer){is_negative, is_negative ? 2 * sign_bit - bits : bits};
}

/* A float is rounded straight from the integer, since rounding twice can give its neighbour. */
static inline bool convert_integer(struct fc_integer number, farcall_dtype dtype, void *element) {
    int sign = 1 - 2 * number.is_negative;
    if (dtype == FARCALL_F32)
        *(float *)element = (float)sign * (float)number.magnitude;
    else if (dtype == FARCALL_F64)
        *(double *)element = sign * (double)number.magnitude;
    else
        return store_integer(number, dtype, element);
    return true;
}

size_t fc_elements_convert(struct fc_element_type type, const void *from, size_t count,
                           farcall_dtype dtype, void *to) {
    const char *source = from;
    char *target = to;
    size_t done = 0, target_size = dtypes[dtype].type.size;
    for (; done < count; done++, source += type.size, target += target_size) {
        bool fits = type.kind == FC_REAL_ELEMENT
                        ? store_real(load_real(type.size, source), dtype, target)
                        : convert_integer(load_integer(type, source), dtype, target);
        if (!fits)
            break;
    }
    return done;
}

static void add_element(struct fc_buffer *text, struct fc_element_type type, const void *element) {
    if (type.kind != FC_REAL_ELEMENT) {
        struct fc_integer number = load_integer(type, element);
        fc_buffer_printf(text, "%s%" PRIu64, number.is_negative ? "-" : "", number.magnitude);
        return;
    }
    double number = load_real(type.size, element);
    if (!isfinite(number)) {
        fc_buffer_printf(text, "%f", isnan(number) ? NAN : number);
        return;
    }
    char digits[FC_REAL_TEXT_BYTES];
    fc_buffer_add(text, digits, fc_write_real(digits, number));
}

static void add_index(struct fc_buffer *text, const farcall_value *array, uint64_t place) {
    uint64_t stride = farcall_value_length(array);
    for (size_t axis = 0; axis < array->rank; axis++) {
        stride /= array->shape[axis];
        fc_buffer_printf(text, "%s%" PRIu64, axis ? ", " : "", place / stride);
        place %= stride;
    }
}

void fc_element_refuse(struct fc_element_type type, const void *element, const farcall_value *array,
                       uint64_t place, const char *name, farcall_error **error) {
    assert(place < farcall_value_length(array));
    struct fc_buffer text = {0};
    fc_buffer_add_text(&text, "element [");
    add_index(&text, array, place);
    fc_buffer_add_text(&text, "] is ");
    add_element(&text, type, element);
    fc_error_set(error, FARCALL_BAD_INPUT, "%s: %s, which %s", name, fc_buffer_text(&text),
                 fc_dtype_limits(array->dtype));
    fc_buffer_release(&text);
}

farcall_value *fc_array_allocate(farcall_dtype dtype, size_t rank, const uint64_t *shape,
                                 const char *name, farcall_error **error) {
    size_t bytes;
    if (!fc_array_size(dtype, rank, shape, &bytes)) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s: as %s it is larger than the limit of %" PRIu64 " GiB for an array", name,
                     farcall_dtype_name(dtype), FARCALL_MAX_BYTES >> 30);
        return NULL;
    }
    farcall_value *array = fc_value_blank_array(dtype, rank, shape);
    if (!array)
        fc_error_set(error, FARCALL_NO_MEMORY, "%s: no memory for its %zu bytes", name, bytes);
    return array;
}

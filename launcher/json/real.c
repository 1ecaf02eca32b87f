/* The C library takes over a microsecond to print a double and read it back, which is more than all
 * else in a small job's result. For numbers of everyday size both fit exactly in 128-bit integers.
 */
#include "launcher/json/real.h"

#include "kernels/base.h"
#include "launcher/options/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_DIGITS 15
#define MOST_DIGITS 17

/* Between these, 17 digits take a power of five that fits 64 bits, and 15 take no division. */
#define SMALLEST_QUICK 1e-10
#define LARGEST_QUICK 1e14

typedef unsigned __int128 wide;

/* digits * 10^-places */
struct decimal {
    uint64_t digits;
    int places;
    bool reads_back;
};

static size_t write_with_printf(char *text, double number) {
    locale_t before = uselocale(fc_plain_locale());
    int length = 0;
    for (int digits = FEWEST_DIGITS; digits <= MOST_DIGITS; digits++) {
        length = snprintf(text, FC_REAL_TEXT_BYTES, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    uselocale(before);
    return (size_t)length;
}

static uint64_t power(uint64_t base, int exponent) {
    uint64_t result = 1;
    for (; exponent; exponent /= 2, base *= base)
        if (exponent % 2)
            result *= base;
    return result;
}

/* Rounds a positive number to so many places, with ties to even. */
static struct decimal round_to_places(double number, int places) {
    uint64_t fraction = fc_bits(number) & ((UINT64_C(1) << 52) - 1);
    uint64_t significand = fraction | UINT64_C(1) << 52;
    int exponent = (int)(fc_bits(number) >> 52) - 1075;

    /* number * 10^places is scaled / 2^shift, and doubles are `gap` apart on that scale. */
    uint64_t gap = power(5, places);
    wide scaled = (wide)significand * gap;
    int shift = -exponent - places;
    wide unit = (wide)1 << shift, rest = scaled & (unit - 1);
    uint64_t digits = (uint64_t)(scaled >> shift);
    bool rounds_up = 2 * rest > unit || (2 * rest == unit && digits % 2);

    /* The gap is odd, so no distance is exactly half of it. Below a power of two it is halved. */
    wide distance = rounds_up ? unit - rest : rest;
    unsigned parts = !rounds_up && !fraction ? 4 : 2;
    return (struct decimal){digits + rounds_up, places, distance * parts < gap};
}

/* The first of 15, 16 and 17 digits that reads back. */
static struct decimal shortest_decimal(double number) {
    static const double powers_of_ten[] = {1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2,
                                           1e-1,  1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8,   1e9,  1e10, 1e11, 1e12, 1e13, 1e14};
    int magnitude = -10; /* of the first digit */
    while (number >= powers_of_ten[magnitude + 11])
        magnitude++;
    struct decimal decimal = {0};
    for (int digits = FEWEST_DIGITS; digits <= MOST_DIGITS && !decimal.reads_back; digits++)
        decimal = round_to_places(number, digits - 1 - magnitude);
    return decimal;
}

/* As %g has it: no zeros at the end of a fraction, and an exponent under 0.0001. */
static char *lay_out(char *at, struct decimal decimal) {
    for (; decimal.places > 0 && decimal.digits % 10 == 0; decimal.places--)
        decimal.digits /= 10;
    char reversed[MOST_DIGITS + 1];
    int count = 0;
    for (; decimal.digits; decimal.digits /= 10)
        reversed[count++] = (char)('0' + decimal.digits % 10);

    int magnitude = count - 1 - decimal.places;
    bool has_exponent = magnitude < -4;
    int places = has_exponent ? count - 1 : decimal.places;
    for (int k = count > places ? count - 1 : places; k >= 0; k--) {
        *at++ = (char)(k < count ? reversed[k] : '0');
        if (k == places && places)
            *at++ = '.';
    }
    if (has_exponent) {
        at = stpcpy(at, "e-");
        *at++ = (char)('0' + -magnitude / 10);
        *at++ = (char)('0' + -magnitude % 10);
    }
    return at;
}

size_t fc_write_real(char text[FC_REAL_TEXT_BYTES], double number) {
    double size = fabs(number);
    bool is_quick = size == 0 || (size >= SMALLEST_QUICK && size < LARGEST_QUICK);
    if (!is_quick)
        return write_with_printf(text, number);
    char *at = text;
    if (signbit(number))
        *at++ = '-';
    at = lay_out(at, size == 0 ? (struct decimal){0} : shortest_decimal(size));
    *at = '\0';
    return (size_t)(at - text);
}

#include "launcher/json/real.h"

#include "kernels/philox.h"
#include "tests/unit/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_as_printf(double number) {
    char expected[FC_REAL_TEXT_BYTES], text[FC_REAL_TEXT_BYTES];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(expected, sizeof expected, "%.*g", digits, number);
        if (strtod(expected, NULL) == number)
            break;
    }
    size_t length = fc_write_real(text, number);
    assert_string_equal(text, expected);
    assert_int_equal(length, strlen(expected));
}

static void assert_with_neighbours(double number) {
    for (int step = -3; step <= 3; step++) {
        assert_as_printf(fc_from_bits(fc_bits(number) + (uint64_t)step));
        assert_as_printf(-fc_from_bits(fc_bits(number) + (uint64_t)step));
    }
}

static void powers_and_their_neighbours_are_as_printf_has_them(void **state) {
    (void)state;
    assert_as_printf(0.0);
    assert_as_printf(-0.0);
    for (int exponent = -80; exponent <= 80; exponent++) {
        char text[16];
        snprintf(text, sizeof text, "1e%d", exponent / 4);
        assert_with_neighbours(strtod(text, NULL));
        assert_with_neighbours(ldexp(1, exponent));
    }
}

/* Numbers of few bits have ties in their 16th or 17th digit. */
static void random_numbers_are_as_printf_has_them(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 200000; i++) {
        struct fc_block block = fc_philox(3, i, 0);
        uint64_t bits = (uint64_t)block.w0 << 32 | block.w1;
        int exponent = (int)(block.w2 % 100) - 45, kept = 1 + (int)(block.w3 % 53);
        assert_as_printf(ldexp((double)(bits >> 11), exponent - 53));
        assert_as_printf(ldexp((double)(bits >> (64 - kept)), exponent - kept));
        assert_as_printf((double)(bits % 100000) / pow(10, block.w2 % 16));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(powers_and_their_neighbours_are_as_printf_has_them),
        cmocka_unit_test(random_numbers_are_as_printf_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

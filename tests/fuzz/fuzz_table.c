/* A table of numbers, as `--data` reads one. */
#include "launcher/arrays/read.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

/* NULL after a refusal, which names the file and cannot act on a terminal. */
static farcall_value *read_table(farcall_dtype dtype) {
    farcall_error *error = NULL;
    farcall_value *array = fc_array_read("table", dtype, &error);
    const char *message = farcall_error_message(error);
    CHECK(array || (strstr(message, "table") && fuzz_is_plain(message, strlen(message))));
    fuzz_outcome(array != NULL, &error, FARCALL_BAD_INPUT);
    return array;
}

/* Only the commas of 1,5 may be read otherwise for integers than for reals. */
static void compare_with_integers(const farcall_value *reals, bool has_comma) {
    farcall_value *integers = read_table(FARCALL_I32);
    if (integers && !has_comma) {
        const int32_t *wholes = farcall_value_data(integers);
        const double *numbers = farcall_value_data(reals);
        CHECK(farcall_value_length(integers) == farcall_value_length(reals));
        for (size_t i = 0; i < farcall_value_length(integers); i++)
            CHECK(wholes[i] == numbers[i]);
    }
    farcall_value_free(integers);
}

static void compare_with_windows(const farcall_value *reals, const char *text, bool is_wide) {
    fuzz_windows_file("table", text, is_wide);
    farcall_value *again = read_table(FARCALL_F64);
    CHECK(reals ? farcall_value_equal(again, reals) : !again);
    farcall_value_free(again);
}

/* A file that the C library takes for one number is that number. */
static void compare_with_strtod(const farcall_value *reals, const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (reals && end != text && !*end && !isnan(number))
        CHECK(farcall_value_length(reals) == 1 &&
              *(const double *)farcall_value_data(reals) == number);
}

void fuzz_one(const char *data, size_t size) {
    if (*data == '\x93')
        return; /* fuzz_npy.c has those */
    fuzz_file("table", data, size);
    farcall_value *reals = read_table(FARCALL_F64);
    CHECK(!reals || (farcall_value_length(reals) && farcall_value_rank(reals) <= 2));
    compare_with_integers(reals, memchr(data, ',', size) != NULL);
    if (fuzz_is_plain(data, size)) {
        compare_with_strtod(reals, data);
        compare_with_windows(reals, data, size % 2);
    }
    farcall_value_free(reals);
}

/* A .npy file, as `--data` reads one. */
#include "launcher/arrays/npy_header.h"
#include "launcher/arrays/read.h"
#include "tests/fuzz/fuzz.h"

static farcall_value *read_npy(const void *data, size_t size, farcall_dtype dtype) {
    farcall_error *error = NULL;
    fuzz_file("array", data, size);
    farcall_value *array = fc_array_read("array", dtype, &error);
    fuzz_outcome(array != NULL, &error, FARCALL_BAD_INPUT);
    return array;
}

/* What the file gave as doubles comes back from a file that is written here. */
static void write_and_read(const farcall_value *reals) {
    struct fc_buffer file = {0};
    fc_npy_header_add(&file, "f8", farcall_value_rank(reals), farcall_value_shape(reals));
    fc_buffer_add(&file, farcall_value_data(reals), sizeof(double) * farcall_value_length(reals));
    farcall_value *again = read_npy(file.data, file.size, FARCALL_F64);
    CHECK(farcall_value_equal(again, reals));
    farcall_value_free(again);
    fc_buffer_release(&file);
}

/* Doubles hold all integers of up to 32 bits, so going through them changes nothing. */
static void compare_conversions(const char *data, size_t size, const farcall_value *reals) {
    farcall_dtype dtype = (farcall_dtype)(fuzz_piece_size(data, size) % (FARCALL_U32 + 1));
    farcall_value *direct = read_npy(data, size, dtype);
    farcall_value *converted = fc_array_convert(reals, dtype, "array", NULL);
    CHECK(direct ? farcall_value_equal(direct, converted) : !converted);
    farcall_value_free(direct);
    farcall_value_free(converted);
}

void fuzz_one(const char *data, size_t size) {
    if (strncmp(data, FC_NPY_MAGIC, strlen(FC_NPY_MAGIC)) != 0)
        return;
    farcall_value *reals = read_npy(data, size, FARCALL_F64);
    if (!reals)
        return;
    CHECK(!read_npy(data, size - 1, FARCALL_F64) && !read_npy(data, size + 1, FARCALL_F64));
    write_and_read(reals);
    compare_conversions(data, size, reals);
    farcall_value_free(reals);
}

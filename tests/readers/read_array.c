/* Usage: read_array FILE DTYPE [OTHER_DTYPE]
 *
 * Reads an array, converts it if asked to, and writes a line with its shape and then its bytes. It
 * takes its locale from the environment, as a program that uses the library may. */
#include "launcher/arrays/read.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static farcall_dtype find_dtype(const char *name) {
    farcall_dtype dtype = FARCALL_I8;
    while (dtype < FARCALL_F64 && strcmp(farcall_dtype_name(dtype), name) != 0)
        dtype++;
    return dtype;
}

static void write_array(const farcall_value *array) {
    for (size_t axis = 0; axis < farcall_value_rank(array); axis++)
        printf("%" PRIu64 " ", farcall_value_shape(array)[axis]);
    putchar('\n');
    fwrite(farcall_value_data(array), farcall_dtype_size(farcall_value_dtype(array)),
           farcall_value_length(array), stdout);
}

int main(int count, char **words) {
    if (count < 3 || !setlocale(LC_ALL, ""))
        return 3;
    farcall_error *error = NULL;
    farcall_value *array = fc_array_read(words[1], find_dtype(words[2]), &error);
    if (array && count > 3) {
        farcall_value *converted = fc_array_convert(array, find_dtype(words[3]), "x", &error);
        farcall_value_free(array);
        array = converted;
    }
    if (array)
        write_array(array);
    else
        fprintf(stderr, "%s\n", farcall_error_message(error));
    int code = farcall_status_exit_code(farcall_error_status(error));
    farcall_value_free(array);
    farcall_error_free(error);
    return code;
}

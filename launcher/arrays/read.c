#include "launcher/arrays/read.h"

#include "launcher/arrays/elements.h"
#include "launcher/arrays/npy.h"
#include "launcher/arrays/table.h"
#include "proto/error.h"
#include "proto/support/text.h"

#include <assert.h>
#include <errno.h>
#include <farcall.h>

#define SIGNATURE_BYTES 6
#define TABLE_LIMIT_GIB 2

#define SIGNATURE(literal) literal, sizeof(literal) - 1

/* Files that are often given by mistake, and are known by their first bytes. */
static const struct {
    const char *start;
    size_t size;
    const char *advice;
} other_formats[] = {
    {SIGNATURE("PK\3\4"), "a zip archive, such as .npz, .xlsx or .ods. Save one array with "
                          "numpy.save, or one sheet as CSV"},
    {SIGNATURE("\xd0\xcf\x11\xe0"), "an Excel workbook. Save one sheet as CSV"},
    {SIGNATURE("\x1f\x8b"), "compressed. Unpack it, or give it as <(zcat FILE)"},
    {SIGNATURE("\x89HDF"), "an HDF5 file. Save one array with numpy.save"},
    {SIGNATURE("PAR1\x15"), "a Parquet file. Save one array with numpy.save"},
    {SIGNATURE("\0\0\0\0"), "neither a .npy file nor text"},
};

static const char *name_other_format(const char *start, size_t size) {
    for (size_t i = 0; i < sizeof other_formats / sizeof *other_formats; i++)
        if (size >= other_formats[i].size &&
            memcmp(start, other_formats[i].start, other_formats[i].size) == 0)
            return other_formats[i].advice;
    return NULL;
}

/* A pipe cannot be rewound. glibc and musl both take back this many bytes. */
static bool put_back(FILE *file, const char *start, size_t size) {
    while (size)
        if (ungetc((unsigned char)start[--size], file) == EOF)
            return false;
    return true;
}

static void refuse_unread(const char *path, int failure, farcall_error **error) {
    if (failure == EFBIG)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s: a table may have %d GiB at most; save it with numpy.save", path,
                     TABLE_LIMIT_GIB);
    else if (failure == EILSEQ)
        fc_error_set(error, FARCALL_BAD_INPUT, "%s is neither a .npy file nor text", path);
    else
        fc_error_set(error, failure == ENOMEM ? FARCALL_NO_MEMORY : FARCALL_BAD_INPUT,
                     "cannot read %s: %s", path, strerror(failure));
}

static farcall_value *read_table(FILE *file, const char *path, farcall_dtype dtype,
                                 farcall_error **error) {
    struct fc_buffer text = {0};
    farcall_value *array = NULL;
    int failure = fc_read_text(file, (size_t)TABLE_LIMIT_GIB << 30, &text);
    if (failure)
        refuse_unread(path, failure, error);
    else
        array = fc_table_parse(fc_buffer_text(&text), path, dtype, error);
    fc_buffer_release(&text);
    return array;
}

static farcall_value *read_open_file(FILE *file, const char *path, farcall_dtype dtype,
                                     farcall_error **error) {
    char start[SIGNATURE_BYTES];
    size_t size = fread(start, 1, sizeof start, file);
    if (ferror(file) || !put_back(file, start, size)) {
        refuse_unread(path, errno, error);
        return NULL;
    }
    if (size && memcmp(start, FC_NPY_MAGIC, size) == 0)
        return fc_npy_read(file, path, dtype, error);
    const char *advice = name_other_format(start, size);
    if (!advice)
        return read_table(file, path, dtype == FC_DTYPE_OF_FILE ? FARCALL_F64 : dtype, error);
    fc_error_set(error, FARCALL_BAD_INPUT, "%s is %s", path, advice);
    return NULL;
}

farcall_value *fc_array_read(const char *path, farcall_dtype dtype, farcall_error **error) {
    assert(dtype == FC_DTYPE_OF_FILE || farcall_dtype_size(dtype));
    FILE *file = fopen(path, "re");
    if (!file) {
        refuse_unread(path, errno, error);
        return NULL;
    }
    farcall_value *array = read_open_file(file, path, dtype, error);
    fclose(file);
    return array;
}

farcall_value *farcall_array_load(const char *path, farcall_error **error) {
    if (path)
        return fc_array_read(path, FC_DTYPE_OF_FILE, error);
    fc_error_set(error, FARCALL_BAD_INPUT, "farcall_array_load needs a path");
    return NULL;
}

farcall_value *fc_array_convert(const farcall_value *array, farcall_dtype dtype, const char *name,
                                farcall_error **error) {
    assert(farcall_dtype_size(dtype));
    if (farcall_value_type(array) != FARCALL_ARRAY) {
        fc_error_set(error, FARCALL_BAD_INPUT, "%s is not an array", name);
        return NULL;
    }
    if (array->dtype == dtype)
        return fc_value_share(array);
    farcall_value *converted = fc_array_allocate(dtype, array->rank, array->shape, name, error);
    if (!converted)
        return NULL;
    struct fc_element_type type = fc_element_type_of(array->dtype);
    size_t count = farcall_value_length(array);
    size_t done = fc_elements_convert(type, array->data, count, dtype, converted->data);
    if (done == count)
        return converted;
    fc_element_refuse(type, array->data + done * type.size, converted, done, name, error);
    farcall_value_free(converted);
    return NULL;
}

#include "launcher/arrays/npy.h"

#include "launcher/arrays/read.h"
#include "proto/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LONGEST_HEADER 65535
#define PIECE_ELEMENTS ((size_t)1 << 16)
#define LARGEST_ELEMENT 8

struct reader {
    FILE *file;
    const char *path;
    farcall_error **error;
    struct fc_npy_header header;
    uint64_t bytes_read, bytes_promised; /* the second is 0 until the header is known */
    farcall_value *array;
    char *raw, *converted; /* room for a piece */
};

static bool refuse_size(const struct reader *reader, uint64_t size) {
    if (!reader->bytes_promised)
        return fc_fail(reader->error, FARCALL_BAD_INPUT,
                       "%s is cut short: it ends within its header, after %" PRIu64 " bytes",
                       reader->path, size);
    if (size < reader->bytes_promised)
        return fc_fail(reader->error, FARCALL_BAD_INPUT,
                       "%s is cut short: it ends after %" PRIu64 " of its %" PRIu64 " bytes",
                       reader->path, size, reader->bytes_promised);
    return fc_fail(reader->error, FARCALL_BAD_INPUT,
                   "%s goes on after its array ends at byte %" PRIu64
                   "; save one array in each file",
                   reader->path, reader->bytes_promised);
}

static bool read_bytes(struct reader *reader, void *data, size_t size) {
    size_t got = fread(data, 1, size, reader->file);
    reader->bytes_read += got;
    if (ferror(reader->file))
        return fc_fail(reader->error, FARCALL_BAD_INPUT, "cannot read %s: %s", reader->path,
                       strerror(errno));
    return got == size || refuse_size(reader, reader->bytes_read);
}

/* Version 1 gives it in two bytes, and the later ones in four. */
static bool read_header_length(struct reader *reader, size_t *length) {
    uint8_t start[8], bytes[4] = {0};
    if (!read_bytes(reader, start, sizeof start))
        return false;
    int major = start[6], minor = start[7];
    if (major < 1 || major > 3 || minor)
        return fc_fail(reader->error, FARCALL_BAD_INPUT,
                       "%s: it has version %d.%d of the .npy format; 1.0, 2.0 and 3.0 are known",
                       reader->path, major, minor);
    if (!read_bytes(reader, bytes, major == 1 ? 2 : 4))
        return false;
    *length = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (size_t)bytes[3] << 24;
    return *length <= LONGEST_HEADER ||
           fc_fail(reader->error, FARCALL_BAD_INPUT,
                   "%s: its header is longer than the limit of 64 KiB, so it is no plain array",
                   reader->path);
}

static bool read_header(struct reader *reader) {
    size_t length;
    if (!read_header_length(reader, &length))
        return false;
    char *dictionary = calloc(1, length + 1);
    if (!dictionary)
        return fc_fail_no_memory(reader->error);
    bool is_read = read_bytes(reader, dictionary, length) &&
                   fc_npy_header_parse(dictionary, &reader->header, reader->path, reader->error);
    free(dictionary);
    return is_read;
}

/* A file on disk that has the wrong size is refused before any memory is taken for it. */
static bool check_size(struct reader *reader) {
    const struct fc_npy_header *header = &reader->header;
    size_t count;
    if (!fc_array_size(FARCALL_U8, header->rank, header->shape, &count))
        return true; /* it is refused as too large next */
    reader->bytes_promised = reader->bytes_read + count * header->type.size;
    struct stat facts;
    if (fstat(fileno(reader->file), &facts) != 0 || !S_ISREG(facts.st_mode))
        return true;
    return (uint64_t)facts.st_size == reader->bytes_promised ||
           refuse_size(reader, (uint64_t)facts.st_size);
}

static void swap_bytes(void *elements, size_t count, size_t size) {
    uint16_t *halves = elements;
    uint32_t *words = elements;
    uint64_t *longs = elements;
    for (size_t i = 0; i < count; i++) {
        if (size == 8)
            longs[i] = __builtin_bswap64(longs[i]);
        else if (size == 4)
            words[i] = __builtin_bswap32(words[i]);
        else
            halves[i] = __builtin_bswap16(halves[i]);
    }
}

/* The row-major position of the file's element number `ordinal`. */
static uint64_t find_place(const struct fc_npy_header *header, uint64_t ordinal) {
    if (!header->is_column_major)
        return ordinal;
    uint64_t place = 0;
    for (size_t axis = 0; axis < header->rank; axis++) {
        place = place * header->shape[axis] + ordinal % header->shape[axis];
        ordinal /= header->shape[axis];
    }
    return place;
}

static void copy_strided(char *to, size_t stride, const char *from, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++, to += stride, from += size) {
        if (size == 8) /* a size that is known here makes each copy one instruction */
            memcpy(to, from, 8);
        else if (size == 4)
            memcpy(to, from, 4);
        else
            memcpy(to, from, size);
    }
}

/* Puts a piece of a column-major file in its places, a run along the first axis at a time. */
static void scatter_piece(const struct reader *reader, uint64_t first, size_t count) {
    const farcall_value *array = reader->array;
    size_t size = farcall_dtype_size(array->dtype), rows = array->shape[0];
    for (size_t done = 0, run; done < count; done += run) {
        run = rows - (first + done) % rows;
        if (run > count - done)
            run = count - done;
        char *to = array->data + find_place(&reader->header, first + done) * size;
        copy_strided(to, array->size / rows, reader->converted + done * size, run, size);
    }
}

/* Elements that need no change are read straight into the array. */
static bool read_piece(struct reader *reader, uint64_t first, size_t count) {
    const struct fc_npy_header *header = &reader->header;
    farcall_dtype dtype = reader->array->dtype;
    struct fc_element_type wanted = fc_element_type_of(dtype), found = header->type;
    bool is_same_type = wanted.kind == found.kind && wanted.size == found.size;
    bool is_scattered = header->is_column_major && header->rank > 1;
    char *converted = is_scattered ? reader->converted : reader->array->data + first * wanted.size;
    char *raw = is_same_type ? converted : reader->raw;
    if (!read_bytes(reader, raw, count * found.size))
        return false;
    if (header->is_swapped)
        swap_bytes(raw, count, found.size);
    size_t done = is_same_type ? count : fc_elements_convert(found, raw, count, dtype, converted);
    if (done < count) {
        fc_element_refuse(found, raw + done * found.size, reader->array,
                          find_place(header, first + done), reader->path, reader->error);
        return false;
    }
    if (is_scattered)
        scatter_piece(reader, first, count);
    return true;
}

static bool read_elements(struct reader *reader) {
    reader->raw = malloc(PIECE_ELEMENTS * LARGEST_ELEMENT);
    reader->converted = malloc(PIECE_ELEMENTS * LARGEST_ELEMENT);
    bool is_sound = (reader->raw && reader->converted) || fc_fail_no_memory(reader->error);
    size_t count = farcall_value_length(reader->array);
    for (size_t first = 0; is_sound && first < count; first += PIECE_ELEMENTS) {
        size_t left = count - first;
        is_sound = read_piece(reader, first, left < PIECE_ELEMENTS ? left : PIECE_ELEMENTS);
    }
    free(reader->raw);
    free(reader->converted);
    return is_sound && (getc(reader->file) == EOF || refuse_size(reader, reader->bytes_read + 1));
}

/* Booleans become bytes, and half-precision floats single ones. */
static farcall_dtype choose_dtype(struct fc_element_type type) {
    for (farcall_dtype dtype = FARCALL_I8; dtype <= FARCALL_F64; dtype++) {
        struct fc_element_type own = fc_element_type_of(dtype);
        if (own.kind == type.kind && own.size == type.size)
            return dtype;
    }
    return type.kind == FC_BOOLEAN_ELEMENT ? FARCALL_U8 : FARCALL_F32;
}

farcall_value *fc_npy_read(FILE *file, const char *path, farcall_dtype dtype,
                           farcall_error **error) {
    struct reader reader = {.file = file, .path = path, .error = error};
    if (!read_header(&reader) || !check_size(&reader))
        return NULL;
    if (dtype == FC_DTYPE_OF_FILE)
        dtype = choose_dtype(reader.header.type);
    reader.array = fc_array_allocate(dtype, reader.header.rank, reader.header.shape, path, error);
    if (reader.array && read_elements(&reader))
        return reader.array;
    farcall_value_free(reader.array);
    return NULL;
}

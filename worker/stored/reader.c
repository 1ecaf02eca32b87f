#include "worker/stored/reader.h"

static bool is_same(const struct fc_stream *a, const struct fc_stream *b) {
    return a->seed == b->seed && a->dist == b->dist && a->dtype == b->dtype &&
           fc_bits(a->mean) == fc_bits(b->mean) && fc_bits(a->stddev) == fc_bits(b->stddev);
}

bool fc_reader_open(struct fc_curand_reader *reader, enum fc_engine engine,
                    const struct fc_stream *stream, farcall_error **error) {
    if (reader->generator && reader->engine == engine && is_same(&reader->stream, stream))
        return true;
    fc_reader_close(reader);
    reader->engine = engine;
    reader->stream = *stream;
    unsigned type = engine == FC_CURAND_XORWOW ? FC_CURAND_RNG_PSEUDO_XORWOW
                                               : FC_CURAND_RNG_PSEUDO_PHILOX4_32_10;
    reader->generator =
        fc_curand_create(reader->curand, type, reader->on_device, stream->seed, error);
    return reader->generator != NULL;
}

/* Moving sets up every subsequence anew, at the cost of some rows, so it is done only to jump. */
static bool generate_rows(struct fc_curand_reader *reader, uint64_t row, uint64_t rows,
                          farcall_error **error) {
    uint64_t offset = row * FC_ROW * (fc_dtype_bytes(reader->stream.dtype) / 4);
    if ((row != reader->end_row &&
         !fc_curand_move(reader->curand, reader->generator, offset, error)) ||
        !fc_curand_generate(reader->curand, reader->generator, &reader->stream,
                            (void *)reader->buffer, rows * FC_ROW, error)) {
        fc_reader_close(reader);
        return false;
    }
    reader->first_row = row;
    reader->end_row = row + rows;
    return true;
}

bool fc_reader_read(struct fc_curand_reader *reader, uint64_t first, uint64_t count,
                    struct fc_chunk *chunk, farcall_error **error) {
    uint64_t row = first / FC_ROW, rows = (first + count - 1) / FC_ROW - row + 1;
    bool is_held = row >= reader->first_row && row < reader->end_row;
    if (!is_held &&
        !generate_rows(reader, row, rows < reader->most_rows ? rows : reader->most_rows, error))
        return false;
    uint64_t skipped = first - reader->first_row * FC_ROW;
    uint64_t held = (reader->end_row - reader->first_row) * FC_ROW - skipped;
    *chunk = (struct fc_chunk){reader->buffer + skipped * fc_dtype_bytes(reader->stream.dtype),
                               held < count ? held : count};
    return true;
}

void fc_reader_close(struct fc_curand_reader *reader) {
    if (reader->generator)
        reader->curand->destroy(reader->generator);
    reader->generator = NULL;
    reader->first_row = reader->end_row = 0;
}

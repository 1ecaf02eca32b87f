/* Any range of what one endless cuRAND call would give, through a buffer of fixed size.
 *
 * cuRAND's offset is not an element index: it counts two for each f64, and for f64 and for XORWOW's
 * normals it lands on the stream only where every subsequence has had the same number of turns. So
 * a reader only ever asks for whole rows, at whose starts that holds for both generators. */
#ifndef FC_WORKER_STORED_READER_H
#define FC_WORKER_STORED_READER_H

#include "proto/engine.h"
#include "worker/cuda/curand.h"

/* Four elements from each of Philox's 65536 subsequences, or 64 from each of XORWOW's 4096. */
#define FC_ROW ((uint64_t)1 << 18)

/* Its owner sets the first four fields and zeroes the rest. */
struct fc_curand_reader {
    const struct fc_curand *curand;
    bool on_device;
    uintptr_t buffer; /* an address on the generator's side */
    uint64_t most_rows;

    fc_curand_generator generator;
    enum fc_engine engine;
    struct fc_stream stream;
    uint64_t first_row, end_row; /* in the buffer; the generator stands at their end */
};

struct fc_chunk {
    uintptr_t values; /* good until the reader is next used */
    uint64_t count;
};

/* Keeps its place if the stream is the one that it has. */
bool fc_reader_open(struct fc_curand_reader *reader, enum fc_engine engine,
                    const struct fc_stream *stream, farcall_error **error);

/* Gives the first of the elements first .. first + count - 1, and as many more as it can. */
bool fc_reader_read(struct fc_curand_reader *reader, uint64_t first, uint64_t count,
                    struct fc_chunk *chunk, farcall_error **error);

/* Frees the generator. The reader may choose a stream again. */
void fc_reader_close(struct fc_curand_reader *reader);

#endif

/* Cuts a range into batches for the other loops here, and gathers all into a struct fc_path. */
#ifndef FC_WORKER_CPU_SIMD_RANGES_H
#define FC_WORKER_CPU_SIMD_RANGES_H

#include "worker/cpu/simd/draws.h"
#include "worker/cpu/simd/extremes.h"
#include "worker/cpu/simd/generate.h"
#include "worker/cpu/simd/histogram.h"
#include "worker/cpu/simd/measures.h"
#include "worker/cpu/simd/sums.h"
#include "worker/cpu/simd/uniforms.h"

/* Here alone the count need not be a multiple of SAMPLES_STEP. */
FC_INLINE void add_batch(struct fc_summary *summary, unsigned wants, const struct fc_bins *bins,
                         struct samples samples) {
    for (; samples.count % SAMPLES_STEP; samples.count--)
        fc_summary_add(summary, bins, samples.first + samples.count - 1,
                       sample_at(samples, samples.count - 1));
    summary->count += samples.count;
    add_sums(summary, wants, samples);
    if (wants & (FC_WANT_EXTREMES | FC_WANT_POSITIONS))
        add_extremes(summary, wants & FC_WANT_POSITIONS, samples);
    if (wants & FC_WANT_HISTOGRAM)
        add_histogram(summary, bins, samples);
}

static void add_doubles(struct fc_summary *summary, unsigned wants, const struct fc_bins *bins,
                        uint64_t first, const double *values, size_t count) {
    for (size_t done = 0; done < count; done += FC_BATCH) {
        size_t size = count - done < FC_BATCH ? count - done : FC_BATCH;
        add_batch(summary, wants, bins,
                  (struct samples){FC_F64, values + done, first + done, size});
    }
}

static void add_floats(struct fc_summary *summary, const struct fc_reduction *reduction,
                       uint64_t first, const float *values, size_t count) {
    add_batch(summary, reduction->wants, &reduction->bins,
              (struct samples){FC_F32, values, first, count});
}

/* The short cut loses the samples' order, so a new record's position comes from a second look. */
static void add_uniform_batch(struct fc_summary *summary, const struct fc_reduction *reduction,
                              uint64_t first, union batch *batch) {
    struct samples samples = {FC_F32, batch->f32, first, FC_BATCH};
    unsigned wants = reduction->wants;
    summary->count += FC_BATCH;
    fc_exact_add(&summary->sum, make_and_sum_uniforms(reduction->stream.seed, first, batch->f32));
    if (wants & FC_WANT_SQUARES)
        sum_floats(summary, FC_WANT_SQUARES, samples, 0);
    if (wants & FC_WANT_HISTOGRAM)
        add_histogram(summary, &reduction->bins, samples);
    if ((wants & (FC_WANT_EXTREMES | FC_WANT_POSITIONS)) && holds_record(summary, samples)) {
        samples.values = generate_samples(&reduction->stream, first, FC_BATCH, batch);
        add_extremes(summary, wants & FC_WANT_POSITIONS, samples);
    }
}

static size_t size_of_first_batch(uint64_t first, uint64_t count) {
    size_t room = FC_BATCH - first % FC_BATCH;
    return count < room ? count : room;
}

static void add_stream(struct fc_summary *summary, const struct fc_reduction *reduction,
                       uint64_t first, uint64_t count) {
    const struct fc_stream *stream = &reduction->stream;
    union batch batch;
    while (count) {
        size_t size = size_of_first_batch(first, count);
        if (stream->dtype == FC_F64)
            add_doubles(summary, reduction->wants, &reduction->bins, first,
                        generate_samples(stream, first, size, &batch), size);
        else if (stream->dist == FC_UNIFORM && size == FC_BATCH)
            add_uniform_batch(summary, reduction, first, &batch);
        else
            add_floats(summary, reduction, first, generate_samples(stream, first, size, &batch),
                       size);
        first += size;
        count -= size;
    }
}

static void fill_samples(const struct fc_stream *stream, uint64_t first, size_t count, void *out) {
    union batch batch;
    size_t width = fc_dtype_bytes(stream->dtype);
    for (size_t done = 0; done < count;) {
        size_t size = size_of_first_batch(first + done, count - done);
        memcpy((char *)out + done * width, generate_samples(stream, first + done, size, &batch),
               size * width);
        done += size;
    }
}

#define PATH_NAMED(name)                                                                           \
    {                                                                                              \
        name, add_doubles, add_stream, fill_samples, fill_table, fill_buffer, make_normals,        \
            take_numbers                                                                           \
    }

#endif

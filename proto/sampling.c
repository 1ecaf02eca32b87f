#include "proto/sampling.h"

#include "proto/signature.h"

#include <string.h>

enum word {
    NUMERICS,
    ENGINE,
    SEED,
    DIST,
    DTYPE,
    MEAN,
    STDDEV,
    WANTS,
    BINS,
    LOW,
    HIGH,
    WORDS
};

enum kernel_part {
    STREAM,
    SOURCE,
    PARAMS,
    DATA,
    MEASURES, /* as bytes */
    CELLS,
    REPLICATES
};

farcall_value *fc_spec_of_stream(const struct fc_sampling *sampling) {
    const struct fc_reduction *reduction = &sampling->reduction;
    const uint64_t words[WORDS] = {[NUMERICS] = FC_NUMERICS,
                                   [ENGINE] = sampling->engine,
                                   [SEED] = reduction->stream.seed,
                                   [DIST] = reduction->stream.dist,
                                   [DTYPE] = reduction->stream.dtype,
                                   [MEAN] = fc_bits(reduction->stream.mean),
                                   [STDDEV] = fc_bits(reduction->stream.stddev),
                                   [WANTS] = reduction->wants,
                                   [BINS] = reduction->bins.count,
                                   [LOW] = fc_bits(reduction->bins.low),
                                   [HIGH] = fc_bits(reduction->bins.high)};
    return fc_vector_new(FARCALL_U64, WORDS, words);
}

/* The source is bytes, because a file's name need not be UTF-8. */
farcall_value *fc_spec_of_kernel(farcall_value *stream, const char *source, const double *values,
                                 unsigned count, farcall_value *data) {
    farcall_value *spec = fc_list_with_room(MEASURES);
    farcall_value_append(spec, stream);
    farcall_value_append(spec, farcall_value_bytes(source, strlen(source)));
    farcall_value_append(spec, fc_vector_new(FARCALL_F64, count, values));
    farcall_value_append(spec, data);
    return spec;
}

static void share_parts(farcall_value *spec, const farcall_value *kernel, size_t from, size_t to) {
    for (size_t part = from; part < to; part++)
        farcall_value_append(spec, fc_value_share(farcall_value_at(kernel, part)));
}

farcall_value *fc_spec_with_params(const farcall_value *kernel, const double *values) {
    farcall_value *spec = fc_list_with_room(farcall_value_length(kernel));
    share_parts(spec, kernel, 0, PARAMS);
    size_t count = farcall_value_length(fc_spec_param_array(kernel));
    farcall_value_append(spec, fc_vector_new(FARCALL_F64, count, values));
    share_parts(spec, kernel, PARAMS + 1, farcall_value_length(kernel));
    return spec;
}

farcall_value *fc_spec_with_measures(const farcall_value *kernel,
                                     const struct fc_measures *measures) {
    const void *bytes = measures->count ? (const void *)measures->items : "";
    farcall_value *spec = farcall_value_list();
    share_parts(spec, kernel, 0, MEASURES);
    farcall_value_append(spec,
                         farcall_value_bytes(bytes, measures->count * sizeof *measures->items));
    farcall_value_append(spec, farcall_value_uint(measures->cells));
    farcall_value_append(spec, farcall_value_uint(measures->replicates));
    return spec;
}

bool fc_spec_measures(const farcall_value *spec, struct fc_measures *measures) {
    const farcall_value *bytes = farcall_value_at(spec, MEASURES);
    if (farcall_value_type(bytes) != FARCALL_BYTES)
        return false;
    *measures = (struct fc_measures){
        .items = farcall_value_data(bytes),
        .count = bytes->size / sizeof *measures->items,
        .cells = (uint32_t)farcall_value_as_uint(farcall_value_at(spec, CELLS)),
        .replicates = (uint32_t)farcall_value_as_uint(farcall_value_at(spec, REPLICATES))};
    return true;
}

static bool are_known(const uint64_t *words) {
    bool has_bins = words[WANTS] & FC_WANT_HISTOGRAM;
    bool bins_are_sound = words[BINS] >= 1 && words[BINS] <= FC_MAX_BINS &&
                          fc_from_bits(words[LOW]) < fc_from_bits(words[HIGH]);
    return words[NUMERICS] == FC_NUMERICS && words[ENGINE] <= FC_CURAND_XORWOW &&
           words[DIST] <= FC_LOGNORMAL && words[DTYPE] <= FC_F64 && words[WANTS] <= FC_WANT_ALL &&
           (has_bins ? bins_are_sound : !words[BINS]);
}

bool fc_spec_read(const farcall_value *spec, struct fc_sampling *sampling, farcall_error **error) {
    const farcall_value *array = fc_spec_source(spec) ? farcall_value_at(spec, STREAM) : spec;
    const uint64_t *words = fc_elements_of(array, FARCALL_U64, WORDS);
    if (!words || !are_known(words))
        return fc_fail(error, FARCALL_PROTOCOL, "this worker does not know such samples");
    struct fc_stream stream = {words[SEED], (enum fc_dist)words[DIST], (enum fc_dtype)words[DTYPE],
                               fc_from_bits(words[MEAN]), fc_from_bits(words[STDDEV])};
    struct fc_bins bins = {fc_from_bits(words[LOW]), fc_from_bits(words[HIGH]),
                           (uint32_t)words[BINS]};
    *sampling =
        (struct fc_sampling){{stream, (unsigned)words[WANTS], bins}, (enum fc_engine)words[ENGINE]};
    return true;
}

const char *fc_spec_source(const farcall_value *spec) {
    const farcall_value *source = farcall_value_at(spec, SOURCE);
    return farcall_value_type(source) == FARCALL_BYTES ? farcall_value_data(source) : NULL;
}

const farcall_value *fc_spec_param_array(const farcall_value *spec) {
    return farcall_value_at(spec, PARAMS);
}

const farcall_value *fc_spec_data(const farcall_value *spec) {
    return farcall_value_at(spec, DATA);
}

bool fc_spec_params(const farcall_value *spec, double values[FC_MAX_PARAMS]) {
    const farcall_value *params = fc_spec_param_array(spec);
    size_t count = farcall_value_length(params);
    if (!fc_is_array_of(params, FARCALL_F64) || count > FC_MAX_PARAMS)
        return false;
    memset(values, 0, FC_MAX_PARAMS * sizeof *values);
    memcpy(values, farcall_value_data(params), count * sizeof *values);
    return true;
}

bool fc_specs_are_points(const farcall_value *a, const farcall_value *b) {
    return fc_spec_source(a) && !farcall_value_at(a, MEASURES) && !farcall_value_at(b, MEASURES) &&
           farcall_value_equal(farcall_value_at(a, STREAM), farcall_value_at(b, STREAM)) &&
           farcall_value_equal(farcall_value_at(a, SOURCE), farcall_value_at(b, SOURCE)) &&
           farcall_value_equal(fc_spec_data(a), fc_spec_data(b));
}

const char fc_stream_source[] = FC_SETTING_MARK
    "STREAMS 1\n"
    "FARCALL_PARAMS(seed_high, seed_low, dist, dtype, mean, stddev);\n"
    "FARCALL_OUTPUTS(value);\n"
    "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {\n"
    "    struct fc_stream stream = {(uint64_t)p->seed_high << 32 | (uint64_t)p->seed_low,\n"
    "                               (enum fc_dist)(int)p->dist, (enum fc_dtype)(int)p->dtype,\n"
    "                               p->mean, p->stddev};\n"
    "    out->value = fc_stream_element(&stream, farcall_index(rng));\n"
    "}\n";

unsigned fc_stream_params(const struct fc_stream *stream, double values[FC_MAX_PARAMS]) {
    const double params[] = {(uint32_t)(stream->seed >> 32),
                             (uint32_t)stream->seed,
                             stream->dist,
                             stream->dtype,
                             stream->mean,
                             stream->stddev};
    memcpy(values, params, sizeof params);
    return sizeof params / sizeof *params;
}

unsigned fc_most_points(size_t params, uint32_t bin_count) {
    /* With more, their results together would take too much memory. */
    const uint32_t most_bins = 1024;
    if (bin_count > most_bins)
        return 1;
    if (params * FC_MAX_POINTS > FC_MAX_PARAM_VALUES)
        return (unsigned)(FC_MAX_PARAM_VALUES / params);
    return FC_MAX_POINTS;
}

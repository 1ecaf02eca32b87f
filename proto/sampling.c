#include "proto/sampling.h"

#include "proto/error.h"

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
    PARAMS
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
    return farcall_value_array(FARCALL_U64, 1, &(uint64_t){WORDS}, words);
}

/* Takes over the first two. */
static farcall_value *join_parts(farcall_value *stream, farcall_value *source, const double *values,
                                 uint64_t count) {
    farcall_value *spec = farcall_value_list();
    farcall_value_append(spec, stream);
    farcall_value_append(spec, source);
    farcall_value_append(spec, farcall_value_array(FARCALL_F64, 1, &count, values));
    return spec;
}

/* The source is bytes, because a file's name need not be UTF-8. */
farcall_value *fc_spec_of_kernel(farcall_value *stream, const char *source, const double *values,
                                 unsigned count) {
    return join_parts(stream, farcall_value_bytes(source, strlen(source)), values, count);
}

farcall_value *fc_spec_with_params(const farcall_value *kernel, const double *values) {
    return join_parts(fc_value_share(farcall_value_at(kernel, STREAM)),
                      fc_value_share(farcall_value_at(kernel, SOURCE)), values,
                      farcall_value_length(fc_spec_param_array(kernel)));
}

static bool is_array(const farcall_value *value, farcall_dtype dtype) {
    return farcall_value_type(value) == FARCALL_ARRAY && farcall_value_dtype(value) == dtype;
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
    const uint64_t *words = farcall_value_data(array);
    if (!is_array(array, FARCALL_U64) || farcall_value_length(array) != WORDS || !are_known(words))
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

bool fc_spec_params(const farcall_value *spec, double values[FC_MAX_PARAMS]) {
    const farcall_value *params = fc_spec_param_array(spec);
    size_t count = farcall_value_length(params);
    if (!is_array(params, FARCALL_F64) || count > FC_MAX_PARAMS)
        return false;
    memset(values, 0, FC_MAX_PARAMS * sizeof *values);
    memcpy(values, farcall_value_data(params), count * sizeof *values);
    return true;
}

bool fc_specs_are_points(const farcall_value *a, const farcall_value *b) {
    return fc_spec_source(a) &&
           farcall_value_equal(farcall_value_at(a, STREAM), farcall_value_at(b, STREAM)) &&
           farcall_value_equal(farcall_value_at(a, SOURCE), farcall_value_at(b, SOURCE));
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

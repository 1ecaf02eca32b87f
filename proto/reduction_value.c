#include "proto/reduction_value.h"

#include <string.h>

/* What has no bearing is left out, and reads as 0. A small job's spec is much of its cost. */
farcall_value *fc_reduction_to_value(const struct fc_reduction *reduction) {
    const struct fc_stream *stream = &reduction->stream;
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "numerics", FC_NUMERICS);
    fc_put_count(map, "seed", stream->seed);
    fc_put_count(map, "wants", reduction->wants);
    if (stream->dtype != FC_F32)
        fc_put_count(map, "dtype", stream->dtype);
    if (stream->dist != FC_UNIFORM) {
        fc_put_count(map, "dist", stream->dist);
        fc_put_real(map, "mean", stream->mean);
        fc_put_real(map, "stddev", stream->stddev);
    }
    if (reduction->bins.count) {
        fc_put_real(map, "low", reduction->bins.low);
        fc_put_real(map, "high", reduction->bins.high);
        fc_put_count(map, "bins", reduction->bins.count);
    }
    return map;
}

bool fc_reduction_from_value(const farcall_value *value, struct fc_reduction *reduction) {
    uint64_t dist = fc_get_count(value, "dist"), dtype = fc_get_count(value, "dtype");
    uint64_t wants = fc_get_count(value, "wants"), bins = fc_get_count(value, "bins");
    if (fc_get_count(value, "numerics") != FC_NUMERICS || dist > FC_LOGNORMAL || dtype > FC_F64 ||
        wants > FC_WANT_ALL || bins > FC_MAX_BINS || !bins != !(wants & FC_WANT_HISTOGRAM))
        return false;
    *reduction = (struct fc_reduction){
        .stream = {fc_get_count(value, "seed"), (enum fc_dist)dist, (enum fc_dtype)dtype,
                   fc_get_real(value, "mean"), fc_get_real(value, "stddev")},
        .wants = (unsigned)wants,
        .bins = {fc_get_real(value, "low"), fc_get_real(value, "high"), (uint32_t)bins},
    };
    return !bins || reduction->bins.low < reduction->bins.high;
}

/* A summary is the list [words, sum, squares, bins]. These are its words, in order. */
static const size_t word_offsets[] = {
    offsetof(struct fc_summary, count),
    offsetof(struct fc_summary, min),
    offsetof(struct fc_summary, max),
    offsetof(struct fc_summary, argmin),
    offsetof(struct fc_summary, argmax),
    offsetof(struct fc_summary, nans),
    offsetof(struct fc_summary, positive_infinities),
    offsetof(struct fc_summary, negative_infinities),
    offsetof(struct fc_summary, first_nan),
    offsetof(struct fc_summary, first_nonfinite),
    offsetof(struct fc_summary, below),
    offsetof(struct fc_summary, above),
};
enum {
    WORDS = sizeof word_offsets / sizeof *word_offsets
};

static farcall_value *vector(farcall_dtype dtype, uint64_t length, const void *data) {
    return farcall_value_array(dtype, 1, &length, data);
}

static const void *vector_data(const farcall_value *value, farcall_dtype dtype, size_t length) {
    bool fits = farcall_value_dtype(value) == dtype && farcall_value_length(value) == length;
    return fits ? farcall_value_data(value) : NULL;
}

/* The position of the lowest digit that is not zero, then the digits up to the highest. */
static farcall_value *exact_to_value(struct fc_exact *sum) {
    int32_t words[1 + FC_EXACT_DIGITS];
    int low = 0, high = FC_EXACT_DIGITS;
    fc_exact_carry(sum);
    while (high > 0 && !sum->digits[high - 1])
        high--;
    while (low < high && !sum->digits[low])
        low++;
    words[0] = low;
    for (int k = low; k < high; k++)
        words[1 + k - low] = (int32_t)sum->digits[k];
    return vector(FARCALL_I32, (uint64_t)1 + high - low, words);
}

static bool exact_from_value(const farcall_value *value, struct fc_exact *sum) {
    size_t length = farcall_value_length(value);
    const int32_t *words = vector_data(value, FARCALL_I32, length);
    if (!words || !length || words[0] < 0 || (size_t)words[0] + length - 1 > FC_EXACT_DIGITS)
        return false;
    memset(sum, 0, sizeof *sum);
    for (size_t k = 1; k < length; k++)
        sum->digits[(size_t)words[0] + k - 1] = words[k];
    return true;
}

farcall_value *fc_summary_to_value(struct fc_summary *summary) {
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        memcpy(&words[i], (char *)summary + word_offsets[i], sizeof *words);
    farcall_value *list = farcall_value_list();
    farcall_value_append(list, vector(FARCALL_U64, WORDS, words));
    farcall_value_append(list, exact_to_value(&summary->sum));
    farcall_value_append(list, exact_to_value(&summary->squares));
    farcall_value_append(list, vector(FARCALL_U64, summary->bin_count, summary->bins));
    return list;
}

bool fc_summary_from_value(const farcall_value *value, struct fc_summary *summary) {
    const uint64_t *words = vector_data(farcall_value_at(value, 0), FARCALL_U64, WORDS);
    const uint64_t *bins = vector_data(farcall_value_at(value, 3), FARCALL_U64, summary->bin_count);
    if (!words || !bins || !exact_from_value(farcall_value_at(value, 1), &summary->sum) ||
        !exact_from_value(farcall_value_at(value, 2), &summary->squares))
        return false;
    for (size_t i = 0; i < WORDS; i++)
        memcpy((char *)summary + word_offsets[i], &words[i], sizeof *words);
    if (summary->bin_count)
        memcpy(summary->bins, bins, summary->bin_count * sizeof *bins);
    return true;
}

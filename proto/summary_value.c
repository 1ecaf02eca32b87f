#include "proto/summary_value.h"

#include <string.h>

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

/* The position of the lowest digit that is not zero, then the digits up to the highest. */
static farcall_value *exact_to_value(struct fc_exact *sum) {
    int32_t words[1 + FC_EXACT_DIGITS];
    fc_exact_carry(sum);
    struct fc_digit_range range = fc_exact_range(sum);
    words[0] = range.low;
    for (int k = range.low; k < range.high; k++)
        words[1 + k - range.low] = (int32_t)sum->digits[k];
    return fc_vector_new(FARCALL_I32, (uint64_t)1 + range.high - range.low, words);
}

static bool exact_from_value(const farcall_value *value, struct fc_exact *sum) {
    size_t length = farcall_value_length(value);
    const int32_t *words = fc_elements_of(value, FARCALL_I32, length);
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
    farcall_value *list = fc_list_with_room(4);
    farcall_value_append(list, fc_vector_new(FARCALL_U64, WORDS, words));
    farcall_value_append(list, exact_to_value(&summary->sum));
    farcall_value_append(list, exact_to_value(&summary->squares));
    farcall_value_append(list, fc_vector_new(FARCALL_U64, summary->bin_count, summary->bins));
    return list;
}

bool fc_summary_from_value(const farcall_value *value, struct fc_summary *summary) {
    const uint64_t *words = fc_elements_of(farcall_value_at(value, 0), FARCALL_U64, WORDS);
    const uint64_t *bins =
        fc_elements_of(farcall_value_at(value, 3), FARCALL_U64, summary->bin_count);
    if (!words || !bins || !exact_from_value(farcall_value_at(value, 1), &summary->sum) ||
        !exact_from_value(farcall_value_at(value, 2), &summary->squares))
        return false;
    for (size_t i = 0; i < WORDS; i++)
        memcpy((char *)summary + word_offsets[i], &words[i], sizeof *words);
    if (summary->bin_count)
        memcpy(summary->bins, bins, summary->bin_count * sizeof *bins);
    return true;
}

/* Numbers, the forms of option values, shell words, command lines and presets. */
#include "launcher/options/forms.h"
#include "launcher/options/indices.h"
#include "launcher/options/numbers.h"
#include "launcher/options/options.h"
#include "launcher/options/series.h"
#include "launcher/options/statistics.h"
#include "proto/support/words.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static bool taken(bool succeeded, farcall_error **error) {
    return fuzz_outcome(succeeded, error, FARCALL_BAD_INPUT);
}

/* The C library is the judge of what it can read too. */
static void read_as_whole(const char *text, uint64_t least, uint64_t most) {
    static const char hint[] = "the nearest is ";
    farcall_error *error = NULL;
    uint64_t number = 0;
    bool good = fc_parse_whole(text, least, most, &number, &error);
    const char *nearest = strstr(farcall_error_message(error), hint);
    if (nearest)
        number = strtoull(nearest + strlen(hint), NULL, 10);
    CHECK(!(good || nearest) || (number >= least && number <= most));
    if (taken(good, &error) && !strpbrk(text, "_^"))
        CHECK(strtod(text, NULL) == (double)number);
}

static void read_as_series(const char *text) {
    farcall_error *error = NULL;
    struct fc_series series;
    if (taken(fc_parse_series(text, &series, &error), &error)) {
        CHECK(series.count && series.count <= FARCALL_MAX_POINTS);
        CHECK(fc_is_series(text) || series.count == 1);
        bool is_one_range = !strchr(text, ',');
        for (size_t i = 0; i < series.count; i++)
            CHECK(isfinite(series.values[i]) &&
                  (!is_one_range || !i || series.values[i] != series.values[i - 1]));
    }
    free(series.values);
}

static void read_as_indices(const char *text) {
    struct fc_indices indices;
    uint64_t count = 0, last = 0;
    char written[FC_INDEX_BYTES];
    if (fc_indices_read(&indices, text))
        return;
    for (uint64_t index; count < 100 && fc_indices_next(&indices, &index, written); last = index)
        CHECK((!count++ || index > last) && strtoull(written, NULL, 10) == index);
    CHECK(count && count == (indices.total < 100 ? indices.total : 100));
}

static void read_as_numbers(const char *text) {
    farcall_error *error = NULL;
    struct fc_named_bins bins;
    double number;
    read_as_whole(text, 0, UINT64_MAX);
    read_as_whole(text, 1, UINT64_C(1) << 62);
    read_as_series(text);
    read_as_indices(text);
    if (taken(fc_parse_real(text, &number, &error), &error))
        CHECK(isfinite(number));
    if (taken(fc_parse_duration(text, &number, &error), &error))
        CHECK(number > 0 && number <= 1e9);
    if (taken(fc_parse_bins(text, &bins, &error), &error))
        CHECK(bins.bins.low < bins.bins.high && bins.bins.count && bins.bins.count <= FC_MAX_BINS);
}

static void quoting_keeps_the_words(const struct fc_words *words) {
    struct fc_buffer quoted = {0};
    struct fc_words again = {0};
    fc_quote_words(&quoted, words->items);
    CHECK(fc_words_split(&again, fc_buffer_text(&quoted)) && again.count == words->count);
    for (size_t i = 0; i < words->count; i++)
        CHECK(strcmp(again.items[i], words->items[i]) == 0);
    fc_words_release(&again);
    fc_buffer_release(&quoted);
}

static void expect_same(const farcall_options *a, const farcall_options *b) {
    CHECK(!a == !b && (!a || a->count == b->count));
    for (size_t i = 0; a && i < a->count; i++) {
        const struct fc_setting *x = a->settings[i], *y = b->settings[i];
        CHECK(x->option == y->option && strcmp(x->text, y->text) == 0);
        CHECK(x->whole == y->whole && x->real == y->real);
    }
}

/* Batch jobs and detached pools get their options this way. */
static void survive_rewriting(const farcall_options *options) {
    struct fc_buffer flags = {0};
    for (size_t i = 0; i < options->count; i++) {
        fc_buffer_printf(&flags, " --%s=", options->settings[i]->option->name);
        fc_quote_word(&flags, options->settings[i]->text);
    }
    farcall_options *again = farcall_options_new();
    CHECK(fc_options_read_text(again, fc_buffer_text(&flags), NULL));
    expect_same(options, again);
    farcall_options_free(again);
    fc_buffer_release(&flags);
}

static void make_sweep(const char *operations, const farcall_options *options) {
    farcall_error *error = NULL;
    farcall_sweep *sweep = farcall_sweep_new(operations, options, &error);
    if (!taken(sweep, &error))
        return;
    size_t size = farcall_sweep_size(sweep);
    farcall_job *last = farcall_sweep_job(sweep, size - 1, NULL);
    CHECK(size && size <= FARCALL_MAX_POINTS && last && !farcall_sweep_job(sweep, size, NULL));
    farcall_job_free(last);
    farcall_sweep_free(sweep);
}

/* The first word is the command. */
static void read_as_command(const struct fc_words *words) {
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_new();
    farcall_value *operands = farcall_options_read_arguments(
        options, words->items[0], words->count - 1, words->items + 1, &error);
    if (taken(operands, &error)) {
        CHECK(farcall_value_length(operands) + options->count < words->count);
        survive_rewriting(options);
        if (strcmp(words->items[0], "reduce") == 0 && farcall_value_length(operands))
            make_sweep(farcall_value_as_string(farcall_value_at(operands, 0)), options);
    }
    farcall_value_free(operands);
    farcall_options_free(options);
}

static farcall_options *load_preset(void) {
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse("-j 7 --preset ./site --gpus 3", &error);
    if (taken(options, &error))
        CHECK(fc_option_is(options, FC_OPT_WORKERS, "7") &&
              fc_option_is(options, FC_OPT_GPUS, "3"));
    return options;
}

static void read_as_preset(const char *data, size_t size) {
    fuzz_file("./site", data, size);
    farcall_options *options = load_preset();
    if (options && fuzz_is_plain(data, size)) {
        fuzz_windows_file("./site", data, size % 2);
        farcall_options *again = load_preset();
        expect_same(options, again);
        farcall_options_free(again);
    }
    farcall_options_free(options);
}

void fuzz_one(const char *data, size_t size) {
    struct fc_words words = {0};
    read_as_numbers(data);
    if (fc_words_split(&words, data) && words.count) {
        quoting_keeps_the_words(&words);
        read_as_command(&words);
    }
    fc_words_release(&words);
    read_as_preset(data, size);
}

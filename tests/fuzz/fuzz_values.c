/* A value as msgpack and as JSON, and the reductions, summaries and commands that it may hold. */
#include "launcher/json/plain.h"
#include "proto/codec.h"
#include "proto/command.h"
#include "proto/sampling.h"
#include "proto/summary_value.h"
#include "tests/fuzz/fuzz.h"

/* Contents that would trail the encoding become letters. */
static farcall_value *decode(const void *data, size_t size) {
    struct fc_message message;
    farcall_value *trailing = NULL;
    farcall_error *error = NULL;
    void *exact = memcpy(malloc(size), data, size);
    bool good = fc_decode(exact, size, &message, &trailing, &error);
    bool claims_much = farcall_error_status(error) == FARCALL_NO_MEMORY;
    fuzz_outcome(good, &error, claims_much ? FARCALL_NO_MEMORY : FARCALL_PROTOCOL);
    for (size_t i = 0; i < farcall_value_length(trailing); i++)
        memset(trailing->items[i]->data, 'x', trailing->items[i]->size);
    farcall_value_free(trailing);
    free(exact);
    CHECK(good || !message.body);
    return message.body;
}

static void survives_the_wire(farcall_value *value) {
    struct fc_buffer wire = {0};
    farcall_value *trailing = NULL;
    CHECK(fc_encode(&(struct fc_message){.type = FC_DONE, .body = value}, &wire, &trailing, NULL));
    farcall_value *again = decode(wire.data, wire.size);
    CHECK(again && (trailing || farcall_value_equal(value, again)));
    farcall_value_free(again);
    farcall_value_free(trailing);
    fc_buffer_release(&wire);
}

/* JSON has no way to write a key twice, or one that is not text. */
static bool has_plain_keys(const farcall_value *value) {
    for (size_t i = 0; farcall_value_at(value, i); i++) {
        const char *key = farcall_value_key(value, i);
        if (!has_plain_keys(farcall_value_at(value, i)) ||
            (key && (!fuzz_is_plain(key, value->items[2 * i]->size) ||
                     farcall_value_get(value, key) != farcall_value_at(value, i))))
            return false;
    }
    return true;
}

static void survives_json(const farcall_value *value, bool came_from_json) {
    char *text = farcall_value_to_json(value);
    CHECK(text);
    for (const char *at = text; *at; at++)
        CHECK((unsigned char)*at >= ' ' && *at != 0x7f);
    /* Reading base64 reserves a little more than the bytes, which may be more than is allowed. */
    bool is_small = strlen(text) <= FUZZ_LARGEST_CLAIM;
    if (came_from_json ||
        (is_small && has_plain_keys(value) && fc_value_check(value, "it", NULL))) {
        farcall_value *again = farcall_value_from_json(text, strlen(text), NULL);
        char *second_text = farcall_value_to_json(again);
        CHECK(again && strcmp(text, second_text) == 0);
        CHECK(farcall_value_length(again) == farcall_value_length(value));
        farcall_free(second_text);
        farcall_value_free(again);
    }
    farcall_free(text);
}

static void read_as_reduction(const farcall_value *value) {
    struct fc_sampling sampling;
    if (!fc_spec_read(value, &sampling, NULL))
        return;
    CHECK(sampling.reduction.bins.count <= FC_MAX_BINS);
    farcall_value *first = fc_spec_of_stream(&sampling);
    CHECK(fc_spec_read(first, &sampling, NULL));
    farcall_value *second = fc_spec_of_stream(&sampling);
    CHECK(farcall_value_equal(first, second));
    farcall_value_free(first);
    farcall_value_free(second);
}

/* As the coordinator does with a worker's result. */
static void read_as_summary(const farcall_value *value) {
    struct fc_summary part, total;
    uint32_t bins = (uint32_t)farcall_value_length(farcall_value_at(value, 3));
    CHECK(fc_summary_init(&part, bins) && fc_summary_init(&total, bins));
    if (fc_summary_from_value(value, &part)) {
        fc_summary_merge(&total, &part);
        fc_summary_statistics(&total);
        farcall_value *first = fc_summary_to_value(&total);
        CHECK(fc_summary_from_value(first, &part));
        farcall_value *second = fc_summary_to_value(&part);
        CHECK(farcall_value_equal(first, second));
        farcall_value_free(first);
        farcall_value_free(second);
    }
    fc_summary_release(&part);
    fc_summary_release(&total);
}

/* Likewise for a study, and for its state in a journal. */
static void read_as_measured(const farcall_value *value) {
    struct fc_measure histogram = {.bin_count = 2};
    struct fc_measures measures = {&histogram, .count = 1, .cells = 3, .replicates = 2};
    struct fc_measured *first = fc_measured_new(&measures), *second = fc_measured_new(&measures);
    uint64_t count = farcall_value_as_uint(farcall_value_at(value, 0));
    if (fc_measured_add_value(first, value, count, NULL)) {
        farcall_value *once = fc_measured_to_value(first);
        CHECK(fc_measured_add_value(second, once, count, NULL));
        farcall_value *twice = fc_measured_to_value(second);
        CHECK(farcall_value_equal(once, twice));
        farcall_value_free(once);
        farcall_value_free(twice);
    } else {
        CHECK(!first->count && !first->summaries->count && !first->kept->size);
    }
    fc_measured_free(first);
    fc_measured_free(second);
}

static void read_as_words(const farcall_value *value) {
    struct fc_words words = {0};
    fc_unpack_words(&words, value);
    farcall_value *packed = fc_pack_words((const char *const *)words.items, words.count);
    if (words.count && packed)
        CHECK(packed->size - value->size <= 1 && !memcmp(packed->data, value->data, value->size));
    farcall_value_free(packed);
    fc_words_release(&words);
}

static void examine(farcall_value *value, bool came_from_json) {
    if (!value)
        return;
    farcall_value *copy = farcall_value_copy(value);
    CHECK(farcall_value_equal(value, copy));
    farcall_value_free(copy);
    survives_the_wire(value);
    survives_json(value, came_from_json);
    read_as_reduction(value);
    read_as_summary(value);
    read_as_measured(value);
    read_as_words(value);
    fc_spec_params(value, (double[FC_MAX_PARAMS]){0});
    CHECK(!farcall_value_as_int(value) || !farcall_value_as_uint(value) ||
          (uint64_t)farcall_value_as_int(value) == farcall_value_as_uint(value));
    farcall_value_free(value);
}

/* An escape sends the whole text to jansson. */
static void plain_json_is_read_as_jansson_reads_it(const char *text, size_t size) {
    farcall_value *plain = fc_json_read_plain(text, size);
    if (!plain)
        return;
    struct fc_buffer wrapped = {0};
    fc_buffer_printf(&wrapped, "[\"\\n\",%.*s]", (int)size, text);
    farcall_value *list = farcall_value_from_json(wrapped.data, wrapped.size, NULL);
    CHECK(farcall_value_length(list) == 2 && farcall_value_equal(farcall_value_at(list, 1), plain));
    farcall_value_free(list);
    farcall_value_free(plain);
    fc_buffer_release(&wrapped);
}

void fuzz_one(const char *data, size_t size) {
    struct fc_buffer message = {0};
    fc_buffer_add(&message, (uint8_t[2 + FC_MESSAGE_FIELDS]){0x92 + FC_MESSAGE_FIELDS, FC_DONE},
                  2 + FC_MESSAGE_FIELDS);
    fc_buffer_add(&message, data, size);
    examine(decode(message.data, message.size), false);
    fc_buffer_release(&message);

    /* With no NUL after it, so that reading past its end shows. */
    char *exact = memcpy(malloc(size + !size), data, size);
    farcall_error *error = NULL;
    farcall_value *value = farcall_value_from_json(exact, size, &error);
    if (fuzz_outcome(value, &error, FARCALL_BAD_INPUT))
        CHECK(fc_value_check(value, "it", NULL));
    examine(value, true);
    plain_json_is_read_as_jansson_reads_it(exact, size);
    free(exact);
}

/* Values through the codec, the mailbox and JSON. test_calls.c sends them through a worker. */
#include "proto/mailbox.h"
#include "tests/unit/random_values.h"

#include <farcall.h>
#include <stdlib.h>

enum {
    MESSAGES = 3
};

struct post {
    struct fc_message sent[MESSAGES];
    size_t delivered;
    struct fc_buffer stream;
};

static void write_post(struct post *post, unsigned depth) {
    struct fc_outbox outbox = {0};
    *post = (struct post){0};
    for (struct fc_message *at = post->sent; at < post->sent + MESSAGES; at++) {
        *at = (struct fc_message){FC_DONE, {random_integer(), 0, 0, 0, random_integer()}, NULL};
        at->body = random_below(10) ? random_value(depth, false) : NULL;
        assert_true(fc_outbox_put(&outbox, at, NULL));
    }
    uint8_t piece[700];
    for (size_t size; (size = fc_outbox_take(&outbox, piece, 1 + random_below(sizeof piece)));)
        fc_buffer_add(&post->stream, piece, size);
    fc_outbox_release(&outbox);
}

static void release_post(struct post *post) {
    for (size_t i = 0; i < MESSAGES; i++)
        farcall_value_free(post->sent[i].body);
    fc_buffer_release(&post->stream);
}

static bool compare(void *context, const struct fc_message *message) {
    struct post *post = context;
    assert_true(post->delivered < MESSAGES);
    const struct fc_message *sent = &post->sent[post->delivered++];
    assert_int_equal(message->type, sent->type);
    assert_memory_equal(message->fields, sent->fields, sizeof sent->fields);
    assert_true(farcall_value_equal(message->body, sent->body));
    return true;
}

static void deliver_in_pieces(struct post *post, size_t first, size_t others) {
    struct fc_inbox inbox = {0};
    post->delivered = 0;
    for (size_t at = 0, size = first; at < post->stream.size; at += size, size = others) {
        size = size < post->stream.size - at ? size : post->stream.size - at;
        assert_true(
            fc_inbox_feed(&inbox, (uint8_t *)post->stream.data + at, size, compare, post, NULL));
    }
    assert_int_equal(post->delivered, MESSAGES);
    fc_inbox_release(&inbox);
}

static void messages_come_back_whole_or_byte_by_byte(void **state) {
    (void)state;
    for (int round = 0; round < 500; round++) {
        struct post post;
        write_post(&post, 5);
        deliver_in_pieces(&post, SIZE_MAX, SIZE_MAX);
        deliver_in_pieces(&post, 1, 1);
        release_post(&post);
    }
}

static void a_stream_may_be_cut_at_any_byte(void **state) {
    (void)state;
    size_t longest = 0;
    for (int round = 0; round < 30; round++) {
        struct post post;
        write_post(&post, 2);
        for (size_t cut = 0; cut <= post.stream.size; cut++)
            deliver_in_pieces(&post, cut, SIZE_MAX);
        longest = post.stream.size > longest ? post.stream.size : longest;
        release_post(&post);
    }
    assert_true(longest > FC_INLINE_BLOB);
}

static bool check_damaged(void *context, const struct fc_message *message) {
    (void)context;
    assert_true(!message->body || fc_value_check(message->body, "it", NULL));
    return true;
}

static void a_damaged_stream_gives_sound_values_or_an_error(void **state) {
    (void)state;
    unsigned refused = 0;
    for (int round = 0; round < 2000; round++) {
        struct post post;
        struct fc_inbox inbox = {0};
        farcall_error *error = NULL;
        write_post(&post, 3);
        post.stream.data[random_below(post.stream.size)] = (char)random_bits();
        bool accepted = fc_inbox_feed(&inbox, (uint8_t *)post.stream.data, post.stream.size,
                                      check_damaged, NULL, &error);
        assert_int_equal(accepted, !error);
        refused += !accepted;
        farcall_error_free(error);
        fc_inbox_release(&inbox);
        release_post(&post);
    }
    assert_true(refused > 100);
}

static farcall_value *parse(const char *text, farcall_error **error) {
    return farcall_value_from_json(text, strlen(text), error);
}

static void values_come_back_from_json(void **state) {
    (void)state;
    for (int round = 0; round < 2000; round++) {
        farcall_error *error = NULL;
        farcall_value *value = random_value(4, true);
        char *text = farcall_value_to_json(value);
        farcall_value *back = parse(text, &error);
        if (!farcall_value_equal(value, back))
            fail_msg("%s %.2000s", farcall_error_message(error), text);
        farcall_value_free(value);
        farcall_value_free(back);
        farcall_free(text);
    }
}

static void expect_json(farcall_value *value, const char *expected) {
    char *text = farcall_value_to_json(value);
    assert_string_equal(text, expected);
    farcall_free(text);
    farcall_value_free(value);
}

static void ascii_is_escaped_only_where_it_must_be(void **state) {
    (void)state;
    for (int code = 1; code < 128; code++) {
        char text[] = {'a', (char)code, 'z', '\0'}, spelling[8] = {(char)code}, expected[64];
        if (code == '"' || code == '\\')
            snprintf(spelling, sizeof spelling, "\\%c", code);
        else if (code == '\n' || code == '\t')
            snprintf(spelling, sizeof spelling, "\\%c", code == '\n' ? 'n' : 't');
        else if (code < ' ' || code == 127)
            snprintf(spelling, sizeof spelling, "\\u%04x", (unsigned)code);
        farcall_value *map = farcall_value_map();
        farcall_value_put(map, text, farcall_value_string(text));
        snprintf(expected, sizeof expected, "{\"a%sz\":\"a%sz\"}", spelling, spelling);
        expect_json(map, expected);
    }
    expect_json(fc_value_blob(FARCALL_STRING, "a\0z", 3), "\"a\\u0000z\"");
    expect_json(farcall_value_string(""), "\"\"");
}

static void json_is_read_as_written_by_hand(void **state) {
    static const char *const cases[][2] = {
        {" [9223372036854775807, 9223372036854775808,-9223372036854775808]\r\n",
         "[9223372036854775807,9223372036854775808,-9223372036854775808]"},
        {"[\"\\\\\",18446744073709551615,\"18446744073709551615\",18446744073709551615.0]",
         "[\"\\\\\",18446744073709551615,\"18446744073709551615\",1.8446744073709552e+19]"},
        {"{\"$uint\":\"7\"}", "7"},
        {"1e9", "1000000000.0"},
        {"{\"$array\":{\"data\":[-128,1e2],\"dtype\":\"i8\"}}",
         "{\"$array\":{\"dtype\":\"i8\",\"shape\":[2],\"data\":[-128,100]}}"},
        {"{\"$float\":1,\"other\":2}", "{\"$float\":1,\"other\":2}"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_json(parse(cases[i][0], NULL), cases[i][1]);
}

static void bad_json_is_refused_with_its_cause(void **state) {
    static const char *const cases[][2] = {
        {"", "bad JSON"},
        {"[1,]", "column 4"},
        {"[1,\n2 3]", "line 2"},
        {"[18446744073709551615,x]", "column 23"},
        {"1 2", "end of file expected"},
        {"{\"a\":1,\"a\":2}", "duplicate object key"},
        {"\"\xff\"", "0xff"},
        {"[NaN]", "$float"},
        {"Infinity", "$float"},
        {"1e999", "overflow"},
        {"18446744073709551616", "below 2^64"},
        {"-9223372036854775809", "below -2^63"},
        {"{\"$uint\":\"-1\"}", "below 2^64"},
        {"{\"$float\":\"NaN\"}", "$float takes"},
        {"{\"$bytes\":\"YQ\"}", "base64"},
        {"{\"$bytes\":7}", "base64"},
        {"{\"$map\":[]}", "$map takes"},
        {"{\"$array\":[1]}", "takes the form"},
        {"{\"$array\":{\"dtype\":\"float32\",\"data\":[]}}", "did you mean 'f32'"},
        {"{\"$array\":{\"dtype\":\"u8\",\"data\":[1,256]}}", "data[1]"},
        {"{\"$array\":{\"dtype\":\"u8\",\"data\":[-1]}}", "data[0]"},
        {"{\"$array\":{\"dtype\":\"i8\",\"data\":[-129]}}", "data[0]"},
        {"{\"$array\":{\"dtype\":\"i64\",\"data\":[9223372036854775808]}}", "data[0]"},
        {"{\"$array\":{\"dtype\":\"i32\",\"data\":[1.5]}}", "fits i32"},
        {"{\"$array\":{\"dtype\":\"f32\",\"data\":[1e39]}}", "fits f32"},
        {"{\"$array\":{\"dtype\":\"u8\",\"shape\":[2,2],\"data\":[1]}}", "calls for 4"},
        {"{\"$array\":{\"dtype\":\"u8\",\"shape\":[1e9,1e9],\"data\":[]}}", "larger than 16 GiB"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        farcall_error *error = NULL;
        assert_null(parse(cases[i][0], &error));
        assert_error(&error, FARCALL_BAD_INPUT, cases[i][1]);
    }
}

static farcall_value *parse_nested(size_t depth, farcall_error **error) {
    static char text[200000];
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    return farcall_value_from_json(text, 2 * depth, error);
}

static void json_past_the_limits_is_refused(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_value *deepest = parse_nested(FARCALL_MAX_DEPTH, NULL);
    assert_non_null(deepest);
    farcall_value_free(deepest);
    assert_null(parse_nested(FARCALL_MAX_DEPTH + 1, &error));
    assert_error(&error, FARCALL_BAD_INPUT, "more than 24 deep");
    assert_null(parse_nested(100000, &error));
    assert_error(&error, FARCALL_BAD_INPUT, "more than 24 deep");
    char *huge = calloc(FARCALL_MAX_JSON + 1, 1);
    assert_null(farcall_value_from_json(huge, FARCALL_MAX_JSON + 1, &error));
    assert_error(&error, FARCALL_BAD_INPUT, "longer than 256 MiB");
    free(huge);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_come_back_whole_or_byte_by_byte),
        cmocka_unit_test(a_stream_may_be_cut_at_any_byte),
        cmocka_unit_test(a_damaged_stream_gives_sound_values_or_an_error),
        cmocka_unit_test(values_come_back_from_json),
        cmocka_unit_test(ascii_is_escaped_only_where_it_must_be),
        cmocka_unit_test(json_is_read_as_written_by_hand),
        cmocka_unit_test(bad_json_is_refused_with_its_cause),
        cmocka_unit_test(json_past_the_limits_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

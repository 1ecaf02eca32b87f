/* The store's decisions, read from the messages that it gives. */
#include "launcher/store/store.h"
#include "tests/unit/random_values.h"

#include <stdlib.h>

enum {
    ASSETS = 300
};

static struct fc_store store;
static farcall_value *assets[ASSETS];
static struct fc_buffer said;
static bool is_held[ASSETS];

/* Asset k has 10 + k bytes. */
static farcall_value *make_asset(enum fc_asset_type type, size_t k) {
    static const char zeros[10 + ASSETS];
    farcall_value *contents = farcall_value_bytes(zeros, 10 + k);
    farcall_value *asset = fc_asset_new(type, contents, "");
    farcall_value_free(contents);
    return asset;
}

static int make_assets(void **state) {
    (void)state;
    for (size_t k = 0; k < ASSETS; k++)
        assets[k] = make_asset(FC_ASSET_ENVIRONMENT, k);
    return 0;
}

static int free_assets(void **state) {
    (void)state;
    for (size_t k = 0; k < ASSETS; k++)
        farcall_value_free(assets[k]);
    return 0;
}

static int release_store(void **state) {
    (void)state;
    fc_store_release(&store);
    fc_buffer_release(&said);
    memset(is_held, 0, sizeof is_held);
    return 0;
}

static void act_as_executor(void *context, const struct fc_message *message) {
    bool is_asset = message->type == FC_ASSET;
    const farcall_value *hash =
        is_asset ? farcall_value_at(message->body, FC_ASSET_HASH) : message->body;
    size_t k = 0;
    (void)context;
    while (!farcall_value_equal(farcall_value_at(assets[k], FC_ASSET_HASH), hash))
        assert_true(++k < ASSETS);
    assert_true(is_asset ||
                (message->type == FC_FORGET && message->fields[0] == FC_ASSET_ENVIRONMENT));
    assert_true(is_held[k] != is_asset);
    is_held[k] = is_asset;
    fc_buffer_printf(&said, "%c%zu", is_asset ? '+' : '-', k);
}

/* A task's assets are digits. What is expected has + for each one sent and - for each forgotten. */
static void expect(const char *task, const char *expected) {
    farcall_value *needed[10];
    for (size_t i = 0; task[i]; i++)
        needed[i] = assets[task[i] - '0'];
    fc_buffer_reset(&said);
    fc_store_provide(&store, needed, strlen(task), act_as_executor, NULL);
    assert_string_equal(fc_buffer_text(&said), expected);
}

static void count_message(void *count, const struct fc_message *message) {
    (void)message;
    ++*(size_t *)count;
}

/* Frees the asset. */
static size_t count_messages_for(farcall_value *asset) {
    size_t count = 0;
    fc_store_provide(&store, &asset, 1, count_message, &count);
    farcall_value_free(asset);
    return count;
}

static void an_asset_is_sent_once_to_each_executor(void **state) {
    (void)state;
    fc_store_init(&store, FC_EXECUTOR_BUDGET);
    expect("", "");
    expect("1", "+1");
    expect("1", "");
    expect("2122", "+2");
    expect("1", "");
    release_store(NULL);
    expect("1", "+1");
}

static void assets_are_the_same_by_type_and_contents(void **state) {
    (void)state;
    fc_store_init(&store, FC_EXECUTOR_BUDGET);
    assert_int_equal(count_messages_for(make_asset(FC_ASSET_LIBRARY, 1)), 1);
    assert_int_equal(count_messages_for(make_asset(FC_ASSET_ENVIRONMENT, 1)), 1);
    assert_int_equal(count_messages_for(make_asset(FC_ASSET_LIBRARY, 1)), 0);
}

static void the_least_recently_used_goes_first(void **state) {
    (void)state;
    fc_store_init(&store, (struct fc_store_budget){.bytes = 1000, .count = 3});
    expect("123", "+1+2+3");
    expect("1", "");
    expect("4", "-2+4");
    expect("2", "-3+2");
}

static void bytes_are_freed_before_more_are_sent(void **state) {
    (void)state;
    fc_store_init(&store, (struct fc_store_budget){.bytes = 10 + 11 + 12, .count = 100});
    expect("012", "+0+1+2");
    expect("9", "-0-1+9");
}

static void a_task_keeps_its_own_assets_even_past_the_budget(void **state) {
    (void)state;
    fc_store_init(&store, (struct fc_store_budget){.bytes = 1000, .count = 2});
    expect("12", "+1+2");
    expect("31", "-2+3");
    expect("4531", "+4+5");
    expect("6", "-3-1-4+6");
}

static void a_malformed_asset_is_passed_on(void **state) {
    (void)state;
    fc_store_init(&store, (struct fc_store_budget){.bytes = 1000, .count = 1});
    farcall_value *short_hash = farcall_value_list();
    farcall_value_append(short_hash, farcall_value_bytes("x", 1));
    assert_int_equal(count_messages_for(short_hash), 1);
    count_messages_for(farcall_value_list());
    count_messages_for(farcall_value_int(1));
    assert_int_equal(count_messages_for(make_asset(FC_ASSET_LIBRARY, 1)), 2);
}

static void any_task_finds_its_assets_within_the_budget(void **state) {
    const struct fc_store_budget budget = {.bytes = 15000, .count = 100};
    (void)state;
    fc_store_init(&store, budget);
    for (int round = 0; round < 5000; round++) {
        farcall_value *needed[4];
        size_t numbers[4], count = 1 + random_below(4), held = 0, bytes = 0;
        for (size_t i = 0; i < count; i++) {
            numbers[i] = random_below(ASSETS);
            needed[i] = assets[numbers[i]];
        }
        fc_store_provide(&store, needed, count, act_as_executor, NULL);
        for (size_t i = 0; i < count; i++)
            assert_true(is_held[numbers[i]]);
        for (size_t k = 0; k < ASSETS; k++) {
            held += is_held[k];
            bytes += is_held[k] * (10 + k);
        }
        assert_true(held <= budget.count && bytes <= budget.bytes && bytes == store.bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_asset_is_sent_once_to_each_executor, release_store),
        cmocka_unit_test_teardown(assets_are_the_same_by_type_and_contents, release_store),
        cmocka_unit_test_teardown(the_least_recently_used_goes_first, release_store),
        cmocka_unit_test_teardown(bytes_are_freed_before_more_are_sent, release_store),
        cmocka_unit_test_teardown(a_task_keeps_its_own_assets_even_past_the_budget, release_store),
        cmocka_unit_test_teardown(a_malformed_asset_is_passed_on, release_store),
        cmocka_unit_test_teardown(any_task_finds_its_assets_within_the_budget, release_store),
    };
    return cmocka_run_group_tests(tests, make_assets, free_assets);
}

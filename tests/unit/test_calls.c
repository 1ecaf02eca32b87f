/* Calls through the library, on real workers: values, limits, state, prints and rebuilds. */
#include "launcher/call/elf.h"
#include "launcher/jobs/job.h"
#include "proto/call.h"
#include "tests/unit/calls.h"

static void values_come_back_from_a_worker(void **state) {
    enum {
        CALLS = 1000
    };
    farcall_value *sent[CALLS];
    farcall_future *futures[CALLS];
    (void)state;
    open_pool("2");
    for (size_t i = 0; i < CALLS; i++) {
        sent[i] = i ? random_container(false, 5, false) : nested_lists(FARCALL_MAX_DEPTH);
        futures[i] = submit_value("all", farcall_value_copy(sent[i]), NULL);
    }
    for (size_t i = 0; i < CALLS; i++) {
        farcall_value *back = take_result(futures[i]);
        assert_true(farcall_value_equal(back, sent[i]));
        farcall_value_free(back);
        farcall_value_free(sent[i]);
    }
}

static void assert_refused(farcall_value *arguments, const char *part) {
    farcall_error *error = NULL;
    assert_null(farcall_job_call(plugin, "all", arguments, NULL, &error));
    assert_error(&error, FARCALL_BAD_INPUT, part);
    farcall_value_free(arguments);
}

static farcall_value *repeated(farcall_value *item, size_t count) {
    farcall_value *list = farcall_value_list();
    while (count--)
        farcall_value_append(list, farcall_value_copy(item));
    farcall_value_free(item);
    return list;
}

static void arguments_past_the_limits_are_refused(void **state) {
    (void)state;
    const uint64_t no_extents[FARCALL_MAX_RANK] = {0};
    assert_refused(farcall_value_int(1), "must be a list");
    assert_refused(repeated(NULL, 1), "incomplete");
    assert_refused(nested_lists(FARCALL_MAX_DEPTH + 1), "more than 24 deep");
    assert_refused(repeated(farcall_value_nil(), FARCALL_MAX_ITEMS), "more than 4000000 values");
    assert_refused(repeated(fc_value_blob(FARCALL_BYTES, NULL, 1 << 24), 1025), "than 16 GiB");
    assert_refused(
        repeated(farcall_value_array(FARCALL_U8, FARCALL_MAX_RANK, no_extents, NULL), 300000),
        "64 MiB");
}

static void bad_results_fail_their_task_and_spare_the_executor(void **state) {
    static const char *const cases[][3] = {
        {"null_data", "[]", "Only host data leaves a worker"},
        {"half_mapped", "[]", "Only host data leaves a worker"},
        {"raw_pointer", "[]", "Only host data leaves a worker"},
        {"nested", "[25]", "more than 24 deep"},
        {"nested", "[1000000]", "more than 24 deep"},
        {"circular", "[]", "more than 24 deep"},
        {"many", "[4000000]", "more than 4000000 values"},
        {"many", "[300000]", "64 MiB"},
        {"counting", "[4294967297]", "larger than 16 GiB"},
        {"counting", "[18446744073709551615]", "larger than 16 GiB"},
        {"risky", "[13,\"fail\"]", "risky: number 13 is unlucky"},
    };
    (void)state;
    open_pool("1");
    uint64_t pid = ask("pid", NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(submit(cases[i][0], cases[i][1], NULL), FARCALL_TASK_FAILED, cases[i][2]);
    assert_int_equal(ask("pid", NULL), pid);
}

static void unpack_converts_or_names_the_argument(void **state) {
    static const char *const cases[][2] = {
        {"[true]", "at least 4 arguments, and was given 1"},
        {"[true,1,1,1,\"\",1,1]", "at most 6 arguments"},
        {"[1,1,1,1]", "argument 1 is an integer, and must be true or false"},
        {"[true,1.5,1,1]", "argument 2 is a float"},
        {"[true,9223372036854775808,1,1]", "fits int64"},
        {"[true,1,-1,1]", "from 0 up"},
        {"[true,1,1,\"1\"]", "argument 4 is a string"},
        {"[true,1,1,1,\"\",[1]]", "argument 6 is a list, and must be an array"},
    };
    (void)state;
    open_pool("1");
    assert_gives(submit("typed", "[false,0,1e9,2]", NULL),
                 "[false,0,1000000000,2.0,\"unset\",null]");
    assert_gives(submit("typed",
                        "[true,-3,0,0.5,\"x\",{\"$array\":{\"dtype\":\"u8\",\"data\":[97]}}]",
                        NULL),
                 "[true,-3,0,0.5,\"x\",{\"$bytes\":\"YQ==\"}]");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(submit("typed", cases[i][0], NULL), FARCALL_TASK_FAILED, cases[i][1]);
}

static void state_stays_on_its_worker_until_a_restart(void **state) {
    (void)state;
    open_pool("2");
    assert_gives(submit("keep", "[\"a\",\"first\"]", "--on 1"), "null");
    assert_gives(submit("require", "[\"a\"]", "--on 1"), "\"first\"");
    assert_fails(submit("require", "[\"a\"]", "--on 0"), FARCALL_TASK_FAILED, "no state 'a'");
    assert_false(has_printed("destroyed"));
    assert_gives(submit("keep", "[\"a\",\"second\"]", "--on 1"), "null");
    assert_true(has_printed("[1] destroyed first\n"));
    assert_gives(submit("keep", "[\"b\",\"third\"]", "--on 1"), "null");
    assert_gives(submit("keep", "[\"b\"]", "--on 1"), "null");
    assert_true(has_printed("[1] destroyed third\n"));
    assert_gives(submit("require", "[\"a\"]", "--on 1"), "\"second\"");
    assert_fails(submit("risky", "[0,\"exit\"]", "--on 1"), FARCALL_CRASHED, "status 0");
    assert_fails(submit("require", "[\"a\"]", "--on 1"), FARCALL_TASK_FAILED, "'a' is lost");
}

static void prints_arrive_before_the_result(void **state) {
    (void)state;
    open_pool("1");
    for (int round = 0; round < 100; round++) {
        assert_gives(submit("chatter", round ? "[1]" : "[20000]", NULL), "\"done\"");
        assert_true(has_printed(round ? "[0] line 0\n" : "[0] line 19999\n"));
        assert_true(has_printed("[0] b\033[2J\n[0] no newline\n"));
        fc_buffer_reset(&prints);
    }
}

static void a_call_cannot_change_how_later_tasks_round(void **state) {
    (void)state;
    open_pool("1");
    assert_gives(submit("round_upward", "[]", NULL), "0");
    assert_true(ask("rounds_to_nearest", NULL));
}

static void jobs_share_one_reading_of_their_library(void **state) {
    (void)state;
    farcall_job *a = farcall_job_call(plugin, "echo", NULL, NULL, NULL);
    farcall_job *b = farcall_job_call(plugin, "all", NULL, NULL, NULL);
    assert_ptr_equal(a->assets->items[0], b->assets->items[0]);
    assert_true(a->plan.duration_key && b->plan.duration_key &&
                a->plan.duration_key != b->plan.duration_key);
    farcall_job_free(a);
    farcall_job_free(b);
}

static void a_change_is_seen_soon_after_a_burst_of_jobs(void **state) {
    (void)state;
    char folder[] = "/tmp/farcall-burst-XXXXXX", link[64];
    farcall_error *error = NULL;
    assert_non_null(mkdtemp(folder));
    snprintf(link, sizeof link, "%s/lib.so", folder);
    assert_int_equal(symlink(plugin, link), 0);
    for (int i = 0; i < 10000; i++)
        farcall_job_free(farcall_job_call(link, "echo", NULL, NULL, &error));
    assert_null(error);
    unlink(link);
    rmdir(folder);
    usleep(2000);
    assert_null(farcall_job_call(link, "echo", NULL, NULL, &error));
    assert_error(&error, FARCALL_BAD_INPUT, "No such file");
}

/* The headers lie at the two ends of the file. */
static void a_damaged_library_is_refused_or_read_within_bounds(void **state) {
    (void)state;
    farcall_job *job = farcall_job_call(plugin, "echo", NULL, NULL, NULL);
    const farcall_value *whole = farcall_value_at(job->assets->items[0], FC_ASSET_CONTENTS);
    for (int round = 0; round < 3000; round++) {
        bool is_cut = round % 3 == 0;
        farcall_error *error = NULL;
        farcall_value *image =
            farcall_value_bytes(whole->data, is_cut ? random_below(whole->size) : whole->size);
        for (int i = 0; i < 20 && !is_cut; i++)
            image->data[i % 2 ? random_below(2500) : image->size - 1 - random_below(2500)] =
                (char)random_bits();
        farcall_value *functions = fc_elf_prepare(image, "lib.so", &error);
        assert_true(!functions || !is_cut);
        if (!functions)
            assert_error(&error, FARCALL_BAD_INPUT, "lib.so is ");
        farcall_value_free(functions);
        farcall_value_free(image);
    }
    farcall_job_free(job);
}

static void a_job_that_saves_its_result_keeps_its_number(void **state) {
    (void)state;
    farcall_job *job = farcall_job_call(plugin, "all", NULL, NULL, NULL);
    farcall_job *numbered = farcall_job_numbered(job, 7, 2, NULL, NULL);
    farcall_job *saving = farcall_job_saving(numbered, "never_written.npy", NULL);
    assert_non_null(saving);
    struct fc_journal_job place = fc_job_for_journal(saving);
    assert_true(place.is_numbered);
    assert_int_equal(place.key.number, 7);
    farcall_job_free(saving);
    farcall_job_free(numbered);
    farcall_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(values_come_back_from_a_worker, close_pool),
        cmocka_unit_test(arguments_past_the_limits_are_refused),
        cmocka_unit_test_teardown(bad_results_fail_their_task_and_spare_the_executor, close_pool),
        cmocka_unit_test_teardown(unpack_converts_or_names_the_argument, close_pool),
        cmocka_unit_test_teardown(state_stays_on_its_worker_until_a_restart, close_pool),
        cmocka_unit_test_teardown(prints_arrive_before_the_result, close_pool),
        cmocka_unit_test_teardown(a_call_cannot_change_how_later_tasks_round, close_pool),
        cmocka_unit_test(jobs_share_one_reading_of_their_library),
        cmocka_unit_test(a_job_that_saves_its_result_keeps_its_number),
        cmocka_unit_test(a_change_is_seen_soon_after_a_burst_of_jobs),
        cmocka_unit_test(a_damaged_library_is_refused_or_read_within_bounds),
    };
    find_built_files();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

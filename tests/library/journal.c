/* Journals through the library. Each case has a folder of its own, which is its current one. */
#include "tests/library/support.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 4,
    CALLS = 100
};

static int enter_folder(void **state) {
    static char path[64];
    *state = strcpy(path, "/tmp/farcall-journal-XXXXXX");
    return !mkdtemp(path) || chdir(path);
}

static int remove_folder(void **state) {
    return unlink("j") || rmdir(*state);
}

/* `count` answers differently each time that it runs. */
static void equal_jobs_each_have_their_own_result(void **state) {
    (void)state;
    for (int calls = 2; calls <= 3; calls++) {
        farcall_pool *pool = open_pool("--journal j");
        assert_int_equal(take_number(call(pool, "count", 0)), 1);
        assert_int_equal(take_number(call(pool, "count", 0)), 2);
        if (calls == 3)
            assert_int_equal(take_number(call(pool, "count", 0)), 1); /* on a new worker */
        farcall_pool_close(pool);
    }
}

static void other_work_is_refused_when_it_comes_first(void **state) {
    farcall_error *error = NULL;
    farcall_job *other = make_call("echo", 2);
    farcall_pool *pool = open_pool("--journal j");
    (void)state;
    assert_int_equal(take_number(call(pool, "echo", 1)), 1);
    farcall_pool_close(pool);

    pool = open_pool("--journal j");
    assert_null(farcall_submit(pool, other, &error));
    assert_int_equal(farcall_error_status(error), FARCALL_BAD_INPUT);
    assert_int_equal(take_number(call(pool, "echo", 1)), 1);
    assert_int_equal(take_number(farcall_submit(pool, other, NULL)), 2);
    farcall_pool_close(pool);
    farcall_error_free(error);
    farcall_job_free(other);
}

static void what_runs_on_all_workers_runs_again(void **state) {
    farcall_job *job = make_call("count", 0);
    (void)state;
    for (int run = 0; run < 2; run++) {
        farcall_pool *pool = open_pool("--journal j");
        assert_int_equal(take_number(call(pool, "echo", 1)), 1);
        assert_int_equal(take_status(farcall_submit_on_all(pool, job, NULL)), FARCALL_OK);
        assert_int_equal(take_number(call(pool, "count", run)), 2);
        farcall_pool_close(pool);
    }
    farcall_job_free(job);
}

static void a_job_may_bring_its_own_journal_and_the_deepest_value(void **state) {
    farcall_value *arguments = farcall_value_int(7);
    farcall_pool *pools[] = {open_pool(""), open_pool("--setup 'sleep 100'")};
    (void)state;
    for (int depth = 0; depth < FARCALL_MAX_DEPTH; depth++) {
        farcall_value *outer = farcall_value_list();
        farcall_value_append(outer, arguments);
        arguments = outer;
    }
    for (int run = 0; run < 2; run++) {
        farcall_options *options = farcall_options_parse("--journal j", NULL);
        farcall_job *job =
            farcall_job_call(getenv("TEST_FUNCTIONS"), "echo", arguments, options, NULL);
        farcall_future *future = farcall_submit(pools[run], job, NULL);
        assert_true(farcall_future_wait(future, 50));
        assert_true(farcall_value_equal(farcall_future_result(future, NULL),
                                        farcall_value_at(arguments, 0)));
        farcall_pool_close(pools[run]);
        farcall_future_free(future);
        farcall_job_free(job);
        farcall_options_free(options);
    }
    farcall_value_free(arguments);
}

struct caller {
    pthread_t thread;
    farcall_pool *pool;
    int64_t first, results[CALLS];
};

static void *call_in_a_chain(void *context) {
    struct caller *caller = context;
    farcall_future *futures[CALLS];
    for (int i = 0; i < CALLS; i++)
        futures[i] = call_after(caller->pool, "count", caller->first + i,
                                i % 10 ? futures + i - 1 : NULL, i % 10 != 0);
    for (int i = 0; i < CALLS; i++)
        caller->results[i] = take_number(futures[i]);
    return NULL;
}

static void threads_resume_in_any_order(void **state) {
    struct caller runs[2][THREADS];
    (void)state;
    for (int run = 0; run < 2; run++) {
        farcall_pool *pool = open_pool("--journal j -j 2");
        for (int i = 0; i < THREADS; i++) {
            struct caller *caller = &runs[run][run ? THREADS - 1 - i : i];
            *caller = (struct caller){.pool = pool, .first = (caller - runs[run]) * CALLS};
            pthread_create(&caller->thread, NULL, call_in_a_chain, caller);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(runs[run][i].thread, NULL);
        farcall_pool_close(pool);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_true(runs[0][i].results[CALLS - 1] > 0);
        assert_memory_equal(runs[0][i].results, runs[1][i].results, sizeof runs[0][i].results);
    }
}

static uint64_t samples_done(farcall_future *future) {
    farcall_value *progress = farcall_future_progress(future);
    uint64_t done = farcall_value_as_uint(farcall_value_get(progress, "done"));
    farcall_value_free(progress);
    return done;
}

static farcall_future *sum(farcall_pool *pool, const char *flags) {
    farcall_options *options = farcall_options_parse(flags, NULL);
    farcall_job *job = farcall_job_reduce("sum", options, NULL);
    farcall_future *future = farcall_submit(pool, job, NULL);
    farcall_job_free(job);
    farcall_options_free(options);
    return future;
}

static void a_cancelled_reduction_goes_on_exactly_where_it_was(void **state) {
    farcall_pool *pool = open_pool("--journal j");
    farcall_future *future = sum(pool, "--count 2^24 --chunk 1");
    char flags[64];
    (void)state;
    while (!samples_done(future))
        usleep(1000);
    farcall_future_cancel(future);
    assert_int_equal(farcall_future_status(future), FARCALL_CANCELLED);
    snprintf(flags, sizeof flags, "--count 2^24 --chunk %llu", (1ull << 24) - samples_done(future));
    farcall_future_free(future);

    future = sum(pool, flags);
    const farcall_value *workers =
        farcall_value_get(farcall_future_result(future, NULL), "workers");
    assert_int_equal(
        farcall_value_as_uint(farcall_value_get(farcall_value_at(workers, 0), "tasks")), 1);
    farcall_future_free(future);
    farcall_pool_close(pool);
}

/* In a run of its own. The tasks are of 100 samples. */
static uint64_t count_tasks_of_sum(const char *count) {
    char flags[64];
    snprintf(flags, sizeof flags, "--count %s --chunk 100", count);
    farcall_pool *pool = open_pool("--journal j -j 1");
    farcall_future *future = sum(pool, flags), *fresh;
    const farcall_value *reply = farcall_future_result(future, NULL);
    farcall_pool_close(pool);
    pool = open_pool("-j 1");
    fresh = sum(pool, flags);
    assert_non_null(reply);
    assert_true(
        farcall_value_equal(farcall_value_get(reply, "result"),
                            farcall_value_get(farcall_future_result(fresh, NULL), "result")));
    uint64_t tasks = farcall_value_as_uint(
        farcall_value_get(farcall_value_at(farcall_value_get(reply, "workers"), 0), "tasks"));
    farcall_future_free(future);
    farcall_future_free(fresh);
    farcall_pool_close(pool);
    return tasks;
}

static void a_reduction_goes_on_from_the_nearest_smaller_count(void **state) {
    (void)state;
    assert_int_equal(count_tasks_of_sum("1000"), 10);
    assert_int_equal(count_tasks_of_sum("2000"), 10);
    assert_int_equal(count_tasks_of_sum("1300"), 3);
    assert_int_equal(count_tasks_of_sum("2100"), 1);
    assert_int_equal(count_tasks_of_sum("500"), 5);
}

static void a_pool_with_no_batch_jobs_is_handed_over_as_it_is_closed(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_pool *pool = open_pool("");
    farcall_pool_hand_over(pool);
    farcall_pool_hand_over(NULL);

    farcall_options *options = farcall_options_parse("--journal j --device cpu", NULL);
    pool = farcall_pool_open(options, NULL);
    assert_int_equal(take_number(call(pool, "count", 0)), 1);
    assert_false(farcall_journal_cancel_workers("j", &error));
    assert_non_null(strstr(farcall_error_message(error), "'j' is in use"));
    farcall_pool_hand_over(pool);
    assert_true(farcall_journal_cancel_workers("j", NULL));
    assert_true(farcall_journal_cancel_workers("none", NULL));
    assert_int_equal(access("none", F_OK), -1);
    farcall_options_free(options);
    farcall_error_free(error);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(equal_jobs_each_have_their_own_result),
        IN_FOLDER(other_work_is_refused_when_it_comes_first),
        IN_FOLDER(what_runs_on_all_workers_runs_again),
        IN_FOLDER(a_job_may_bring_its_own_journal_and_the_deepest_value),
        IN_FOLDER(threads_resume_in_any_order),
        IN_FOLDER(a_cancelled_reduction_goes_on_exactly_where_it_was),
        IN_FOLDER(a_reduction_goes_on_from_the_nearest_smaller_count),
        IN_FOLDER(a_pool_with_no_batch_jobs_is_handed_over_as_it_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

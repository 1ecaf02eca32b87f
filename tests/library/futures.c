/* Submitting and waiting, in every way that the header offers. */
#include "tests/library/support.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>

static void waits_have_time_outs_and_cancel_frees_the_worker(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 2");
    farcall_future *futures[] = {NULL, call(pool, "hang", 0), call(pool, "echo", 5)};
    assert_int_equal(farcall_wait_any(futures, 3, -1), 2);
    assert_int_equal(farcall_wait_any(futures, 2, 0.01), -1);
    assert_false(farcall_wait_all(futures, 3, 0.01));
    farcall_future_cancel(futures[1]);
    farcall_future_cancel(futures[2]);
    assert_true(farcall_wait_all(futures, 3, -1));
    assert_int_equal(take_status(futures[1]), FARCALL_CANCELLED);
    assert_int_equal(take_number(futures[2]), 5);

    farcall_job *job = make_call("worker", 0);
    for (size_t worker = 0; worker < 2; worker++)
        assert_int_equal(take_number(farcall_submit_on(pool, job, worker, NULL)), worker);
    assert_int_equal(take_status(farcall_submit_on(pool, job, 2, NULL)), FARCALL_BAD_INPUT);
    farcall_job_free(job);
    farcall_pool_close(pool);
}

static void a_job_for_all_runs_once_on_each(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 3");
    farcall_job *jobs[] = {make_call("worker", 0), make_call("refuse", 0), make_call("hang", 0)};
    farcall_future *future = farcall_submit_on_all(pool, jobs[0], NULL);
    char *json = farcall_value_to_json(farcall_future_result(future, NULL));
    assert_string_equal(json, "[{\"worker\":0,\"result\":0},{\"worker\":1,\"result\":1},"
                              "{\"worker\":2,\"result\":2}]");
    farcall_free(json);
    farcall_future_free(future);
    assert_int_equal(take_status(farcall_submit_on_all(pool, jobs[1], NULL)), FARCALL_TASK_FAILED);

    future = farcall_submit_on_all(pool, jobs[2], NULL);
    assert_false(farcall_future_wait(future, 0.05));
    farcall_future_cancel(future);
    assert_int_equal(take_status(future), FARCALL_CANCELLED);
    assert_int_equal(take_status(farcall_submit_on_all(pool, jobs[0], NULL)), FARCALL_OK);
    assert_null(farcall_pool_next_finished(pool, -1));
    for (size_t i = 0; i < 3; i++)
        farcall_job_free(jobs[i]);
    farcall_pool_close(pool);
}

static void a_job_waits_for_those_before_it_and_is_skipped_if_one_fails(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 2");
    farcall_future *before[] = {call(pool, "echo", 1), call(pool, "hang", 0)};
    farcall_future *blocked = call_after(pool, "echo", 2, before, 2);
    assert_int_equal(take_number(call_after(pool, "echo", 3, before, 1)), 3);
    assert_false(farcall_future_wait(blocked, 0.02));

    /* A chain too long for recursion, of which only the end is kept. */
    farcall_future *last = call_after(pool, "echo", 0, &blocked, 1);
    for (int i = 0; i < 50000; i++) {
        farcall_future *next = call_after(pool, "echo", i, &last, 1);
        farcall_future_free(last);
        last = next;
    }
    farcall_future_cancel(before[1]);
    farcall_error *error = NULL;
    assert_null(farcall_future_result(last, &error));
    assert_string_equal(farcall_error_message(error),
                        "a job before it did not succeed: the job was cancelled");
    farcall_error_free(error);
    assert_int_equal(take_status(call_after(pool, "echo", 0, &last, 1)), FARCALL_SKIPPED);
    assert_int_equal(take_status(blocked), FARCALL_SKIPPED);
    farcall_future_free(last);
    farcall_future_free(before[0]);
    farcall_future_free(before[1]);
    farcall_pool_close(pool);
}

static void bulk_results_come_once_each_through_the_descriptor(void **state) {
    (void)state;
    enum {
        COUNT = 5000
    };
    static farcall_job *jobs[COUNT];
    static farcall_future *futures[COUNT];
    farcall_pool *pool = open_pool("-j 2");
    struct pollfd ready = {.fd = farcall_pool_descriptor(pool), .events = POLLIN};
    assert_false(farcall_submit_many(pool, jobs, COUNT, futures, NULL));
    for (int i = 0; i < COUNT; i++)
        jobs[i] = make_call("echo", i);
    assert_true(farcall_submit_many(pool, jobs, COUNT, futures, NULL));
    for (int i = 0; i < COUNT; i++) {
        farcall_future_set_context(futures[i], &futures[i]);
        farcall_job_free(jobs[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(poll(&ready, 1, -1), 1);
        farcall_future **slot = farcall_future_context(farcall_pool_next_finished(pool, 0));
        assert_int_equal(take_number(*slot), slot - futures);
        *slot = NULL;
    }
    assert_int_equal(poll(&ready, 1, 0), 0);
    farcall_pool_close(pool);
}

struct relay {
    farcall_pool *pool;
    atomic_int calls, refused_waits;
};

static void pass_on(void *context, farcall_future *future) {
    struct relay *relay = context;
    int64_t left = take_number(future);
    if (left > 0) {
        farcall_future *next = call(relay->pool, "echo", left - 1);
        relay->refused_waits += !farcall_future_wait(next, -1);
        farcall_future_on_finish(next, pass_on, relay);
    }
    relay->calls++;
}

static void callbacks_run_once_and_may_submit_but_not_wait(void **state) {
    (void)state;
    struct relay relay = {.pool = open_pool("")};
    farcall_future *first = call(relay.pool, "echo", 0), *gate = call(relay.pool, "hang", 0);
    farcall_future_wait(first, -1);
    assert_true(farcall_future_on_finish(first, pass_on, &relay));
    assert_int_equal(relay.calls, 1);

    farcall_future *start = call(relay.pool, "echo", 20);
    assert_true(farcall_future_on_finish(start, pass_on, &relay));
    assert_false(farcall_future_on_finish(start, pass_on, &relay));
    farcall_future_cancel(gate);
    farcall_future_free(gate);
    while (relay.calls < 22)
        poll(NULL, 0, 1);
    farcall_pool_close(relay.pool);
    assert_int_equal(relay.calls, 22);
    assert_int_equal(relay.refused_waits, 20);
}

static void pools_are_apart_and_futures_outlive_them(void **state) {
    (void)state;
    farcall_pool *one = open_pool(""), *other = open_pool("");
    assert_int_equal(take_number(call(one, "count", 0)), 1);
    assert_int_equal(take_number(call(one, "count", 0)), 2);
    farcall_future *futures[] = {call(one, "hang", 0), call(other, "count", 0)};
    farcall_future *behind = call_after(one, "echo", 0, futures, 1);
    assert_int_equal(farcall_wait_any(futures, 2, -1), 1);
    assert_null(call_after(other, "echo", 0, futures, 1));
    farcall_pool_close(one);
    farcall_pool_close(other);
    assert_int_equal(take_status(futures[0]), FARCALL_CANCELLED);
    assert_int_equal(take_status(behind), FARCALL_CANCELLED);
    assert_int_equal(take_number(futures[1]), 1);
}

static void the_first_error_stays_and_stops_what_follows(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse("--devcie gpu", &error);
    farcall_job *job = farcall_job_reduce("sum", options, &error);
    farcall_pool *pool = farcall_pool_open(options, &error);
    assert_null(farcall_future_result(farcall_submit(pool, job, &error), &error));
    assert_null(pool);
    assert_non_null(strstr(farcall_error_message(error), "'--device'"));
    farcall_error_free(error);
}

static farcall_future *submit_sum(farcall_pool *pool, uint64_t count) {
    char flags[64];
    snprintf(flags, sizeof flags, "--count %llu", (unsigned long long)count);
    farcall_options *options = farcall_options_parse(flags, NULL);
    farcall_job *job = farcall_job_reduce("sum", options, NULL);
    farcall_future *future = farcall_submit(pool, job, NULL);
    farcall_job_free(job);
    farcall_options_free(options);
    return future;
}

static void a_stopped_reduction_gives_the_result_of_its_count(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 2");
    for (int has_begun = 0; has_begun < 2; has_begun++) {
        farcall_future *stopped = submit_sum(pool, UINT64_C(1) << 50);
        assert_false(farcall_future_wait(stopped, 0.1 * has_begun));
        assert_true(farcall_future_stop(stopped));
        const farcall_value *reply = farcall_future_result(stopped, NULL);
        assert_string_equal(farcall_value_as_string(farcall_value_get(reply, "stopped")),
                            "interrupted");
        farcall_future *again =
            submit_sum(pool, farcall_value_as_uint(farcall_value_get(reply, "count")));
        assert_true(
            farcall_value_equal(farcall_value_get(farcall_future_result(again, NULL), "result"),
                                farcall_value_get(reply, "result")));
        farcall_future_free(again);
        farcall_future_free(stopped);
    }
    farcall_future *other = call(pool, "echo", 7);
    assert_false(farcall_future_stop(other) || farcall_future_stop(NULL));
    assert_int_equal(take_status(other), FARCALL_OK);
    farcall_pool_close(pool);
}

static void data_comes_from_memory_and_may_be_replaced(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_pool *pool = open_pool("-j 2");
    farcall_options *options = farcall_options_parse("--expr x[i] --count 3", &error);
    for (int32_t round = 1; round <= 3; round++) {
        farcall_value *array =
            farcall_value_array(FARCALL_I32, 1, &(uint64_t){3}, (int32_t[]){round, 10, 100});
        assert_true(farcall_options_set_data(options, "x", array, &error));
        farcall_value_free(array);
        farcall_job *job = farcall_job_reduce("sum", options, &error);
        farcall_future *future = farcall_submit(pool, job, &error);
        const farcall_value *result =
            farcall_value_get(farcall_future_result(future, &error), "result");
        assert_string_equal(farcall_error_message(error), "");
        assert_true(farcall_value_as_float(farcall_value_get(result, "sum")) == 110 + round);
        farcall_future_free(future);
        farcall_job_free(job);
    }
    assert_false(farcall_options_set_data(options, "x", NULL, &error));
    assert_int_equal(farcall_error_status(error), FARCALL_BAD_INPUT);
    farcall_error_free(error);
    farcall_options_free(options);
    farcall_pool_close(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_have_time_outs_and_cancel_frees_the_worker),
        cmocka_unit_test(a_job_for_all_runs_once_on_each),
        cmocka_unit_test(a_job_waits_for_those_before_it_and_is_skipped_if_one_fails),
        cmocka_unit_test(bulk_results_come_once_each_through_the_descriptor),
        cmocka_unit_test(callbacks_run_once_and_may_submit_but_not_wait),
        cmocka_unit_test(pools_are_apart_and_futures_outlive_them),
        cmocka_unit_test(the_first_error_stays_and_stops_what_follows),
        cmocka_unit_test(a_stopped_reduction_gives_the_result_of_its_count),
        cmocka_unit_test(data_comes_from_memory_and_may_be_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

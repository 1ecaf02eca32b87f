/* What the commands exec, run, --detach and doctor do, done by a program that links the shared
 * library. It runs in a folder of its own, with a state folder of its own. */
#include "tests/library/support.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS(...)                                                                                 \
    sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), (const char *[]) {                     \
        __VA_ARGS__                                                                                \
    }

static const char *text_at(const farcall_value *map, const char *key) {
    const char *text = farcall_value_as_string(farcall_value_get(map, key));
    return text ? text : "(none)";
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void expect_error(farcall_error **error, farcall_status status, const char *words) {
    assert_int_equal(farcall_error_status(*error), status);
    assert_non_null(strstr(farcall_error_message(*error), words));
    farcall_error_free(*error);
    *error = NULL;
}

/* Checks "status:stdout" of each result in turn, and frees the tasks. */
static void expect_results(farcall_tasks *tasks, const char *expected) {
    char seen[256] = "";
    farcall_error *error = NULL;
    for (farcall_value *results; (results = farcall_tasks_next(tasks, -1, &error));) {
        for (size_t i = 0; i < farcall_value_length(results); i++) {
            const farcall_value *task = farcall_value_at(results, i);
            snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s:%s ",
                     text_at(task, "status"), text_at(farcall_value_get(task, "result"), "stdout"));
        }
        farcall_value_free(results);
    }
    assert_string_equal(farcall_error_message(error), "");
    assert_string_equal(seen, expected);
    farcall_tasks_free(tasks);
}

static void an_array_runs_a_command_for_each_index(void **state) {
    (void)state;
    farcall_options *options = farcall_options_parse("--array 1-3 --keep-order", NULL);
    farcall_pool *pool = open_pool("-j 2");
    farcall_tasks *tasks =
        farcall_tasks_exec(WORDS("sh", "-c", "printf {}; test {} != 2"), options, NULL);
    farcall_tasks_start(tasks, pool);
    expect_results(tasks, "ok:1 failed:2 ok:3 ");
    farcall_pool_close(pool);
    farcall_options_free(options);
}

static void a_task_file_runs_in_the_order_that_it_needs(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse("--keep-order", NULL);
    write_file("cycle", "{\"exec\":[\"true\"],\"after\":2}\n{\"exec\":[\"true\"],\"after\":1}\n");
    assert_null(farcall_tasks_open("cycle", options, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "cycle:1: \"after\" makes a cycle");

    write_file("tasks", "{\"exec\":[\"cat\",\"made\"],\"after\":\"make\"}\n"
                        "{\"id\":\"make\",\"exec\":[\"sh\",\"-c\",\"printf it >made\"]}\n"
                        "{\"exec\":[\"false\"]}\n"
                        "{\"exec\":[\"true\"],\"after\":3}\n");
    farcall_pool *pool = open_pool("-j 2");
    farcall_tasks *tasks = farcall_tasks_open("tasks", options, NULL);
    farcall_tasks_start(tasks, pool);
    expect_results(tasks, "ok:it ok: failed: skipped:(none) ");
    farcall_pool_close(pool);
    farcall_options_free(options);
}

static void added_tasks_are_held_back_until_results_are_taken(void **state) {
    (void)state;
    static const char line[] = "{\"exec\":[\"sleep\",\"100\"]}";
    farcall_value *task = farcall_value_from_json(line, strlen(line), NULL);
    farcall_error *error = NULL;
    farcall_pool *pool = open_pool("-j 1");
    farcall_tasks *tasks = farcall_tasks_open(NULL, NULL, NULL);
    size_t added = 0;
    farcall_tasks_start(tasks, pool);
    while (added < 100000 && farcall_tasks_add(tasks, task, &error))
        added++;
    assert_null(error);
    assert_in_range(added, 1000, 10000);
    farcall_tasks_cancel(tasks);
    farcall_value *results = farcall_tasks_next(tasks, 0, NULL);
    assert_int_equal(farcall_value_length(results), added);
    assert_string_equal(text_at(farcall_value_at(results, 0), "status"), "cancelled");
    farcall_value_free(results);
    farcall_tasks_free(tasks);
    farcall_pool_close(pool);
    farcall_value_free(task);
}

static void add_line(farcall_tasks *tasks, const char *line) {
    farcall_value *task = farcall_value_from_json(line, strlen(line), NULL);
    assert_true(farcall_tasks_add(tasks, task, NULL));
    farcall_value_free(task);
}

static void the_descriptor_tells_of_a_task_that_cannot_take_its_result(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 1");
    farcall_tasks *tasks = farcall_tasks_open(NULL, NULL, NULL);
    farcall_tasks_start(tasks, pool);
    for (int id = 0; id <= 1024; id++) { /* so that the first result is no longer kept */
        char line[64];
        snprintf(line, sizeof line, "{\"id\":%d,\"reduce\":\"sum\",\"count\":1}", id);
        add_line(tasks, line);
        farcall_value_free(farcall_tasks_next(tasks, -1, NULL));
    }
    struct pollfd ready = {.fd = farcall_tasks_descriptor(tasks), .events = POLLIN};
    assert_int_equal(poll(&ready, 1, 0), 0);

    add_line(tasks, "{\"exec\":[\"echo\",{\"$result\":0}]}");
    assert_int_equal(poll(&ready, 1, 0), 1);
    farcall_value *results = farcall_tasks_next(tasks, 0, NULL);
    assert_string_equal(text_at(farcall_value_at(results, 0), "status"), "failed");
    farcall_value_free(results);
    farcall_tasks_free(tasks);
    farcall_pool_close(pool);
}

static void the_descriptor_stays_readable_while_results_are_left(void **state) {
    (void)state;
    const size_t count = 1000;
    farcall_pool *pool = open_pool("-j 1");
    farcall_tasks *tasks = farcall_tasks_open(NULL, NULL, NULL);
    farcall_tasks_start(tasks, pool);
    for (size_t i = 0; i < count; i++)
        add_line(tasks, "{\"reduce\":\"sum\",\"count\":1}");
    farcall_options *options = farcall_options_parse("--count 1", NULL);
    farcall_job *last = farcall_job_reduce("sum", options, NULL);
    farcall_future *future = farcall_submit(pool, last, NULL);
    assert_non_null(farcall_future_result(future, NULL)); /* by now the others have ended too */
    farcall_future_free(future);
    farcall_job_free(last);
    farcall_options_free(options);

    struct pollfd ready = {.fd = farcall_tasks_descriptor(tasks), .events = POLLIN};
    size_t given = 0, lists = 0;
    for (; given < count; lists++) {
        assert_int_equal(poll(&ready, 1, 10000), 1);
        farcall_value *results = farcall_tasks_next(tasks, 0, NULL);
        assert_non_null(results);
        given += farcall_value_length(results);
        farcall_value_free(results);
    }
    assert_int_equal(given, count);
    assert_true(lists > 1);
    assert_null(farcall_tasks_next(tasks, 0, NULL));
    farcall_tasks_free(tasks);
    farcall_pool_close(pool);
}

/* Both free the value. */
static uint64_t take_id(farcall_value *job) {
    uint64_t id = farcall_value_as_uint(farcall_value_get(job, "id"));
    assert_true(id > 0);
    farcall_value_free(job);
    return id;
}

static void expect_text(farcall_value *job, const char *key, const char *text) {
    assert_string_equal(text_at(job, key), text);
    farcall_value_free(job);
}

static size_t count_listed(void) {
    farcall_value *jobs = farcall_detached_list(NULL, NULL);
    size_t count = farcall_value_length(jobs);
    assert_non_null(jobs);
    farcall_value_free(jobs);
    return count;
}

static void a_detached_job_runs_on_a_named_pool_and_keeps_its_results(void **state) {
    (void)state;
    farcall_options *options = farcall_options_parse("--device cpu --listen 127.0.0.1", NULL);
    farcall_options *where = farcall_options_parse("--pool mine", NULL);
    farcall_pool *pool = farcall_pool_serve("mine", options, NULL);
    assert_int_equal(take_status(farcall_pool_when(pool, FARCALL_POOL_LISTENING, NULL)),
                     FARCALL_OK);
    uint64_t id =
        take_id(farcall_detach(WORDS("reduce", "sum", "--count=10", "--seed=42"), where, NULL));
    expect_text(farcall_detached_wait(id, -1, NULL), "state", "ok");
    expect_text(farcall_detached_wait(id, 0, NULL), "pool", "mine");
    farcall_pool_close(pool);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);

    farcall_value *results = farcall_detached_results(id, NULL);
    const farcall_value *result = farcall_value_get(farcall_value_at(results, 0), "result");
    assert_int_equal(farcall_value_length(results), 1);
    assert_true(farcall_value_as_float(farcall_value_get(result, "sum")) == 3.494279371574521);
    assert_int_equal(count_listed(), 1);
    assert_true(farcall_detached_mark_fetched(id, NULL));
    assert_int_equal(count_listed(), 0);
    farcall_value_free(results);
    farcall_options_free(where);
    farcall_options_free(options);
}

static void a_detached_job_can_be_cancelled_and_resumed(void **state) {
    (void)state;
    farcall_error *error = NULL;
    uint64_t id = take_id(farcall_detach(
        WORDS("exec", "--device=cpu", "--", "sh", "-c", "test -e gate || sleep 100"), NULL, NULL));
    expect_text(farcall_detached_wait(id, 0.05, NULL), "state", "running");
    assert_false(farcall_detached_mark_fetched(id, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "has not ended");
    expect_text(farcall_detached_cancel(id, NULL, NULL), "state", "cancelled");
    write_file("gate", "");
    assert_true(farcall_detached_resume(id, NULL, NULL));
    expect_text(farcall_detached_wait(id, -1, NULL), "state", "ok");
    assert_true(farcall_detached_mark_fetched(id, NULL));
}

static bool give_up(void *context) {
    (void)context;
    return false;
}

static void a_job_that_cannot_start_is_an_error_and_leaves_nothing(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_new();
    assert_null(farcall_detach(WORDS("reduce", "summ", "--count=1"), NULL, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "summ");
    assert_null(farcall_detach(WORDS("exec", "--pool=none", "true"), NULL, &error));
    expect_error(&error, FARCALL_UNREACHABLE, "no pool named 'none'");
    assert_null(farcall_detach(WORDS("shell"), NULL, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "takes --detach");
    assert_null(farcall_detach(WORDS("exec", "--dry-run", "true"), NULL, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "--dry-run");
    farcall_options_on_wait(options, give_up, NULL);
    assert_null(farcall_detach(WORDS("exec", "true"), options, &error));
    expect_error(&error, FARCALL_CANCELLED, "cancelled");
    farcall_options_set(options, "retries", "1", NULL);
    assert_null(farcall_detach(WORDS("exec", "true"), options, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "--retries would have no effect");
    assert_null(farcall_detached_wait(1000, -1, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "there is no job 1000");
    assert_int_equal(count_listed(), 0);
    farcall_options_free(options);
}

static const farcall_value *find_check(const farcall_value *report, const char *name) {
    const farcall_value *checks = farcall_value_get(report, "checks");
    size_t i = 0;
    while (i < farcall_value_length(checks) &&
           strcmp(text_at(farcall_value_at(checks, i), "check"), name) != 0)
        i++;
    return farcall_value_at(checks, i);
}

static void the_doctor_gives_its_findings_as_a_value(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse("--device cpu -j 2", NULL);
    farcall_value *report = farcall_doctor(options, NULL);
    const farcall_value *kernel = find_check(report, "kernel");
    assert_true(farcall_value_as_bool(farcall_value_get(report, "ok")));
    assert_string_equal(text_at(kernel, "status"), "ok");
    assert_int_equal(farcall_value_length(farcall_value_get(kernel, "workers")), 2);
    assert_int_equal(farcall_value_length(farcall_value_get(kernel, "hosts")), 1);
    farcall_value_free(report);

    farcall_options_set(options, "setup", "false", NULL);
    report = farcall_doctor(options, &error);
    assert_null(error);
    assert_false(farcall_value_as_bool(farcall_value_get(report, "ok")));
    assert_string_equal(text_at(find_check(report, "worker"), "status"), "failed");
    assert_string_equal(text_at(find_check(report, "kernel"), "status"), "skipped");
    farcall_value_free(report);

    farcall_options_on_wait(options, give_up, NULL);
    assert_null(farcall_doctor(options, &error));
    expect_error(&error, FARCALL_CANCELLED, "cancelled");
    farcall_options_free(options);
}

static bool has_data(const farcall_value *piece, const char *text) {
    const farcall_value *data = farcall_value_get(piece, "data");
    return farcall_value_length(data) == strlen(text) &&
           memcmp(farcall_value_data(data), text, strlen(text)) == 0;
}

static void a_command_is_read_while_it_runs(void **state) {
    (void)state;
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse("--stream", NULL);
    farcall_job *job = farcall_job_exec(WORDS("sh", "-c", "echo up; sleep 100"), options, NULL);
    farcall_pool *pool = open_pool("-j 1");
    farcall_future *future = farcall_submit(pool, job, NULL);
    assert_null(farcall_future_result(future, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "farcall_output_open");
    farcall_future_free(future);

    farcall_output *output = farcall_output_open(pool, false, NULL);
    assert_null(farcall_output_open(pool, false, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "has a reader");
    future = farcall_submit(pool, job, NULL);
    for (bool is_up = false; !is_up;) {
        farcall_value *pieces = farcall_output_next(output, -1);
        is_up = has_data(farcall_value_at(pieces, farcall_value_length(pieces) - 1), "up\n");
        farcall_value_free(pieces);
    }
    assert_false(farcall_future_wait(future, 0));
    farcall_pool_close(pool);
    assert_null(farcall_output_next(output, 0));
    farcall_output_free(output);
    farcall_future_free(future);
    farcall_job_free(job);
    farcall_options_free(options);
}

static void one_task_of_a_detached_job_is_read_and_cancelled(void **state) {
    (void)state;
    farcall_value *job =
        farcall_detach(WORDS("exec", "-j1", "--", "sh", "-c", "echo up; sleep 100"), NULL, NULL);
    uint64_t id = farcall_value_as_uint(farcall_value_get(job, "id")), position = 0;
    for (bool is_up = false; !is_up; usleep(10000)) {
        farcall_value *pieces = farcall_detached_output(id, "1", &position, NULL);
        assert_non_null(pieces);
        is_up = has_data(farcall_value_at(pieces, farcall_value_length(pieces) - 1), "up\n");
        farcall_value_free(pieces);
    }
    farcall_value *tasks = farcall_detached_tasks(id, NULL, NULL);
    assert_string_equal(text_at(farcall_value_at(tasks, 0), "state"), "running");
    farcall_value *task = farcall_detached_cancel_task(id, "1", NULL, NULL);
    assert_string_equal(text_at(task, "state"), "cancelled");
    farcall_value_free(farcall_detached_wait(id, -1, NULL));
    assert_true(farcall_detached_mark_fetched(id, NULL));
    farcall_value_free(task);
    farcall_value_free(tasks);
    farcall_value_free(job);
}

/* It prints, and after SIGTERM takes until the file "go" exists to save. */
#define SAVER                                                                                      \
    "trap 'touch saving; until [ -e go ]; do sleep 0.02; done; echo saved; exit' TERM; "           \
    "echo up; touch began; while :; do sleep 0.02 & wait; done"

static void await_file(const char *path) {
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static void remove_savers_files(void) {
    unlink("began");
    unlink("saving");
    unlink("go");
    unlink("log");
}

static void expect_file(const char *path, const char *expected) {
    char text[64] = "";
    FILE *file = fopen(path, "re");
    assert_true(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    assert_string_equal(text, expected);
}

static farcall_future *submit_saver(farcall_pool *pool, const char *flags, bool is_for_all) {
    farcall_options *options = farcall_options_parse(flags, NULL);
    farcall_job *job = farcall_job_exec(WORDS("sh", "-c", SAVER), options, NULL);
    remove_savers_files();
    farcall_future *future =
        is_for_all ? farcall_submit_on_all(pool, job, NULL) : farcall_submit(pool, job, NULL);
    assert_non_null(future);
    await_file("began");
    farcall_job_free(job);
    farcall_options_free(options);
    return future;
}

static void a_cancelled_future_finishes_once_its_command_has_saved(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 1");
    for (int is_for_all = 0; is_for_all < 2; is_for_all++) {
        farcall_future *future = submit_saver(pool, "--kill-after 100s --log log", is_for_all);
        farcall_future_cancel(future);
        await_file("saving");
        farcall_future_cancel(future);
        assert_false(farcall_future_wait(future, 0));
        write_file("go", "");
        assert_int_equal(take_status(future), FARCALL_CANCELLED);
        expect_file("log", "up\nsaved\n");
    }
    farcall_pool_close(pool);
}

static void a_cancelled_command_that_does_not_end_is_killed(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 1");
    farcall_future *future = submit_saver(pool, "--kill-after 0.1s --log log", false);
    farcall_future_cancel(future);
    assert_int_equal(take_status(future), FARCALL_CANCELLED);
    expect_file("log", "up\n");
    farcall_pool_close(pool);
}

static void closing_a_pool_lets_its_commands_save(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 1");
    farcall_future *future = submit_saver(pool, "--kill-after 100s --log log", false);
    write_file("go", "");
    farcall_pool_close(pool);
    assert_int_equal(take_status(future), FARCALL_CANCELLED);
    expect_file("log", "up\nsaved\n");
}

static farcall_tasks *interrupt_savers(farcall_pool *pool) {
    farcall_options *options =
        farcall_options_parse("--array 1-2 --kill-after 100s --log log", NULL);
    farcall_tasks *tasks = farcall_tasks_exec(WORDS("sh", "-c", SAVER), options, NULL);
    remove_savers_files();
    farcall_tasks_start(tasks, pool);
    farcall_value_free(farcall_tasks_next(tasks, 0, NULL));
    await_file("began");
    farcall_tasks_interrupt(tasks);
    await_file("saving");
    farcall_options_free(options);
    return tasks;
}

static void interrupted_tasks_end_with_their_commands_and_cancelled_ones_at_once(void **state) {
    (void)state;
    farcall_pool *pool = open_pool("-j 1");
    farcall_tasks *tasks = interrupt_savers(pool);
    write_file("go", "");
    expect_results(tasks, "cancelled:(none) cancelled:(none) ");
    expect_file("log", "up\nsaved\n");

    tasks = interrupt_savers(pool);
    farcall_tasks_cancel(tasks);
    expect_results(tasks, "cancelled:(none) cancelled:(none) ");
    write_file("go", "");
    farcall_pool_close(pool);
    expect_file("log", "up\n");
}

static void keep_notice(void *context, farcall_level level, const char *text) {
    (void)level;
    if (strstr(text, "--signal"))
        snprintf(context, 128, "%s", text);
}

static void the_options_of_a_warning_are_checked_and_reach_the_pool(void **state) {
    (void)state;
    char notice[128] = "";
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse("--signal KILL@1m", NULL);
    assert_null(farcall_job_exec(WORDS("true"), options, &error));
    expect_error(&error, FARCALL_BAD_INPUT, "not one of USR1");
    farcall_options_free(options);

    options = farcall_options_parse("--device cpu -j 1", NULL);
    farcall_options_on_notice(options, keep_notice, notice);
    farcall_pool *pool = farcall_pool_open(options, NULL);
    farcall_options_free(options);
    options = farcall_options_parse("--signal USR1@1m --continue 2", NULL);
    farcall_job *job = farcall_job_exec(WORDS("true"), options, NULL);
    assert_int_equal(take_status(farcall_submit(pool, job, NULL)), FARCALL_OK);
    farcall_pool_close(pool);
    assert_non_null(strstr(notice, "no time limit"));
    farcall_job_free(job);
    farcall_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_runs_a_command_for_each_index),
        cmocka_unit_test(a_task_file_runs_in_the_order_that_it_needs),
        cmocka_unit_test(added_tasks_are_held_back_until_results_are_taken),
        cmocka_unit_test(the_descriptor_tells_of_a_task_that_cannot_take_its_result),
        cmocka_unit_test(the_descriptor_stays_readable_while_results_are_left),
        cmocka_unit_test(a_detached_job_runs_on_a_named_pool_and_keeps_its_results),
        cmocka_unit_test(a_detached_job_can_be_cancelled_and_resumed),
        cmocka_unit_test(a_job_that_cannot_start_is_an_error_and_leaves_nothing),
        cmocka_unit_test(the_doctor_gives_its_findings_as_a_value),
        cmocka_unit_test(a_command_is_read_while_it_runs),
        cmocka_unit_test(one_task_of_a_detached_job_is_read_and_cancelled),
        cmocka_unit_test(a_cancelled_future_finishes_once_its_command_has_saved),
        cmocka_unit_test(a_cancelled_command_that_does_not_end_is_killed),
        cmocka_unit_test(closing_a_pool_lets_its_commands_save),
        cmocka_unit_test(interrupted_tasks_end_with_their_commands_and_cancelled_ones_at_once),
        cmocka_unit_test(the_options_of_a_warning_are_checked_and_reach_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

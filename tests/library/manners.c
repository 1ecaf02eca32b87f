/* The library as a guest in a program that has threads, signals and children of its own. */
#include "tests/library/support.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 8,
    ROUNDS = 10,
    BATCH = 100
};

static atomic_int wrong_answers, callbacks;

static void count_callback(void *context, farcall_future *future) {
    (void)context;
    wrong_answers += !farcall_future_wait(future, 0);
    callbacks++;
}

static void run_batch(farcall_pool *pool, int64_t base) {
    farcall_future *futures[BATCH];
    for (int i = 0; i < BATCH; i++) {
        futures[i] = call_after(pool, "echo", base + i, futures, i % 10 == 9);
        farcall_future_on_finish(futures[i], count_callback, NULL);
        if (i % 7 == 6)
            farcall_future_cancel(futures[i]);
    }
    farcall_value_free(farcall_future_progress(futures[farcall_wait_any(futures, BATCH, -1)]));
    for (int i = 0; i < BATCH; i++) {
        int64_t answer = take_number(futures[i]);
        wrong_answers += answer != base + i && !(answer == -1 && i % 7 == 6);
    }
}

static void *submit_batches(void *pool) {
    static atomic_int batches;
    farcall_options *options = farcall_options_parse("--count 10 --seed 42 --chunk 3", NULL);
    farcall_job *sum = farcall_job_reduce("sum", options, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        farcall_future *future = farcall_submit(pool, sum, NULL);
        farcall_value_free(farcall_future_progress(future));
        run_batch(pool, (int64_t)BATCH * batches++);
        const farcall_value *result =
            farcall_value_get(farcall_future_result(future, NULL), "result");
        wrong_answers += farcall_value_as_float(farcall_value_at(result, 0)) != 3.494279371574521;
        farcall_future_free(future);
    }
    farcall_job_free(sum);
    farcall_options_free(options);
    return NULL;
}

static void eight_threads_submit_at_once(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    farcall_pool *pool = open_pool("-j 2");
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, submit_batches, pool), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    farcall_pool_close(pool);
    assert_int_equal(wrong_answers, 0);
    assert_int_equal(callbacks, THREADS * ROUNDS * BATCH);
}

static int count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    int count = 0;
    while (entries && readdir(entries))
        count++;
    if (entries)
        closedir(entries);
    return count;
}

/* Closes a pool while it starts, after work, during work, and after it has failed. */
static void cycle(int kind) {
    farcall_pool *pool = open_pool(kind == 3 ? "-j 2 --setup 'exit 1'" : "-j 2");
    assert_true(farcall_pool_descriptor(pool) >= 0);
    if (kind)
        assert_int_equal(take_number(call(pool, "echo", 7)), kind == 3 ? -1 : 7);
    if (kind == 2)
        farcall_future_free(call(pool, "hang", 0));
    farcall_pool_close(pool);
}

static void opening_and_closing_leaves_nothing_behind(void **state) {
    (void)state;
    cycle(1); /* libuv keeps one pipe for the process */
    int descriptors = count_entries("/proc/self/fd");
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0); /* an orphan would become a child */
    for (int i = 0; i < 40; i++)
        cycle(i % 4);
    farcall_options *options = farcall_options_parse("--listen 192.0.2.99", NULL);
    assert_null(farcall_pool_open(options, NULL));
    farcall_options_free(options);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

static void kill_a_worker(farcall_pool *pool) {
    farcall_job *job = farcall_job_devices(NULL);
    farcall_future *future = farcall_submit(pool, job, NULL);
    const farcall_value *workers =
        farcall_value_get(farcall_future_result(future, NULL), "workers");
    pid_t supervisor =
        (pid_t)farcall_value_as_int(farcall_value_get(farcall_value_at(workers, 0), "pid"));
    assert_true(supervisor > 1);
    kill(supervisor, SIGKILL);
    farcall_future_free(future);
    farcall_job_free(job);
}

static void the_hosts_signals_and_children_stay_its_own(void **state) {
    (void)state;
    struct sigaction before[32] = {0}, after = {0};
    int status;
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    assert_ptr_equal(before[SIGPIPE].sa_handler, SIG_DFL);
    pid_t child = fork();
    if (!child)
        _exit(42);
    farcall_pool *pool = open_pool("-j 2");
    kill_a_worker(pool);
    for (int i = 0; i < 100; i++)
        assert_int_equal(take_number(call(pool, "echo", i)), i);
    for (int number = 1; number < 32; number++) {
        sigaction(number, NULL, &after);
        assert_ptr_equal(after.sa_handler, before[number].sa_handler);
    }
    farcall_pool_close(pool);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), 42);
}

static void a_host_may_ignore_its_children(void **state) {
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    cycle(1);
    cycle(3);
    signal(SIGCHLD, SIG_DFL);
}

static void a_host_may_have_closed_its_streams(void **state) {
    (void)state;
    int saved[] = {dup(STDIN_FILENO), dup(STDOUT_FILENO)};
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    farcall_pool *pool = open_pool("-j 1");
    int64_t answer = take_number(call(pool, "echo", 7));
    ssize_t written = write(STDOUT_FILENO, "x", 1);
    farcall_pool_close(pool);
    for (int i = 0; i < 2; i++) {
        dup2(saved[i], i);
        close(saved[i]);
    }
    assert_int_equal(answer, 7);
    assert_int_equal(written, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_threads_submit_at_once),
        cmocka_unit_test(the_hosts_signals_and_children_stay_its_own),
        cmocka_unit_test(a_host_may_ignore_its_children),
        cmocka_unit_test(a_host_may_have_closed_its_streams),
        cmocka_unit_test(opening_and_closing_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Commands through the library, and the merging of environments. */
#include "worker/command/command.h"

#include <farcall.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void find_worker(void) {
    char folder[PATH_MAX - 32] = "", worker[PATH_MAX];
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) > 0)
        *strrchr(folder, '/') = '\0';
    snprintf(worker, sizeof worker, "%s/../../bin/farcall-worker", folder);
    setenv("FARCALL_WORKER", worker, 1);
}

static const char *text_of(const farcall_value *result, const char *key) {
    const char *text = farcall_value_as_string(farcall_value_get(result, key));
    return text ? text : "(none)";
}

static farcall_job *shell_job(const char *script) {
    return farcall_job_exec(3, (const char *[]){"sh", "-c", script}, NULL, NULL);
}

static farcall_pool *open_pool(const char *flags) {
    farcall_options *options = farcall_options_parse(flags, NULL);
    farcall_pool *pool = farcall_pool_open(options, NULL);
    farcall_options_free(options);
    assert_non_null(pool);
    return pool;
}

static void expect_output(farcall_pool *pool, farcall_job *job, const char *expected) {
    farcall_future *future = farcall_submit(pool, job, NULL);
    assert_string_equal(text_of(farcall_future_result(future, NULL), "stdout"), expected);
    farcall_future_free(future);
    farcall_job_free(job);
}

static void jobs_keep_the_directory_and_environment_of_their_making(void **state) {
    static const char script[] = "echo $PWD $(pwd) $COLOUR ${GONE-unset} $SHAPE $MY_PATH";
    char *home = getcwd(NULL, 0);
    (void)state;
    setenv("COLOUR", "red", 1);
    setenv("GONE", "here", 1);
    setenv("MY_PATH", "/old", 1);
    farcall_pool *pool = open_pool(
        "--launcher local --device cpu --setup 'export SHAPE=round MY_PATH=/module:$MY_PATH'");
    assert_int_equal(chdir("/usr"), 0);
    farcall_job *first = shell_job(script);
    setenv("COLOUR", "blue", 1);
    setenv("SHAPE", "square", 1);
    setenv("MY_PATH", "/new", 1);
    unsetenv("GONE");
    assert_int_equal(chdir("/"), 0);
    farcall_job *second = shell_job(script);
    setenv("COLOUR", "green", 1);
    assert_int_equal(chdir(home), 0);
    expect_output(pool, second, "/ / blue unset round /module:/new\n");
    expect_output(pool, first, "/usr /usr red here round /module:/old\n");
    farcall_pool_close(pool);
    free(home);
}

static void a_failed_command_keeps_its_result(void **state) {
    farcall_pool *pool = open_pool("--launcher local --device cpu");
    farcall_job *job = shell_job("echo why >&2; exit 3");
    farcall_future *future = farcall_submit(pool, job, NULL);
    (void)state;
    assert_null(farcall_future_result(future, NULL));
    assert_int_equal(farcall_future_status(future), FARCALL_TASK_FAILED);
    const farcall_value *result = farcall_future_output(future);
    assert_int_equal(farcall_value_as_int(farcall_value_get(result, "exit")), 3);
    assert_string_equal(text_of(result, "stderr"), "why\n");
    farcall_future_free(future);
    farcall_job_free(job);
    farcall_pool_close(pool);
}

static void a_cancel_ends_the_tree_and_leaves_the_pool_usable(void **state) {
    char path[] = "/tmp/farcall-test-XXXXXX";
    int file = mkstemp(path);
    (void)state;
    setenv("PID_FILE", path, 1);
    farcall_pool *pool = open_pool("--launcher local --device cpu");
    farcall_job *job = shell_job("setsid sleep 100 & echo $! >$PID_FILE; wait");
    farcall_future *future = farcall_submit(pool, job, NULL);
    while (lseek(file, 0, SEEK_END) == 0)
        assert_false(farcall_future_wait(future, 0.01));
    farcall_future_cancel(future);
    assert_int_equal(farcall_future_status(future), FARCALL_CANCELLED);
    expect_output(pool, shell_job("test -e /proc/$(cat $PID_FILE) || echo gone"), "gone\n");
    farcall_future_free(future);
    farcall_job_free(job);
    farcall_pool_close(pool);
    unlink(path);
    close(file);
}

static void expect_merged(const char *submitter, const char *launch, const char *worker,
                          const char *name, const char *expected) {
    struct fc_environments sources = {.has_gpu = true, .cuda_home = "/no/toolkit"};
    struct fc_words merged = {0};
    fc_words_split(&sources.submitter, submitter);
    fc_words_split(&sources.launch, launch);
    fc_words_split(&sources.worker, worker);
    fc_environment_merge(&merged, &sources);
    const char *value = fc_words_variable(&merged, name);
    assert_string_equal(value ? value : "(none)", expected);
    struct fc_words *all[] = {&merged, &sources.submitter, &sources.launch, &sources.worker};
    for (size_t i = 0; i < 4; i++)
        fc_words_release(all[i]);
}

#define HEIR "FARCALL_LAUNCH=x "

static void what_the_node_changed_goes_on_top(void **state) {
    (void)state;
    expect_merged("A=1", HEIR "A=1", HEIR, "A", "(none)");
    expect_merged("A=2", HEIR "A=1", HEIR "A=3", "A", "3");
    expect_merged("TMPDIR=/mine", HEIR, HEIR, "TMPDIR", "(none)");
    expect_merged("SLURM_JOB_ID=1", HEIR "SLURM_JOB_ID=2", HEIR "SLURM_JOB_ID=2", "SLURM_JOB_ID",
                  "2");
    expect_merged("PATH=/env:/old:/bin", HEIR "PATH=/old:/bin", HEIR "PATH=/new:/bin:/late", "PATH",
                  "/new:/env:/bin:/late");
    expect_merged("OMPI_MCA_btl=tcp", HEIR, HEIR, "OMPI_MCA_btl", "tcp");
    expect_merged("OMPI_COMM_WORLD_RANK=0", HEIR, HEIR, "OMPI_COMM_WORLD_RANK", "(none)");
}

static void a_worker_started_through_ssh_takes_nothing_away(void **state) {
    (void)state;
    expect_merged("A=1", HEIR "A=1", "", "A", "1");
    expect_merged("PATH=/env:/bin", HEIR "PATH=/env:/bin", "PATH=/module:/bin", "PATH",
                  "/module:/env:/bin");
}

int main(void) {
    find_worker();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_keep_the_directory_and_environment_of_their_making),
        cmocka_unit_test(a_failed_command_keeps_its_result),
        cmocka_unit_test(a_cancel_ends_the_tree_and_leaves_the_pool_usable),
        cmocka_unit_test(what_the_node_changed_goes_on_top),
        cmocka_unit_test(a_worker_started_through_ssh_takes_nothing_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "worker/cache/cache.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static char folder[64];
static const struct fc_cache_key key = {{1}};

static int enter_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/farcall-cache-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || setenv("XDG_CACHE_HOME", folder, 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static bool holds(const struct fc_cache_key *wanted, const void *bytes, size_t size) {
    size_t found_size = 0;
    void *found = fc_cache_read(wanted, &found_size);
    bool same = found && found_size == size && memcmp(found, bytes, size) == 0;
    free(found);
    return same;
}

static bool misses(const struct fc_cache_key *wanted) {
    size_t size = 0;
    void *found = fc_cache_read(wanted, &size);
    bool missed = !found;
    free(found);
    return missed;
}

static const char *only_match(const char *pattern) {
    static char path[256];
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void keys_tell_parts_apart(void **state) {
    (void)state;
    const char *parts[][2] = {{"ab", "c"}, {"a", "bc"}, {"c", "ab"}, {"abc", ""}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        struct fc_cache_key made = {0};
        fc_cache_key_add_text(&made, parts[i][0]);
        fc_cache_key_add_text(&made, parts[i][1]);
        assert_true(misses(&made));
        assert_true(fc_cache_write(&made, &i, sizeof i));
        assert_true(holds(&made, &i, sizeof i));
    }
}

static void any_damage_is_a_miss(void **state) {
    (void)state;
    for (long position = 0; position < 4 + 32; position++) {
        assert_true(fc_cache_write(&key, "code", 4));
        const char *path = only_match("farcall/*");
        FILE *file = fopen(path, "r+b");
        assert_int_equal(fseek(file, position, SEEK_SET), 0);
        int byte = fgetc(file);
        assert_int_equal(fseek(file, position, SEEK_SET), 0);
        fputc(byte ^ 1, file);
        fclose(file);
        assert_true(misses(&key));
        assert_true(fc_cache_write(&key, "code", 4));
        assert_int_equal(truncate(path, position), 0);
        assert_true(misses(&key));
    }
}

static void another_users_entry_is_a_miss(void **state) {
    (void)state;
    assert_true(fc_cache_write(&key, "code", 4));
    if (chown(only_match("farcall/*"), geteuid() + 1, (gid_t)-1) != 0)
        skip(); /* needs root */
    assert_true(misses(&key));
}

static void the_folder_follows_the_xdg_rules(void **state) {
    (void)state;
    setenv("XDG_CACHE_HOME", "relative", 1);
    setenv("HOME", folder, 1);
    assert_true(fc_cache_write(&key, "code", 4));
    only_match(".cache/farcall/*");
    struct stat status;
    assert_int_equal(stat(".cache/farcall", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    unsetenv("HOME");
    assert_true(misses(&key));
    assert_false(fc_cache_write(&key, "code", 4));
    setenv("XDG_CACHE_HOME", "/dev/null/cache", 1);
    assert_false(fc_cache_write(&key, "code", 4));
}

static bool write_and_read_back(void) {
    static const char payload[200000] = "code";
    for (int i = 0; i < 20; i++)
        if (!fc_cache_write(&key, payload, sizeof payload) || !holds(&key, payload, sizeof payload))
            return false;
    return true;
}

static void readers_never_meet_half_an_entry(void **state) {
    (void)state;
    pid_t children[6];
    for (size_t i = 0; i < sizeof children / sizeof *children; i++) {
        children[i] = fork();
        assert_int_not_equal(children[i], -1);
        if (children[i] == 0)
            _exit(write_and_read_back() ? 0 : 1);
    }
    for (size_t i = 0; i < sizeof children / sizeof *children; i++) {
        int status = -1;
        waitpid(children[i], &status, 0);
        assert_int_equal(status, 0);
    }
    only_match("farcall/*");
}

static void make_old(const char *path, int days) {
    struct timespec then = {.tv_sec = time(NULL) - days * 86400L};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static void make_old_file(const char *path, int days) {
    assert_int_equal(close(creat(path, 0600)), 0);
    make_old(path, days);
}

static void the_longest_unused_are_evicted_first(void **state) {
    (void)state;
    const struct fc_cache_key kept = {{1}}, reused = {{2}}, older = {{3}}, newer = {{4}};
    assert_true(fc_cache_keep(&kept, "code", 4) && fc_cache_write(&reused, "code", 4) &&
                fc_cache_write(&older, "code", 4) && fc_cache_write(&newer, "code", 4));
    const char *const patterns[] = {"farcall/01*", "farcall/02*", "farcall/03*", "farcall/04*"};
    for (int k = 0; k < 4; k++)
        make_old(only_match(patterns[k]), 9 - k);
    assert_true(holds(&reused, "code", 4));
    fc_cache_trim("farcall", (struct fc_cache_limits){.bytes = 3 * 36 - 1, .entries = 9});
    assert_true(misses(&older));
    only_match("farcall/04*");
    fc_cache_trim("farcall", (struct fc_cache_limits){.bytes = 999, .entries = 1});
    assert_true(misses(&newer) && holds(&reused, "code", 4) && holds(&kept, "code", 4));
}

static void writing_clears_stale_drafts_and_no_other_file(void **state) {
    (void)state;
    char stale[100], fresh[100];
    assert_true(fc_cache_write(&key, "code", 4));
    snprintf(stale, sizeof stale, "farcall/%064d.abcdef", 1);
    snprintf(fresh, sizeof fresh, "farcall/%064d.abcdef", 2);
    make_old_file(stale, 2);
    make_old_file(fresh, 0);
    make_old_file("farcall/notes.abcdef", 2);
    assert_true(fc_cache_write(&(struct fc_cache_key){{0}}, "code", 4));
    assert_int_equal(access(stale, F_OK), -1);
    fc_cache_trim("farcall", (struct fc_cache_limits){0});
    assert_true(misses(&key) && !access(fresh, F_OK) && !access("farcall/notes.abcdef", F_OK));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(keys_tell_parts_apart, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_longest_unused_are_evicted_first, enter_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(writing_clears_stale_drafts_and_no_other_file, enter_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(any_damage_is_a_miss, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(another_users_entry_is_a_miss, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_folder_follows_the_xdg_rules, enter_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(readers_never_meet_half_an_entry, enter_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

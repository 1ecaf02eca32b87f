/* The CPU back end as a whole, and its team of threads. */
#include "tests/unit/numbers.h"

#include <fenv.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "worker/cpu/cpu.h"
#include "worker/cpu/team.h"

static const struct fc_reduction everything = {
    {9, FC_NORMAL, FC_F32, 0.1, 1.3}, FC_WANT_ALL, {-2, 2, 33}};

static struct fc_summary reduce(struct fc_cpu *cpu, uint64_t first, uint64_t count) {
    struct fc_summary summary;
    assert_true(fc_summary_init(&summary, everything.bins.count));
    assert_true(fc_cpu_reduce(cpu, &everything, first, count, &summary, NULL));
    return summary;
}

static void assert_same_and_release(struct fc_summary a, struct fc_summary b) {
    assert_true(fc_summary_equal(&a, &b, FC_WANT_ALL));
    fc_summary_release(&a);
    fc_summary_release(&b);
}

static void threads_do_not_change_a_result(void **state) {
    (void)state;
    struct fc_cpu *one = fc_cpu_open(1, NULL, NULL);
    for (unsigned threads = 2; threads < 20; threads += threads / 2) {
        struct fc_cpu *many = fc_cpu_open(threads, NULL, NULL);
        for (int trial = 0; trial < 4; trial++) {
            uint64_t count = random_below(3000000), first = trial ? random_bits() / 2 : 0 - count;
            assert_same_and_release(reduce(one, first, count), reduce(many, first, count));
        }
        fc_cpu_close(many);
    }
    fc_cpu_close(one);
}

static void the_callers_rounding_mode_is_ignored_and_kept(void **state) {
    (void)state;
    struct fc_cpu *cpu = fc_cpu_open(3, NULL, NULL);
    fesetround(FE_UPWARD);
    struct fc_summary upward = reduce(cpu, 0, 4000000);
    int afterwards = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(afterwards, FE_UPWARD);
    assert_same_and_release(upward, reduce(cpu, 0, 4000000));
    fc_cpu_close(cpu);
}

static void assert_refused(farcall_error **error, const char *words) {
    assert_int_equal(farcall_error_status(*error), FARCALL_BAD_INPUT);
    assert_non_null(strstr(farcall_error_message(*error), words));
    farcall_error_free(*error);
    *error = NULL;
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    farcall_error *error = NULL;
    assert_null(fc_cpu_open(1, "sse9", &error));
    assert_refused(&error, "'sse9'; use avx512, avx2 or portable");

    struct fc_cpu *cpu = fc_cpu_open(1, "portable", NULL);
    assert_string_equal(fc_cpu_simd(cpu), "portable");
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    assert_false(fc_cpu_reduce(cpu, &everything, UINT64_MAX, 2, &summary, &error));
    assert_refused(&error, "past the stream's end");
    assert_false(fc_cpu_reduce(cpu, &everything, 0, 2, &summary, &error));
    assert_refused(&error, "33 bins");
    assert_int_equal(summary.count, 0);
    fc_cpu_close(cpu);
}

static void add_indices(void *context, unsigned member, uint64_t first, uint64_t count,
                        struct fc_summary *summaries) {
    (void)context, (void)member;
    for (uint64_t index = first; index < first + count; index++) {
        fc_summary_add(&summaries[0], &everything.bins, index, (double)index);
        fc_summary_add(&summaries[1], &everything.bins, index, 1 / (double)index);
    }
}

static void a_team_covers_each_sample_once(void **state) {
    (void)state;
    struct fc_team *team = fc_team_create(5);
    for (int trial = 0; trial < 500; trial++) {
        struct fc_summary got[2], expected[2];
        for (uint32_t k = 0; k < 2; k++) {
            assert_true(fc_summary_init(&got[k], everything.bins.count));
            assert_true(fc_summary_init(&expected[k], everything.bins.count));
        }
        struct fc_team_work work = {add_indices,
                                    NULL,
                                    random_below(100),
                                    random_below(2000),
                                    random_below(1U << trial % 11),
                                    got,
                                    2};
        fc_team_run(team, &work);
        add_indices(NULL, 0, work.first, work.count, expected);
        for (size_t k = 0; k < 2; k++)
            assert_same_and_release(got[k], expected[k]);
    }
    fc_team_destroy(team);
}

struct meeting {
    atomic_uint members, samples;
};

/* Sample 0 lasts until all others are done, and those wait for all four members to turn up. */
static void wait_for_the_others(void *context, unsigned member, uint64_t first, uint64_t count,
                                struct fc_summary *summary) {
    struct meeting *meeting = context;
    meeting->members |= 1U << member;
    for (int patience = 4000; patience > 0; patience--) {
        if (first == 0 ? meeting->samples == 19 : meeting->members == 15) {
            summary->count += count;
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    meeting->samples += (unsigned)count;
}

static void a_few_heavy_samples_reach_every_member(void **state) {
    (void)state;
    struct fc_team *team = fc_team_create(4);
    for (int run = 0; run < 3; run++) {
        struct meeting meeting = {0};
        struct fc_summary summary;
        fc_summary_init(&summary, 0);
        fc_team_run(team,
                    &(struct fc_team_work){wait_for_the_others, &meeting, 0, 20, 1, &summary, 1});
        assert_int_equal(summary.count, 20);
    }
    fc_team_destroy(team);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_do_not_change_a_result),
        cmocka_unit_test(the_callers_rounding_mode_is_ignored_and_kept),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(a_team_covers_each_sample_once),
        cmocka_unit_test(a_few_heavy_samples_reach_every_member),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "worker/pace.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define WAVE ((uint64_t)200000)
#define MOST (WAVE << 18)
#define OVERHEAD 30e-6

static const struct fc_pace_limits limits = {
    .wave = WAVE, .first = WAVE, .most = MOST, .growth = 4096};

struct history {
    uint64_t done, smallest, largest;
    unsigned pieces, rounds;
    double seconds;
};

/* Plays a GPU that makes `rate` samples a second. */
static struct history play(uint64_t count, double rate, bool may_stop) {
    struct history seen = {.smallest = UINT64_MAX};
    struct fc_pace pace = fc_pace_start(limits, count, may_stop, 0);
    for (; pace.left; seen.rounds++) {
        do {
            struct fc_piece piece = fc_pace_take(&pace);
            assert_int_equal(piece.offset, seen.done);
            seen.done += piece.count;
            seen.smallest = piece.count < seen.smallest ? piece.count : seen.smallest;
            seen.largest = piece.count > seen.largest ? piece.count : seen.largest;
            seen.seconds += (double)piece.count / rate;
            seen.pieces++;
        } while (fc_pace_may_queue(&pace));
        seen.seconds += OVERHEAD;
        fc_pace_record(&pace, seen.seconds);
    }
    return seen;
}

static void pieces_settle_near_a_tenth_of_a_second(void **state) {
    (void)state;
    const double rates[] = {1e8, 3e9, 2e11};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        struct history seen = play((uint64_t)(10 * rates[i]), rates[i], false);
        assert_int_equal(seen.done, 10 * rates[i]);
        assert_float_equal((double)seen.largest / rates[i], 0.1, 0.003);
        assert_in_range(seen.rounds, 2, seen.pieces / 4);
    }
}

static void slow_samples_still_get_whole_waves(void **state) {
    (void)state;
    struct history seen = play(5 * WAVE + 7, 1, false);
    assert_int_equal(seen.pieces, 5);
    assert_int_equal(seen.smallest, WAVE);
    assert_int_equal(seen.largest, WAVE + 7);
}

static void no_piece_is_over_the_limit(void **state) {
    (void)state;
    for (uint64_t extra = 0; extra < 3 * WAVE; extra += WAVE / 3) {
        struct history seen = play(20 * MOST + extra, 1e30, false);
        assert_int_equal(seen.done, 20 * MOST + extra);
        assert_in_range(seen.largest, MOST - WAVE, MOST);
    }
}

static void a_small_task_waits_at_most_twice(void **state) {
    (void)state;
    assert_int_equal(play(2 * WAVE - 1, 5e10, true).rounds, 1);
    assert_int_equal(play(64000000, 5e10, true).rounds, 2);
}

static void only_a_long_task_stops_early(void **state) {
    (void)state;
    assert_int_equal(play(200000000, 1e9, true).done, 200000000);
    struct history fast = play(100000000000, 1e9, true), slow = play(9 * WAVE, 1e5, true);
    assert_true(fast.done < 200000000 && fast.seconds < FC_PACE_PATIENCE_SECONDS);
    assert_int_equal(slow.done, WAVE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_settle_near_a_tenth_of_a_second),
        cmocka_unit_test(slow_samples_still_get_whole_waves),
        cmocka_unit_test(no_piece_is_over_the_limit),
        cmocka_unit_test(a_small_task_waits_at_most_twice),
        cmocka_unit_test(only_a_long_task_stops_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "launcher/client/tasks/held.h"

/* As a sweep's, with so many values for each point. */
static farcall_value *make_result(size_t points, size_t values) {
    farcall_value *result = farcall_value_list(), *reply = farcall_value_list();
    for (size_t i = 0; i < values; i++)
        farcall_value_append(reply, farcall_value_uint(i));
    for (size_t point = 0; point < points; point++)
        farcall_value_append(result, fc_value_share(reply));
    farcall_value_free(reply);
    return result;
}

/* Frees the result, and returns whether it was encoded on the way. */
static bool hold_and_take(farcall_value *result) {
    struct fc_held_results all = {0};
    struct fc_held_result held = fc_held_put(&all, fc_value_share(result));
    farcall_value *taken = fc_held_take(&all, held);
    assert_true(farcall_value_equal(taken, result));
    assert_int_equal(all.weight, 0);
    farcall_value_free(taken);
    farcall_value_free(result);
    fc_scratch_release(&all.scratch);
    return held.record.size > 0;
}

static void only_large_results_are_encoded(void **state) {
    (void)state;
    assert_false(hold_and_take(make_result(100, 10)));
    assert_true(hold_and_take(make_result(100000, 10)));
}

static void a_result_with_too_many_values_for_a_record_comes_back(void **state) {
    (void)state;
    hold_and_take(make_result(100000, FARCALL_MAX_ITEMS / 100000 + 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_large_results_are_encoded),
        cmocka_unit_test(a_result_with_too_many_values_for_a_record_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

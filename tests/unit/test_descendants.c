#include "worker/descendants.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* The signal that ends a child, which is sent SIGTERM after the sweep. */
static int fate_of_a_child(double lease_end, double lapsed) {
    _Atomic double shared = lease_end;
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    assert_true(child > 0);
    fc_end_descendants_of(getpid(), &shared, lapsed);
    kill(child, SIGTERM);
    assert_int_equal(waitpid(child, &status, 0), child);
    return WTERMSIG(status);
}

static void a_sweep_spares_what_runs_under_a_new_lease(void **state) {
    (void)state;
    assert_int_equal(fate_of_a_child(5, 5), SIGKILL);
    assert_int_equal(fate_of_a_child(9, 5), SIGTERM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_spares_what_runs_under_a_new_lease),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

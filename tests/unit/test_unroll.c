#include "worker/kernel/unit.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define BY_2 "_Pragma(\"unroll 2\") "
#define BY_4 "_Pragma(\"unroll 4\") "

/* Takes the text that is expected. The source is that without its pragmas. */
static void assert_marked(const char *expected) {
    char *source = strdup(expected);
    for (char *mark; (mark = strstr(source, "_Pragma"));)
        memmove(mark, mark + strlen(BY_2), strlen(mark + strlen(BY_2)) + 1);
    char *text = fc_unroll_normal_loops(source);
    assert_string_equal(text, expected);
    free(text);
    free(source);
}

static void loops_that_draw_normals_are_marked(void **state) {
    (void)state;
    assert_marked("void f() { " BY_2 "for (;;) { x += farcall_normal(rng); } }");
    assert_marked("void f() { if (a) " BY_4 "while (x < 1) x += farcall_normalf(rng); }");
    assert_marked("void f() { for (;;)\n" BY_2 "for (;;) x += farcall_normal(rng); }");
    assert_marked("double step(R *rng) { return farcall_normal(rng); }\n"
                  "void f() { " BY_2 "for (;;) x += step(rng); }");
}

static void other_loops_are_left_alone(void **state) {
    (void)state;
    assert_marked("void f() { for (;;) x += farcall_uniform(rng); x = farcall_normal(rng); }");
    assert_marked("void f() { for (k = 0; k < 3; k++) z[k] = farcall_normal(rng); }");
    assert_marked("void f() { TWICE(for (;;) x += farcall_normal(rng);) }");
    assert_marked("void f() { do x++; while (farcall_normal(rng) < 0); x = farcall_normal(rng); }");
    assert_marked("void f() {\n#pragma unroll\nfor (;;) x += farcall_normal(rng); }");
    assert_marked("#define WALK for (;;) x += farcall_normal(rng);\n");
    assert_marked("void f() { for (;;) { x += farcall_normal(rng); ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_that_draw_normals_are_marked),
        cmocka_unit_test(other_loops_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "worker/kernel/lint.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static bool passes(const char *body) {
    char source[1024];
    snprintf(source, sizeof source,
             "#define U farcall_uniform(r)\n"
             "#define Z(g) \\\n farcall_normal(g)\n"
             "double late(struct walker *w);\n"
             "double step(farcall_rng *r, double x) { return x + U; }\n"
             "double pure(farcall_rng *r) { return farcall_index(r); }\n"
             "void kernel(farcall_rng *r) {\n%s\n}\n"
             "double late(struct walker *w) { return step(w->rng, 0); }\n",
             body);
    farcall_error *error = NULL;
    bool passed = fc_lint(source, &error);
    if (!passed)
        assert_non_null(strstr(farcall_error_message(error), "kernel:8: two draws"));
    farcall_error_free(error);
    return passed;
}

static void draws_with_no_order_are_refused(void **state) {
    (void)state;
    static const char *const bodies[] = {
        "x = U - U;",
        "x = U + (double)farcall_u32(r);",
        "x = atan2(Z(r), Z(r));",
        "x = f(c ? U : 0, 1, U);",
        "a[farcall_u32(r) % 4] = U;",
        "a[farcall_u32(r) % 4] += c ? U : 0;",
        "x = step(r, 1) / step(r, 2);",
        "x = late(w) < late(w);",
        "x = (c && U < 1) * U;",
        "if (U < U) return;",
        "return (U) / U;",
    };
    for (size_t k = 0; k < sizeof bodies / sizeof *bodies; k++)
        if (passes(bodies[k]))
            fail_msg("let through: %s", bodies[k]);
}

static void draws_in_order_pass(void **state) {
    (void)state;
    static const char *const bodies[] = {
        "double x = U, y = U; x = U; y += U;",
        "x = step(r, U);",
        "x = U < 0.5 ? U : Z(r);",
        "if (U < 0.5 && U < 0.5 || U < 0.1) x = U; else x = U;",
        "for (x = U; U < 0.9; x += U) y = U;",
        "do x = U; while (U < x); y = U;",
        "switch (farcall_u32(r)) { case 1: x = U; } y = U;",
        "double a[] = {U, U, U}; x = (U, U);",
        "x = U * pure(r) * farcall_index(r);",
        "x = U * Z; f(U, step, \"U * U\");",
        "\n#if 0\nx = U * U;\n#endif",
    };
    for (size_t k = 0; k < sizeof bodies / sizeof *bodies; k++)
        if (!passes(bodies[k]))
            fail_msg("refused: %s", bodies[k]);
}

static void only_what_nvrtc_lacks_is_kept_from_a_gpu(void **state) {
    (void)state;
    static const char *const lacking[] = {
        "return (vec){1, 2};",     "f(1, (struct vec){1, 2});", "x = sum((double[2]){1, 2});",
        "#define V ((vec){1, 2})", "vec v = {1, .y = 2};",      "int a[] = {[2] = 1};",
    };
    static const char *const common[] = {
        "double f(double (*g)(double)) { if ((a) < (b)) { x = (int)(y); } else { } }",
        "double (*choose(int k))(double) { for (;;) { switch ((int)x) { } } }",
        "#define EACH(k, ...) for (int k = 0; k < n; k++)\nEACH(k) { double a[] = {.5, .25}; }",
        "struct __attribute__((aligned(8))) { int a; } s; void f(void) { [[likely]]; }",
        "#if 0\nreturn (vec){.x = 1};\n#endif\nchar *text = \"(vec){.x = 1}\";",
    };
    for (size_t k = 0; k < sizeof lacking / sizeof *lacking; k++)
        if (fc_syntax_suits_gpu(lacking[k], NULL))
            fail_msg("let through: %s", lacking[k]);
    for (size_t k = 0; k < sizeof common / sizeof *common; k++)
        if (!fc_syntax_suits_gpu(common[k], NULL))
            fail_msg("refused: %s", common[k]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(draws_with_no_order_are_refused),
                                       cmocka_unit_test(draws_in_order_pass),
                                       cmocka_unit_test(only_what_nvrtc_lacks_is_kept_from_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "launcher/providers/slurm/grant.h"

#include "proto/support/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void expect_nodes(const char *details, const char *names, unsigned gpus) {
    struct fc_grant grant;
    struct fc_buffer found = {0};
    assert_true(fc_grant_read(&grant, details, NULL));
    for (size_t i = 0; i < grant.node_count; i++)
        fc_buffer_printf(&found, "%s%s", i ? " " : "", grant.nodes[i].name);
    assert_string_equal(fc_buffer_text(&found), names);
    assert_int_equal(grant.gpus, gpus);
    fc_buffer_release(&found);
    fc_grant_release(&grant);
}

static void host_lists_are_expanded(void **state) {
    (void)state;
    expect_nodes("Nodes=g[08-10,12],big GRES=gpu:a100:2(IDX:0,2)", "g08 g09 g10 g12 big", 10);
    expect_nodes("Nodes=r[1-2]n[9-10]-ib GRES=gpu:1", "r1n9-ib r1n10-ib r2n9-ib r2n10-ib", 4);
}

static void a_malformed_name_spares_the_others(void **state) {
    (void)state;
    expect_nodes("Nodes=a,g[1-2 GRES=gpu:1\nNodes=b[3] GRES=gpu:1", "a b3", 2);
    expect_nodes("Nodes=a[0-99999999999999]b[2-1],c[],d[x],e GRES=gpu:1", "e", 1);
}

static void counts_do_not_wrap_around(void **state) {
    (void)state;
    assert_int_equal(fc_count_gpus("4294967297", false), 1000000);
    assert_int_equal(fc_count_gpus("a:4294967295,b:3", false), 1000000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_lists_are_expanded),
        cmocka_unit_test(a_malformed_name_spares_the_others),
        cmocka_unit_test(counts_do_not_wrap_around),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "launcher/core/inventory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Two workers of one node, which name their GPUs so. Returns how many GPUs one task can have. */
static unsigned count_pooled_gpus(const char *first, const char *second, const char *visible) {
    const char *names[] = {first, second}, *uuids[] = {"GPU-a", "GPU-b"};
    struct fc_worker workers[2] = {0};
    struct fc_list inventories;
    fc_list_init(&inventories);
    for (size_t i = 0; i < 2; i++) {
        workers[i].facts = (struct fc_worker_facts){.gpu_uuid = uuids[i],
                                                    .own_gpus = names[i],
                                                    .visible_gpus = visible,
                                                    .threads = 2,
                                                    .node_cores = 6,
                                                    .node_memory = 600};
        fc_inventories_take_worker(&inventories, &workers[i]);
    }
    const struct fc_resources *capacity = &workers[0].inventory->capacity;
    unsigned gpus = capacity->gpu_parts / FC_WHOLE_GPU;
    assert_int_equal(workers[0].inventory == workers[1].inventory, gpus > 1);
    assert_int_equal(capacity->core_count, gpus > 1 ? 6 : 2);
    assert_int_equal(capacity->memory, gpus > 1 ? 600 : 200);
    fc_inventories_release(&inventories);
    return gpus;
}

static void a_nodes_workers_pool_what_they_have_and_what_is_spare(void **state) {
    (void)state;
    assert_int_equal(count_pooled_gpus("0", "1", "0,1"), 2);
    assert_int_equal(count_pooled_gpus("2", "5", "2,5,7"), 3);
}

/* Under control groups each may have one GPU, and call it 0. */
static void workers_that_are_confined_to_their_gpus_do_not(void **state) {
    (void)state;
    assert_int_equal(count_pooled_gpus("0", "0", "0"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nodes_workers_pool_what_they_have_and_what_is_spare),
        cmocka_unit_test(workers_that_are_confined_to_their_gpus_do_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

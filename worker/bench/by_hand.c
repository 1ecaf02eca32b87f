#include "worker/bench/by_hand.h"

const struct fc_cuda_program fc_by_hand_program = {
    .main = {"built-in-by-hand.cu", "#include \"kernels/gpu/by_hand.cu\"\n"}, .may_contract = true};

bool fc_by_hand_init(struct fc_by_hand *by_hand, struct fc_gpu *gpu, farcall_error **error) {
    const struct fc_device *device = fc_gpu_device(gpu);
    *by_hand = (struct fc_by_hand){.device = device};
    return fc_gpu_load(gpu, &fc_by_hand_program, &by_hand->module, error) &&
           fc_device_check(device, device->driver.allocate(&by_hand->totals, 2 * sizeof(double)),
                           "allocating memory", error);
}

void fc_by_hand_release(struct fc_by_hand *by_hand) {
    if (by_hand->totals)
        by_hand->device->driver.deallocate(by_hand->totals);
    if (by_hand->module.handle)
        by_hand->device->driver.module_unload(by_hand->module.handle);
}

static uint64_t samples_of_round(const struct fc_entry *entry, const struct fc_bench_work *work) {
    return (uint64_t)entry->wave_blocks * entry->threads * work->round_samples;
}

static bool run(void *state, const struct fc_bench_work *work, uint64_t count,
                farcall_error **error) {
    struct fc_by_hand *by_hand = state;
    const struct fc_device *device = by_hand->device;
    const struct fc_entry *entry = &by_hand->entry;
    uint64_t generator[] = {FC_BENCH_SEED, 0};
    uint32_t rounds = (uint32_t)(count / samples_of_round(entry, work));
    void *arguments[] = {generator, &rounds, (void *)work->params, &by_hand->totals};
    struct fc_grid grid = {entry->wave_blocks, 1, entry->threads};
    double totals[2];
    if (!fc_device_check(device, device->driver.fill(by_hand->totals, 0, sizeof totals),
                         "clearing memory", error) ||
        !fc_entry_launch(entry, device, grid, arguments, error) ||
        !fc_device_check(device,
                         device->driver.copy_to_host(totals, by_hand->totals, sizeof totals),
                         "running a kernel", error))
        return false;
    by_hand->mean = totals[0] / (double)count;
    return true;
}

bool fc_by_hand_choose(struct fc_by_hand *by_hand, const struct fc_bench_work *work,
                       struct fc_racer *racer, farcall_error **error) {
    struct fc_entry *entry = &by_hand->entry;
    if (!fc_entry_find(entry, by_hand->device, by_hand->module.handle, work->by_hand, error) ||
        !fc_entry_fit(entry, by_hand->device, 0, error))
        return false;
    *racer = (struct fc_racer){.run = run, .state = by_hand, .step = samples_of_round(entry, work)};
    return true;
}

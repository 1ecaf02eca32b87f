#include "worker/bench/bench.h"

const struct fc_cuda_program fc_array_sum_program = {
    .main = {"built-in-array-sum.cu", "#include \"kernels/gpu/array_sum.cu\"\n"}};

bool fc_array_sum_init(struct fc_array_sum *sum, struct fc_gpu *gpu, farcall_error **error) {
    *sum = (struct fc_array_sum){.device = fc_gpu_device(gpu)};
    if (!fc_gpu_load(gpu, &fc_array_sum_program, &sum->module, error))
        return false;
    const struct fc_driver *driver = &sum->device->driver;
    unsigned blocks = sum->device->info.resident_threads / FC_GPU_BLOCK_THREADS;
    sum->blocks = blocks < FC_MAX_BLOCKS ? blocks : FC_MAX_BLOCKS;
    fc_cu_result result =
        driver->module_function(&sum->functions[FC_F32], sum->module.handle, "fc_sum_f32");
    if (!result)
        result = driver->module_function(&sum->functions[FC_F64], sum->module.handle, "fc_sum_f64");
    if (!result)
        result = driver->allocate(&sum->totals, sum->blocks * sizeof(double));
    if (!result)
        result = driver->fill(sum->totals, 0, sum->blocks * sizeof(double));
    return fc_device_check(sum->device, result, "setting up a sum", error);
}

void fc_array_sum_release(struct fc_array_sum *sum) {
    if (sum->totals)
        sum->device->driver.deallocate(sum->totals);
    if (sum->module.handle)
        sum->device->driver.module_unload(sum->module.handle);
    *sum = (struct fc_array_sum){0};
}

bool fc_array_sum_add(const struct fc_array_sum *sum, enum fc_dtype dtype, fc_cu_pointer values,
                      size_t bytes, farcall_error **error) {
    uint32_t vectors = (uint32_t)(bytes / 16);
    fc_cu_pointer totals = sum->totals;
    void *parameters[] = {&values, &vectors, &totals};
    fc_cu_result result =
        sum->device->driver.launch(sum->functions[dtype], sum->blocks, 1, 1, FC_GPU_BLOCK_THREADS,
                                   1, 1, 0, NULL, parameters, NULL);
    return fc_device_check(sum->device, result, "launching a sum", error);
}

bool fc_array_sum_take(const struct fc_array_sum *sum, double *total, farcall_error **error) {
    const struct fc_driver *driver = &sum->device->driver;
    double totals[FC_MAX_BLOCKS];
    fc_cu_result result = driver->copy_to_host(totals, sum->totals, sum->blocks * sizeof *totals);
    if (!result)
        result = driver->fill(sum->totals, 0, sum->blocks * sizeof *totals);
    *total = 0;
    for (unsigned i = 0; i < sum->blocks && !result; i++)
        *total += totals[i];
    return fc_device_check(sum->device, result, "running a sum", error);
}

#include "worker/bench/bench.h"
#include "worker/executor/task.h"

static void add_row(void *rows, const struct fc_bench_row *row) {
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "work", row->work);
    fc_put_text(map, "path", row->path);
    fc_put_real(map, "rate", row->rate);
    fc_put_text(map, "baseline", row->baseline);
    if (row->baseline_rate > 0) {
        fc_put_real(map, "baseline_rate", row->baseline_rate);
        fc_put_real(map, "ratio", row->rate / row->baseline_rate);
    }
    farcall_value_append(rows, map);
}

static bool measure_device(const struct fc_hardware *hardware, farcall_value *rows,
                           farcall_error **error) {
    if (hardware->gpu)
        return fc_bench_gpu(hardware->gpu, hardware->simd, add_row, rows, error) &&
               fc_bench_gpu_curand(hardware->gpu, hardware->cuda_home, add_row, rows, error);
    return fc_bench_cpu(hardware->simd, hardware->cuda_home, add_row, rows, error) &&
           fc_bench_cpu_kernels(hardware->simd, add_row, rows, error);
}

static farcall_value *run_bench(struct fc_work *work, farcall_error **error) {
    farcall_value *reply = farcall_value_map(), *rows = farcall_value_list();
    bool measured = measure_device(work->hardware, rows, error);
    if (farcall_value_put(reply, "rows", rows) && measured)
        return reply;
    farcall_value_free(reply);
    return NULL;
}

const struct fc_task_handler fc_bench_handler = {.run = run_bench};

/* How much of a GPU is in use, from NVML. That comes with the driver, and is opened at run time. */
#ifndef FC_WORKER_NVML_H
#define FC_WORKER_NVML_H

#include <stdint.h>

#define FC_MOST_READINGS 16

struct fc_gpu_readings {
    unsigned count;
    struct fc_gpu_reading {
        uint64_t used_memory; /* by all processes */
        int load;             /* in percent; negative where NVML does not say, as for MIG */
    } gpus[FC_MOST_READINGS];
};

/* `names` are the GPUs as CUDA_VISIBLE_DEVICES has them, and the first has this UUID. It reads none
 * if there is no NVML. A driver in trouble may keep it from returning. */
void fc_nvml_read(const char *uuid, const char *names, struct fc_gpu_readings *readings);

#endif

/* The CPU back end: a team of threads and the widest SIMD path that this processor has.
 * One thread at a time may use a back end. */
#ifndef FC_WORKER_CPU_H
#define FC_WORKER_CPU_H

#include "kernels/summary.h"
#include "proto/error.h"

/* Work other than a stream's reduction uses the parts: see path.h and team.h. */
struct fc_cpu {
    const struct fc_path *path;
    struct fc_team *team;
};

/* `simd` is "avx512", "avx2", "portable", or NULL for the best. A name that is unknown or that this
 * processor lacks is FARCALL_BAD_INPUT. Threads start when a task is first large enough. */
struct fc_cpu *fc_cpu_open(unsigned threads, const char *simd, farcall_error **error);
void fc_cpu_close(struct fc_cpu *cpu);

const char *fc_cpu_simd(const struct fc_cpu *cpu);

/* Adds the stream's elements first .. first + count - 1 to `summary`. Fails, adding nothing, if
 * the range runs past index 2^64 - 1 or the summary has other bins than the reduction. */
bool fc_cpu_reduce(struct fc_cpu *cpu, const struct fc_reduction *reduction, uint64_t first,
                   uint64_t count, struct fc_summary *summary, farcall_error **error);

#endif

#include "worker/cpu/cpu.h"

#include "worker/cpu/path.h"
#include "worker/cpu/team.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Tens of microseconds of a stream, which is about what it costs to wake a thread. */
#define STREAM_GRAIN ((uint64_t)64 * FC_BATCH)

/* These checks include the operating system's support for the wider registers. */
static const struct fc_path *usable_avx2(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &fc_path_avx2;
#endif
    return NULL;
}

static const struct fc_path *usable_avx512(void) {
#ifdef __x86_64__
    if (usable_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return &fc_path_avx512;
#endif
    return NULL;
}

const struct fc_path *fc_path_find(const char *name, farcall_error **error) {
    const struct fc_path *avx512 = usable_avx512(), *avx2 = usable_avx2();
    const struct fc_path *best = avx2 ? avx2 : &fc_path_portable;
    if (avx512)
        best = avx512;
    if (!name)
        return best;
    if (strcmp(name, "portable") == 0)
        return &fc_path_portable;

    bool wants_avx512 = strcmp(name, "avx512") == 0;
    if (!wants_avx512 && strcmp(name, "avx2") != 0) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "FARCALL_SIMD names no CPU path: '%s'; use avx512, avx2 or portable", name);
        return NULL;
    }
    const struct fc_path *path = wants_avx512 ? avx512 : avx2;
    if (!path)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "this processor cannot run the %s path; set FARCALL_SIMD to %s or unset it",
                     name, best->name);
    return path;
}

struct fc_cpu *fc_cpu_open(unsigned threads, const char *simd, farcall_error **error) {
    const struct fc_path *path = fc_path_find(simd, error);
    if (!path)
        return NULL;
    struct fc_cpu *cpu = malloc(sizeof *cpu);
    if (cpu)
        *cpu = (struct fc_cpu){path, fc_team_create(threads)};
    if (cpu && cpu->team)
        return cpu;
    free(cpu);
    fc_error_set(error, FARCALL_NO_MEMORY, "out of memory for %u CPU threads; lower --threads",
                 threads);
    return NULL;
}

void fc_cpu_close(struct fc_cpu *cpu) {
    if (cpu)
        fc_team_destroy(cpu->team);
    free(cpu);
}

const char *fc_cpu_simd(const struct fc_cpu *cpu) {
    return cpu->path->name;
}

struct stream_work {
    const struct fc_path *path;
    const struct fc_reduction *reduction;
};

static void summarise_stream(void *context, unsigned member, uint64_t first, uint64_t count,
                             struct fc_summary *summary) {
    (void)member;
    const struct stream_work *work = context;
    work->path->add_stream(summary, work->reduction, first, count);
}

bool fc_cpu_reduce(struct fc_cpu *cpu, const struct fc_reduction *reduction, uint64_t first,
                   uint64_t count, struct fc_summary *summary, farcall_error **error) {
    if (count && count - 1 > UINT64_MAX - first)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%" PRIu64 " samples from index %" PRIu64
                       " run past the stream's end at 2^64; lower --offset or --count",
                       count, first);
    if ((reduction->wants & FC_WANT_HISTOGRAM) &&
        (!summary->bin_count || summary->bin_count != reduction->bins.count))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "cannot count a histogram of %" PRIu32 " bins in a summary of %" PRIu32,
                       reduction->bins.count, summary->bin_count);

    struct stream_work work = {cpu->path, reduction};
    fc_team_run(cpu->team, &(struct fc_team_work){summarise_stream, &work, first, count,
                                                  STREAM_GRAIN, summary, 1});
    return true;
}

#include "worker/bench/race.h"

#include "worker/cache/cache.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SUM_OF(dist, dtype)                                                                        \
    { .stream = {FC_BENCH_SEED, dist, dtype, 0, 1}, .wants = FC_WANT_SUM }
#define MOMENTS                                                                                    \
    { .wants = FC_WANT_SUM | FC_WANT_SQUARES }

const struct fc_bench_work fc_bench_streams[FC_BENCH_STREAMS] = {
    {"uniform f32 sum", SUM_OF(FC_UNIFORM, FC_F32), .by_hand = "uniform_f32", 4},
    {"normal f32 sum", SUM_OF(FC_NORMAL, FC_F32), .by_hand = "normal_f32", 4},
    {"uniform f64 sum", SUM_OF(FC_UNIFORM, FC_F64), .by_hand = "uniform_f64", 2},
    {"normal f64 sum", SUM_OF(FC_NORMAL, FC_F64), .by_hand = "normal_f64", 2},
};

const struct fc_bench_work fc_bench_kernels[FC_BENCH_KERNELS] = {
    {"pi kernel", MOMENTS, "pi", 1, "examples/pi.c", fc_plain_pi, {0}},
    {"european kernel",
     MOMENTS,
     "european",
     2,
     "examples/european.c",
     fc_plain_european,
     {100, 105, 0.05, 0.2, 1}},
    {"asian kernel",
     MOMENTS,
     "asian",
     1,
     "examples/asian.c",
     fc_plain_asian,
     {100, 100, 0.05, 0.2, 1, 252}},
    {"asian f32 kernel",
     MOMENTS,
     "asian_f32",
     1,
     "examples/asian_f32.c",
     0,
     {100, 100, 0.05, 0.2, 1, 252}},
    {"slab kernel", MOMENTS, "slab", 1, "examples/slab.c", fc_plain_slab, {2, 0.9}},
};

/* On a GPU, a turn is long beside the launches in which a task finds its pace. */
static const double turn_seconds[] = {[FC_PROCESS_CLOCK] = 0.016, [FC_WALL_CLOCK] = 0.025};

static double read_clock(enum fc_race_clock clock) {
    struct timespec now;
    clock_gettime(clock == FC_WALL_CLOCK ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool take_turn(const struct fc_racer *racer, const struct fc_bench_work *work,
                      enum fc_race_clock clock, double *seconds, farcall_error **error) {
    double start = read_clock(clock);
    bool ran = racer->run(racer->state, work, racer->count, error);
    *seconds = read_clock(clock) - start;
    return ran;
}

static bool warm_up(struct fc_racer *racer, const struct fc_bench_work *work,
                    enum fc_race_clock clock, farcall_error **error) {
    double seconds = 0, aim = turn_seconds[clock];
    racer->count = racer->step;
    /* The very first turn pays for loading and setting up, so it says nothing about speed. */
    if (!take_turn(racer, work, clock, &seconds, error))
        return false;
    /* One long turn may be a stall, and turns that were sized by it would be all overhead. */
    for (int long_turns = 0; long_turns < 2;) {
        if (!take_turn(racer, work, clock, &seconds, error))
            return false;
        long_turns = seconds >= aim / 4 ? long_turns + 1 : 0;
        if (!long_turns)
            racer->count *= 4;
    }
    double steps = (double)racer->count / (double)racer->step * aim / seconds;
    racer->count = ((uint64_t)steps + 1) * racer->step;
    return true;
}

static int compare_rates(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

bool fc_race(struct fc_racer *racers, size_t count, const struct fc_bench_work *work,
             enum fc_race_clock clock, farcall_error **error) {
    for (size_t i = 0; i < count; i++)
        if (!warm_up(&racers[i], work, clock, error))
            return false;
    for (int round = 0; round < FC_RACE_ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            double seconds = 0;
            if (!take_turn(&racers[i], work, clock, &seconds, error))
                return false;
            racers[i].rates[round] = (double)racers[i].count / seconds;
        }
    }
    for (size_t i = 0; i < count; i++) {
        qsort(racers[i].rates, FC_RACE_ROUNDS, sizeof *racers[i].rates, compare_rates);
        racers[i].rate = racers[i].rates[FC_RACE_ROUNDS / 2];
    }
    return true;
}

/* After its one #include, an example is a kernel's source as it stands. */
static const char *find_source(const struct fc_bench_work *work) {
    static const char include[] = "<farcall/kernel.h>";
    const struct fc_source *file = fc_embedded_sources;
    while (strcmp(file->name, work->file) != 0)
        file++;
    return strstr(file->text, include) + strlen(include);
}

bool fc_race_kernel(void *state, const struct fc_bench_work *work, uint64_t count,
                    farcall_error **error) {
    struct fc_kernel_side *side = state;
    struct fc_kernel_job job = {.source = find_source(work), .seed = FC_BENCH_SEED};
    memcpy(job.params, work->params, sizeof work->params);
    struct fc_summary summaries[FC_MAX_OUTPUTS];
    struct fc_kernel_range range = {
        .count = count, .summaries = summaries, .wants = work->reduction.wants};
    const struct fc_signature *signature =
        fc_runner_prepare(side->runner, job.source, range.wants, error);
    if (!signature)
        return false;
    for (unsigned k = 0; k < signature->outputs.count; k++)
        fc_summary_init(&summaries[k], 0);
    if (!fc_runner_run(side->runner, &job, 1, &range, error))
        return false;
    side->total = 0;
    for (unsigned k = 0; k < signature->outputs.count; k++)
        side->total += fc_exact_round(&summaries[k].sum);
    side->first = fc_summary_statistics(summaries);
    return true;
}

bool fc_race_curand_engine(void *state, const struct fc_bench_work *work, uint64_t count,
                           farcall_error **error) {
    struct fc_curand_side *side = state;
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    struct fc_stored_request request = {.engine = FC_CURAND_PHILOX,
                                        .reduction = work->reduction,
                                        .first = side->next,
                                        .count = count,
                                        .summary = &summary};
    double started;
    side->next += count;
    return fc_stored_run(side->stored, &request, &started, error);
}

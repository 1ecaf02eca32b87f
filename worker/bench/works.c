#include "worker/bench/race.h"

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

/* The example kernels as plain loops, which are the baseline on a CPU: see fc_plain_loop. */
#include "worker/bench/race.h"

#include "kernels/philox.h"

#include <math.h>

struct two {
    double first, second;
};

static inline double make_uniform(uint32_t first, uint32_t second) {
    return (double)(int64_t)(first ^ (uint64_t)second << 21) * 0x1p-53 + 0x1p-54;
}

FC_INLINE struct two make_uniforms(uint64_t seed, uint64_t block, uint64_t sample) {
    struct fc_block words = fc_philox(seed, block, sample);
    return (struct two){make_uniform(words.w0, words.w1), make_uniform(words.w2, words.w3)};
}

FC_INLINE struct two make_normals(uint64_t seed, uint64_t block, uint64_t sample) {
    struct two u = make_uniforms(seed, block, sample);
    double radius = sqrt(-2 * log(u.first)), angle = 2 * M_PI * u.second;
    return (struct two){radius * sin(angle), radius * cos(angle)};
}

static inline double positive_part(double x) {
    return x > 0 ? x : 0;
}

double fc_plain_pi(uint64_t seed, const double *params, uint64_t count) {
    (void)params;
    uint64_t inside = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct two u = make_uniforms(seed, 0, i);
        inside += u.first * u.first + u.second * u.second <= 1;
    }
    return 4 * (double)inside;
}

double fc_plain_european(uint64_t seed, const double *params, uint64_t count) {
    double spot = params[0], strike = params[1], rate = params[2], vol = params[3];
    double years = params[4], drift = (rate - 0.5 * vol * vol) * years, shock = vol * sqrt(years);
    double discount = exp(-rate * years), price = 0, exercised = 0;
    for (uint64_t i = 0; i < count; i++) {
        double end = spot * exp(drift + shock * make_normals(seed, 0, i).first);
        price += discount * positive_part(end - strike);
        exercised += end > strike;
    }
    return price + exercised;
}

double fc_plain_asian(uint64_t seed, const double *params, uint64_t count) {
    double spot = params[0], strike = params[1], rate = params[2], vol = params[3];
    int steps = (int)params[5];
    double dt = params[4] / steps, drift = (rate - 0.5 * vol * vol) * dt, shock = vol * sqrt(dt);
    double discount = exp(-rate * params[4]), total = 0;
    for (uint64_t i = 0; i < count; i++) {
        double log_growth = 0, sum = 0, sum_of_logs = 0;
        struct two z = {0};
        for (int step = 0; step < steps; step++) {
            if (step % 2 == 0)
                z = make_normals(seed, (uint64_t)step / 2, i);
            log_growth += drift + shock * (step % 2 ? z.second : z.first);
            sum += exp(log_growth);
            sum_of_logs += log_growth;
        }
        double average = spot * sum / steps;
        total += average + discount * positive_part(average - strike) +
                 discount * positive_part(spot * exp(sum_of_logs / steps) - strike);
    }
    return total;
}

struct walker {
    uint64_t seed, sample, draws;
    struct two block;
};

FC_INLINE double next_uniform(struct walker *walker) {
    if (walker->draws++ % 2)
        return walker->block.second;
    walker->block = make_uniforms(walker->seed, walker->draws / 2, walker->sample);
    return walker->block.first;
}

double fc_plain_slab(uint64_t seed, const double *params, uint64_t count) {
    double depth = params[0], albedo = params[1], total = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct walker walker = {.seed = seed, .sample = i};
        double z = -log(next_uniform(&walker));
        total += z > depth;
        while (z >= 0 && z <= depth) {
            total++;
            if (next_uniform(&walker) > albedo)
                break;
            double cosine = 2 * next_uniform(&walker) - 1;
            z -= cosine * log(next_uniform(&walker));
        }
        total += z < 0 || z > depth;
    }
    return total;
}

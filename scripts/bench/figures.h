/* The benchmark's programs print a line for each figure: its name and its value. */
#ifndef FC_BENCH_FIGURES_H
#define FC_BENCH_FIGURES_H

#include "proto/support/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require(bool holds, const char *complaint) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", complaint);
    exit(1);
}

static inline void report(const char *name, double figure) {
    printf("%s %.9g\n", name, figure);
    fflush(stdout);
}

static inline int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median_of(double *figures, size_t count) {
    qsort(figures, count, sizeof *figures, by_size);
    return figures[count / 2];
}

static inline double median_seconds(void (*step)(void), size_t count) {
    double *times = calloc(count, sizeof *times);
    require(times, "out of memory");
    for (size_t i = 0; i < count; i++) {
        double started = fc_now();
        step();
        times[i] = fc_now() - started;
    }
    double median = median_of(times, count);
    free(times);
    return median;
}

#endif

/* The clock for deadlines and durations. */
#ifndef FC_SUPPORT_CLOCK_H
#define FC_SUPPORT_CLOCK_H

#include <time.h>

/* Seconds on this process's monotonic clock. Times from different hosts are never compared. */
static inline double fc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The time-out that makes poll() return at `deadline`, which may be infinite. */
static inline int fc_milliseconds_until(double deadline) {
    double left = 1e3 * (deadline - fc_now());
    if (left <= 0)
        return 0;
    return left > 1e9 ? -1 : (int)left + 1;
}

#endif

/* --until-stderr: when a reduction has had enough samples. It looks only at fixed counts, and then
 * at exact sums of all samples so far, so where it stops depends on the job alone. */
#ifndef FC_JOBS_UNTIL_H
#define FC_JOBS_UNTIL_H

#include "kernels/summary.h"
#include "proto/value.h"

struct fc_until {
    double standard_error; /* 0 for a job of a fixed count */
    uint64_t cap;
};

enum fc_verdict {
    FC_GO_ON,
    FC_REACHED,
    FC_CONSTANT, /* reached, but only in that some output has never varied */
    FC_CAPPED,
    FC_NONFINITE
};

/* The first count above `count` at which to look. */
uint64_t fc_until_next_look(const struct fc_until *until, uint64_t count);

/* For the summaries of a job's outputs at a look. */
enum fc_verdict fc_until_judge(const struct fc_until *until, const struct fc_summary *summaries,
                               size_t outputs);

/* A guess at the count where it will stop. */
uint64_t fc_until_forecast(const struct fc_until *until, const struct fc_summary *summaries,
                           size_t outputs);

/* {"stderr", "reached", "stopped"} */
farcall_value *fc_until_describe(const struct fc_until *until, enum fc_verdict verdict,
                                 const char *stopped);

#endif

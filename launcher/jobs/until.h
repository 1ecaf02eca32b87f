/* --until-stderr: when a reduction has had enough samples. It looks only at fixed counts, and then
 * at exact sums of all samples so far, so where it stops depends on the job alone. */
#ifndef FC_JOBS_UNTIL_H
#define FC_JOBS_UNTIL_H

#include "kernels/summary.h"
#include "launcher/jobs/samples.h"

/* What a standard error has to be under. All zero is no goal. */
struct fc_bound {
    double standard_error;
    bool is_relative; /* then it is in percent of the mean */
};

struct fc_until {
    uint64_t first_look; /* 0 for a job of a fixed count */
    uint64_t cap;
    bool doubles;                 /* the count from look to look, as Sobol's points want */
    struct fc_bound of_any;       /* for the outputs that have none of their own */
    const farcall_value *by_name; /* a map of {"stderr", "relative"}, or NULL */
};

/* The samples' outputs keep `by_name`. */
bool fc_until_read(struct fc_until *until, const struct fc_samples *samples,
                   const struct fc_signature *signature, const farcall_options *options,
                   farcall_error **error);

/* The goal that names this output or tally. The name may be NULL. */
struct fc_bound fc_until_own_bound(const struct fc_until *until, const farcall_value *name);

/* That, or else the goal for any. */
struct fc_bound fc_until_bound(const struct fc_until *until, const farcall_value *name);

/* The first count above `count` at which to look. */
uint64_t fc_until_next_look(const struct fc_until *until, uint64_t count);

/* For a job that is resumed with samples up to `end` done: how many it has for now. */
uint64_t fc_until_units(const struct fc_until *until, uint64_t end);

/* A mean and its standard error. */
struct fc_estimate {
    double mean, standard_error;
    bool has_nonfinite;
};

struct fc_estimate fc_estimate_of(const struct fc_summary *summary);

/* For progress reports: {"mean"}, with "stderr" if that is known and both are finite. */
farcall_value *fc_estimate_describe(struct fc_estimate estimate, bool is_error_known);

/* One look at the outputs of `count` samples. The members after that start as zero. */
struct fc_look {
    const struct fc_until *until;
    uint64_t count;
    bool has_nonfinite, has_constant, is_short;
    double needed; /* a guess at the count that meets the goals */
};

/* Gives the estimate for one of an output's numbers. */
typedef struct fc_estimate fc_estimator(const void *output, size_t element);

void fc_look_at(struct fc_look *look, struct fc_bound bound, fc_estimator *estimate,
                const void *output, size_t elements);

enum fc_verdict {
    FC_GO_ON,
    FC_REACHED,
    FC_CONSTANT, /* reached, but only in that some output has never varied */
    FC_CAPPED,
    FC_NONFINITE
};

enum fc_verdict fc_look_verdict(const struct fc_look *look);

/* A guess at the count where it will stop. */
uint64_t fc_look_forecast(const struct fc_look *look);

/* {"stderr", "reached", "stopped"}, with "relative" and "goals" where they apply. */
farcall_value *fc_until_describe(const struct fc_until *until, enum fc_verdict verdict,
                                 const char *stopped);

void fc_until_identify(const struct fc_until *until, farcall_value *identity);

#endif

/* A study is a reduction that one summary for each of a few outputs cannot answer. It may have
 * arrays, tallies, skipped samples, replicates, covariances or quantiles.
 *
 * Workers know nothing of these. They take a list of measures (kernels/measure.h) and add up
 * deposits, and all that they return merges exactly. So every answer is the same however the
 * samples were shared out.
 *
 *   question.c   reads the options
 *   layout.c     lists the measures of the first pass
 *   estimates.c  means, standard errors and covariances out of those
 *   tallies.c    the same out of tallies' cells
 *   quantiles.c  the later passes, which find samples of given ranks
 *   answers.c    makes the reply
 *   job.c        the kind of job */
#ifndef FC_JOBS_STUDY_H
#define FC_JOBS_STUDY_H

#include "launcher/jobs/reduce.h"
#include "launcher/options/statistics.h"
#include "proto/measured.h"

#define FC_NO_COLUMN UINT32_MAX

struct fc_study_output {
    struct fc_shape shape;
    struct fc_bins bins; /* none if it has no histogram */
    bool has_log_bins;
    uint32_t first_histogram; /* among the measures */
};

/* A job's detail. */
struct fc_study {
    struct fc_reduce reduce;

    unsigned output_count, tally_count;
    struct fc_study_output outputs[FC_MAX_OUTPUTS];
    struct fc_shape tallies[FC_MAX_TALLIES];
    uint32_t columns, cells;
    bool may_skip;

    struct fc_levels levels;
    uint32_t control; /* its column, or FC_NO_COLUMN */
    double control_mean;

    /* Each is 1 where no standard error comes from replicates. */
    uint32_t output_replicates, tally_replicates;

    /* The outputs that have covariances, if those are asked for. */
    unsigned scalar_count;
    uint8_t scalars[FC_MAX_OUTPUTS];

    /* Where each group of the first pass's measures begins. Measure k is the values of column k. */
    uint32_t first_replicate; /* for each column, one for each replicate */
    uint32_t first_control;   /* for each column, the two parts of its product with the control */
    uint32_t first_pair;      /* see fc_study_pair */
    uint32_t first_kept;      /* for each column, if there are quantiles */
};

static inline bool fc_study_asks(const struct fc_study *study, enum fc_operation operation) {
    return fc_operations_have(&study->reduce.operations, operation);
}

static inline bool fc_study_has_quantiles(const struct fc_study *study) {
    return study->levels.count || fc_study_asks(study, FC_OP_MEDIAN);
}

/* question.c. The study is zero but for `reduce`. The signature is NULL for a stream. */
bool fc_study_read(struct fc_study *study, const struct fc_signature *signature,
                   const farcall_options *options, farcall_error **error);

/* The goal for a tally, if it has one. */
struct fc_bound fc_study_tally_bound(const struct fc_study *study, unsigned tally);

/* layout.c. It adds the measures to the buffer, and notes their places in the study. */
bool fc_study_lay_out(struct fc_study *study, bool count_is_known, struct fc_buffer *measures,
                      farcall_error **error);

/* Where the measures of the scalars a < b begin. The last two are there only if samples may be
 * skipped, and are of the samples that have both. */
uint32_t fc_study_pair(const struct fc_study *study, unsigned a, unsigned b);
enum {
    FC_PAIR_PRODUCT,
    FC_PAIR_PRODUCT_ERROR,
    FC_PAIR_A,
    FC_PAIR_B
};

/* A study with all that its first pass has measured so far. */
struct fc_findings {
    const struct fc_study *study;
    const struct fc_measured *measured;
};

/* estimates.c */
struct fc_estimate fc_estimate_column(struct fc_findings findings, uint32_t column);
struct fc_estimate fc_estimate_controlled(struct fc_findings findings, uint32_t column);

struct fc_relation {
    double covariance, correlation;
};
struct fc_relation fc_relate_scalars(struct fc_findings findings, unsigned a, unsigned b);

struct fc_look fc_study_look(struct fc_findings findings);

/* How the means of replicates scatter about the mean of all. It starts as zero. */
struct fc_scatter {
    double replicates, samples, squares;
};
void fc_scatter_add(struct fc_scatter *scatter, double distance, uint64_t samples);
double fc_scatter_error(const struct fc_scatter *scatter);

/* tallies.c */
struct fc_estimate fc_estimate_cell(struct fc_findings findings, uint32_t cell);
farcall_value *fc_answer_tally(struct fc_findings findings, unsigned tally);

/* answers.c. The first is an array of this shape to be filled, or NULL when out of memory. Unless
 * they are 0, `before` and `after` are the extents of an axis on either side. */
farcall_value *fc_study_array(farcall_dtype dtype, uint64_t before, const struct fc_shape *shape,
                              uint64_t after);

struct fc_quantiles;

/* Adds "result", and what stands beside it, to the reply. */
void fc_study_answer(struct fc_findings findings, const struct fc_quantiles *quantiles,
                     farcall_value *reply);

/* For progress reports: the means of the outputs that are no arrays. NULL if there are none. */
farcall_value *fc_study_running_estimate(struct fc_findings findings);

#endif

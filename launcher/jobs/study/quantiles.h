/* Exact quantiles of any number of samples, in bounded memory.
 *
 * A quantile lies between the samples of two ranks. Where there are few samples, the first pass
 * keeps them all. Otherwise each rank has a search, with an interval that its sample is known to be
 * in. A pass counts the samples in bins of that interval, which narrows it to one bin, until so few
 * are left that a pass can keep them, or all that are left are equal. */
#ifndef FC_JOBS_STUDY_QUANTILES_H
#define FC_JOBS_STUDY_QUANTILES_H

#include "launcher/jobs/study/study.h"

/* Adds one measure for each column. Only their limits depend on the count. */
void fc_quantiles_plan_first(const struct fc_study *study, bool count_is_known,
                             struct fc_buffer *measures);

/* About how many measures a later pass has, and the bytes of what they keep; 0 if there is none. */
size_t fc_quantiles_pass_measures(const struct fc_study *study);
size_t fc_quantiles_pass_weight(const struct fc_study *study);

/* After the first pass, whose kept numbers it sorts. NULL when out of memory. It is one block, for
 * free. */
struct fc_quantiles *fc_quantiles_start(const struct fc_study *study, struct fc_measured *first);

/* Adds the next pass's measures, or none if all is known. They depend on the samples alone. */
void fc_quantiles_plan(struct fc_quantiles *quantiles, struct fc_buffer *measures);

/* After that pass. It fails if the samples were not those of the pass before. */
bool fc_quantiles_learn(struct fc_quantiles *quantiles, const struct fc_measures *measures,
                        struct fc_measured *measured, farcall_error **error);

/* Each is NaN if a sample is, or if there is none. `level` is a place in the study's levels. */
double fc_median_of(const struct fc_quantiles *quantiles, uint32_t column);
double fc_quantile_of(const struct fc_quantiles *quantiles, uint32_t column, unsigned level);
double fc_tail_mean_of(const struct fc_quantiles *quantiles, uint32_t column, unsigned level);

#endif

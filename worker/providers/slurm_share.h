/* Slurm's `confine` and `name_submitter`; see place.h. */
#ifndef FC_WORKER_SLURM_SHARE_H
#define FC_WORKER_SLURM_SHARE_H

#include "worker/providers/place.h"

void fc_slurm_confine(const struct fc_place *place, unsigned gpus, struct fc_words *environment);
void fc_slurm_name_submitter(const struct fc_submitter_place *submitter,
                             struct fc_words *environment);

#endif

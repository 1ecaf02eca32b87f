/* What to ask of Slurm for a job whose workers between them hold one task of some needs. No I/O. */
#ifndef FC_PROVIDERS_SLURM_SHAPE_H
#define FC_PROVIDERS_SLURM_SHAPE_H

#include "launcher/core/needs.h"
#include "launcher/providers/request.h"

/* Each worker gets at least what one of `usual` has, so that it can run plain tasks too. The new
 * request is a variant of that. NULL, and why, if it cannot be had. */
struct fc_request *fc_shape_request(const struct fc_request *usual, const struct fc_needs *needs,
                                    unsigned workers, farcall_error **error);

#endif

/* A variant of a request has options and Slurm flags of its own, and borrows the rest. */
#ifndef FC_PROVIDERS_VARIANT_H
#define FC_PROVIDERS_VARIANT_H

#include "launcher/providers/request.h"

/* It starts with a copy of the options, and no flags. NULL when out of memory. */
struct fc_request *fc_variant_new(const struct fc_request *usual);
void fc_variant_free(struct fc_request *variant);

#endif

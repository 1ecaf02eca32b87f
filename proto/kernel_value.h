/* A kernel in a task's spec, beside the keys of its reduction. */
#ifndef FC_PROTO_KERNEL_VALUE_H
#define FC_PROTO_KERNEL_VALUE_H

#include "kernels/user/limits.h"
#include "proto/value.h"

/* The source is as proto/signature.h describes it, and the values in FARCALL_PARAMS's order. */
void fc_spec_put_source(farcall_value *spec, const char *source);
void fc_spec_put_params(farcall_value *spec, const double *values, unsigned count);

/* NULL for a spec with no kernel. */
const char *fc_spec_source(const farcall_value *spec);

/* Zeros follow the spec's values. False if it has no proper list. */
bool fc_spec_params(const farcall_value *spec, double values[FC_MAX_PARAMS]);

/* Whether both are of one kernel, and the same in all but the values of its parameters. */
bool fc_specs_are_points(const farcall_value *a, const farcall_value *b);

#endif

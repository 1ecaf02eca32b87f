/* The spec of a reduction or of `sample`: which samples to make, and what to keep of them.
 *
 * For a stream it is one array of words, since a small job's cost is mostly in its allocations. For
 * a kernel it is a list of that array, the source and the parameters. */
#ifndef FC_PROTO_SAMPLING_H
#define FC_PROTO_SAMPLING_H

#include "kernels/reduction.h"
#include "kernels/user/limits.h"
#include "proto/engine.h"
#include "proto/value.h"

struct fc_sampling {
    struct fc_reduction reduction;
    enum fc_engine engine;
};

farcall_value *fc_spec_of_stream(const struct fc_sampling *sampling);

/* Takes over the stream's spec. The source is as proto/signature.h describes it, and the values are
 * in FARCALL_PARAMS's order. */
farcall_value *fc_spec_of_kernel(farcall_value *stream, const char *source, const double *values,
                                 unsigned count);

/* Another point of a kernel's sweep. */
farcall_value *fc_spec_with_params(const farcall_value *kernel, const double *values);

/* Fails with FARCALL_PROTOCOL for a value that is no spec. */
bool fc_spec_read(const farcall_value *spec, struct fc_sampling *sampling, farcall_error **error);

/* Both are NULL for a spec with no kernel. */
const char *fc_spec_source(const farcall_value *spec);
const farcall_value *fc_spec_param_array(const farcall_value *spec);

/* Zeros follow the spec's values. False if it has no proper array of them. */
bool fc_spec_params(const farcall_value *spec, double values[FC_MAX_PARAMS]);

/* Whether both are of one kernel, and the same in all but the values of its parameters. */
bool fc_specs_are_points(const farcall_value *a, const farcall_value *b);

/* How many points of a sweep a GPU can run in one launch. */
unsigned fc_most_points(size_t params, uint32_t bin_count);

#endif

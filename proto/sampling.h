/* The spec of a reduction or of `sample`: which samples to make, and what to keep of them.
 *
 * For a stream it is one array of words, since a small job's cost is mostly in its allocations. For
 * a kernel it is a list of that array, the source, the parameters and the data, and perhaps the
 * measures. With measures a task's result is as in proto/measured.h. */
#ifndef FC_PROTO_SAMPLING_H
#define FC_PROTO_SAMPLING_H

#include "kernels/reduction.h"
#include "kernels/user/limits.h"
#include "proto/engine.h"
#include "proto/measured.h"

struct fc_sampling {
    struct fc_reduction reduction;
    enum fc_engine engine;
};

farcall_value *fc_spec_of_stream(const struct fc_sampling *sampling);

/* A kernel's data is a list, in the order of its declarations, of lists of these. */
enum {
    FC_DATA_HASH,  /* of an asset with the array's bytes */
    FC_DATA_SHAPE, /* a u64 array */
};

/* Takes over the stream's spec and the data. The source is as proto/signature.h describes it, and
 * the values are in FARCALL_PARAMS's order. */
farcall_value *fc_spec_of_kernel(farcall_value *stream, const char *source, const double *values,
                                 unsigned count, farcall_value *data);

/* Another point of a kernel's sweep. */
farcall_value *fc_spec_with_params(const farcall_value *kernel, const double *values);

/* The kernel's spec with these measures in place of any that it has. */
farcall_value *fc_spec_with_measures(const farcall_value *kernel,
                                     const struct fc_measures *measures);

/* False for a spec with none. They point into it. */
bool fc_spec_measures(const farcall_value *spec, struct fc_measures *measures);

/* Fails with FARCALL_PROTOCOL for a value that is no spec. */
bool fc_spec_read(const farcall_value *spec, struct fc_sampling *sampling, farcall_error **error);

/* All are NULL for a spec with no kernel. */
const char *fc_spec_source(const farcall_value *spec);
const farcall_value *fc_spec_param_array(const farcall_value *spec);
const farcall_value *fc_spec_data(const farcall_value *spec);

/* Zeros follow the spec's values. False if it has no proper array of them. */
bool fc_spec_params(const farcall_value *spec, double values[FC_MAX_PARAMS]);

/* Whether both are of one kernel, and the same in all but the values of its parameters. */
bool fc_specs_are_points(const farcall_value *a, const farcall_value *b);

/* A built-in stream as a kernel, for the operations that only kernels have. */
extern const char fc_stream_source[];

/* Its parameters. Returns how many there are. */
unsigned fc_stream_params(const struct fc_stream *stream, double values[FC_MAX_PARAMS]);

/* How many points of a sweep a GPU can run in one launch. */
unsigned fc_most_points(size_t params, uint32_t bin_count);

#endif

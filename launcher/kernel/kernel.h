/* The kernel of a job: --kernel or --expr, its --param values and its --data. */
#ifndef FC_LAUNCHER_KERNEL_H
#define FC_LAUNCHER_KERNEL_H

#include "launcher/options/options.h"
#include "proto/signature.h"

/* The numbers that make up one sample. */
struct fc_outputs {
    bool from_kernel; /* its tasks return a list, with an item for each output */
    bool are_named;   /* for --kernel. A stream and --expr have one output, with no name */
    unsigned count;

    /* Lists of the kernel's names, or NULL. The job that these are part of has to keep `names`. */
    farcall_value *names;
    const farcall_value *output_names, *param_names, *tally_names;
    const farcall_value *shapes; /* a list of extents for each output */
};

/* What a job of samples is made from. */
struct fc_sample_source {
    farcall_value *spec;
    farcall_value *assets;         /* a list of the kernel's data, or NULL */
    struct fc_signature signature; /* unset for a stream */
};

/* Room for a name that is too long for a kernel, so that it is not cut down to one that it has. */
#define FC_PARAM_NAME_BYTES ((size_t)2 * FC_NAME_BYTES)

/* False if the setting is no --param. */
bool fc_param_name(const struct fc_setting *setting, char name[FC_PARAM_NAME_BYTES]);

/* Reads the kernel, if the options name one, and has this host's compiler look it over. Turns the
 * stream's spec into the kernel's. Even after a failure the spec and assets are the caller's. */
bool fc_kernel_attach(struct fc_sample_source *made, const farcall_options *options,
                      struct fc_outputs *outputs, farcall_error **error);

/* Adds the "outputs" and "params" of a job with this spec to its result. */
void fc_kernel_describe(const farcall_value *spec, const struct fc_outputs *outputs,
                        farcall_value *reply);

#endif

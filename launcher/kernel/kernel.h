/* The kernel of a job: --kernel or --expr, and its --param values. */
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
    const farcall_value *output_names, *param_names;
};

/* Reads the kernel, if the options name one, and has this host's compiler look it over. Turns the
 * stream's spec into the kernel's. */
bool fc_kernel_attach(farcall_value **spec, const farcall_options *options,
                      struct fc_outputs *outputs, farcall_error **error);

/* Adds the "outputs" and "params" of a job with this spec to its result. */
void fc_kernel_describe(const farcall_value *spec, const struct fc_outputs *outputs,
                        farcall_value *reply);

#endif

/* Reads what a study is asked, and refuses what cannot be answered. */
#include "launcher/jobs/study/study.h"

#include "launcher/kernel/names.h"

#include <sys/param.h>

static void read_signature(struct fc_study *study, const struct fc_signature *signature) {
    if (!signature) {
        study->output_count = study->columns = study->outputs->shape.size = 1;
        return;
    }
    study->output_count = signature->outputs.count;
    study->tally_count = signature->tallies.count;
    study->columns = signature->columns;
    study->cells = signature->cells;
    study->may_skip = signature->may_skip;
    for (unsigned k = 0; k < study->output_count; k++)
        study->outputs[k].shape = signature->output_shapes[k];
    memcpy(study->tallies, signature->tally_shapes, sizeof study->tallies);
}

/* NULL if the option names no output. */
static struct fc_study_output *find_output(struct fc_study *study,
                                           const struct fc_signature *signature, const char *flag,
                                           const char *name, farcall_error **error) {
    if (!signature || !study->reduce.samples.outputs.are_named) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s names '%s', but only a --kernel's outputs have names", flag, name);
        return NULL;
    }
    int k = fc_names_find(&signature->outputs, name);
    if (k >= 0)
        return &study->outputs[k];
    if (fc_names_find(&signature->tallies, name) >= 0)
        fc_error_set(error, FARCALL_BAD_INPUT, "%s takes an output, and '%s' is a tally", flag,
                     name);
    else
        fc_refuse_name("output", name, &signature->outputs, "the kernel", error);
    return NULL;
}

static void give_bins(struct fc_study_output *output, const struct fc_named_bins *named) {
    output->bins = named->bins;
    output->has_log_bins = named->is_logarithmic;
}

static bool read_bins(struct fc_study *study, const struct fc_signature *signature,
                      const farcall_options *options, farcall_error **error) {
    struct fc_named_bins named, for_any = {0};
    for (size_t i = 0; i < options->count; i++) {
        if (!fc_option_named_value(options, FC_OPT_BINS, i, named.name))
            continue;
        fc_parse_bins(options->settings[i]->text, &named, NULL);
        if (!*named.name) {
            for_any = named;
            continue;
        }
        struct fc_study_output *output = find_output(study, signature, "--bins", named.name, error);
        if (!output)
            return false;
        give_bins(output, &named);
    }
    for (unsigned k = 0; k < study->output_count; k++)
        if (!study->outputs[k].bins.count)
            give_bins(&study->outputs[k], &for_any);
    return true;
}

static bool read_control(struct fc_study *study, const struct fc_signature *signature,
                         const farcall_options *options, farcall_error **error) {
    struct fc_control control;
    study->control = FC_NO_COLUMN;
    if (!fc_option_has(options, FC_OPT_CONTROL))
        return true;
    fc_parse_control(fc_option_text(options, FC_OPT_CONTROL), &control, NULL);
    for (size_t i = 0; i < options->count; i++) {
        char name[FC_NAME_BYTES];
        if (fc_option_named_value(options, FC_OPT_CONTROL, i, name) &&
            strcmp(name, control.name) != 0)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "--control takes one output, not both '%s' and '%s'", name,
                           control.name);
    }
    const struct fc_study_output *output =
        find_output(study, signature, "--control", control.name, error);
    if (!output)
        return false;
    if (output->shape.rank)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--control takes an output that is one number, and '%s' is an array",
                       control.name);
    study->control = output->shape.first;
    study->control_mean = control.mean;
    return study->output_count > 1 ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "--control sharpens the other outputs, and the kernel has only '%s'",
                   control.name);
}

static bool find_scalars(struct fc_study *study, farcall_error **error) {
    if (!fc_study_asks(study, FC_OP_COV) && !fc_study_asks(study, FC_OP_CORR))
        return true;
    for (unsigned k = 0; k < study->output_count; k++)
        if (!study->outputs[k].shape.rank)
            study->scalars[study->scalar_count++] = (uint8_t)k;
    return study->scalar_count >= 2 ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "cov and corr need a --kernel with two or more outputs that are no arrays");
}

/* A goal with no name is for the outputs, since some of a tally's cells are always noisy. */
struct fc_bound fc_study_tally_bound(const struct fc_study *study, unsigned tally) {
    const struct fc_until *until = &study->reduce.until;
    const farcall_value *name = farcall_value_at(study->reduce.samples.outputs.tally_names, tally);
    return study->output_count ? fc_until_own_bound(until, name) : fc_until_bound(until, name);
}

static bool wants_errors_of_cells(const struct fc_study *study) {
    for (unsigned k = 0; k < study->tally_count; k++)
        if (fc_study_asks(study, FC_OP_STDERR) || fc_study_tally_bound(study, k).standard_error)
            return true;
    return false;
}

static bool choose_replicates(struct fc_study *study, const farcall_options *options,
                              farcall_error **error) {
    uint32_t replicates = (uint32_t)fc_option_whole(options, FC_OPT_REPLICATES);
    bool is_fixed =
        study->reduce.samples.sobol_replicates || fc_option_has(options, FC_OPT_REPLICATES);
    bool wants_errors = fc_study_asks(study, FC_OP_STDERR) || study->reduce.until.first_look ||
                        study->control != FC_NO_COLUMN;
    if (wants_errors && replicates == 1)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a standard error comes from the scatter of two or more --replicates");
    study->output_replicates = wants_errors && is_fixed ? replicates : 1;
    study->tally_replicates = 1;
    if (!wants_errors_of_cells(study))
        return true;
    uint32_t most = FC_MAX_REPLICATED_CELLS / study->cells;
    study->tally_replicates = MIN(replicates, most);
    return !is_fixed || replicates <= most ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "tallies of %u cells have room for %u replicates, not %u; lower --replicates",
                   study->cells, most, replicates);
}

static bool check_operations(const struct fc_study *study, farcall_error **error) {
    const struct fc_reduce *reduce = &study->reduce;
    if (reduce->samples.engine != FC_FUSED)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--engine curand has no quantiles, logarithmic bins or replicates. The "
                       "fused engine gives the same Philox numbers, and has them");
    for (size_t i = 0; !study->output_count && i < reduce->operations.count; i++) {
        enum fc_operation operation = reduce->operations.order[i];
        if (operation != FC_OP_SUM && operation != FC_OP_MEAN && operation != FC_OP_STDERR)
            return fc_fail(
                error, FARCALL_BAD_INPUT,
                "this kernel has only tallies, which have sum, mean and stderr but no %s",
                fc_text_of(fc_operation_name(operation)));
    }
    return true;
}

bool fc_study_read(struct fc_study *study, const struct fc_signature *signature,
                   const farcall_options *options, farcall_error **error) {
    read_signature(study, signature);
    if (fc_option_has(options, FC_OPT_AT))
        fc_parse_levels(fc_option_text(options, FC_OPT_AT), &study->levels, NULL);
    return check_operations(study, error) && read_bins(study, signature, options, error) &&
           read_control(study, signature, options, error) && find_scalars(study, error) &&
           choose_replicates(study, options, error);
}

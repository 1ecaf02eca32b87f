#include "launcher/kernel/kernel.h"

#include "launcher/kernel/compiler.h"
#include "launcher/kernel/data.h"
#include "launcher/kernel/names.h"
#include "launcher/kernel/source.h"
#include "launcher/options/numbers.h"
#include "launcher/options/series.h"
#include "proto/sampling.h"
#include "proto/tokens.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_SECONDS 120

static bool check_given(const bool *given, const struct fc_names *params, const char *kernel,
                        farcall_error **error) {
    struct fc_buffer flags = {0};
    unsigned missing = 0;
    bool lacks_pi = false;
    for (unsigned k = 0; k < params->count; k++)
        if (!given[k]) {
            fc_buffer_printf(&flags, " --param %s=VALUE", params->items[k]);
            missing++;
            lacks_pi |= strcasecmp(params->items[k], "pi") == 0;
        }
    if (missing)
        fc_error_set(error, FARCALL_BAD_INPUT, "missing parameter%s of %s: add%s%s",
                     missing > 1 ? "s" : "", kernel, fc_buffer_text(&flags),
                     lacks_pi ? ". The constant is called M_PI" : "");
    fc_buffer_release(&flags);
    return !missing;
}

bool fc_param_name(const struct fc_setting *setting, char name[FC_PARAM_NAME_BYTES]) {
    if (setting->option->id != FC_OPT_PARAM)
        return false;
    const char *text = setting->text + strspn(setting->text, " ");
    snprintf(name, FC_PARAM_NAME_BYTES, "%.*s", (int)strcspn(text, " ="), text);
    return true;
}

/* Of two values for one name the later counts, as with other options. */
static bool read_params(const farcall_options *options, const struct fc_names *params,
                        const char *kernel, double *values, farcall_error **error) {
    bool given[FC_MAX_PARAMS] = {0};
    for (size_t i = 0; i < options->count; i++) {
        const char *text = options->settings[i]->text;
        char name[FC_PARAM_NAME_BYTES];
        if (!fc_param_name(options->settings[i], name))
            continue;
        int k = fc_names_find(params, name);
        if (k < 0)
            return fc_refuse_name("parameter", name, params, kernel, error);
        if (fc_is_series(text))
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "--param %s is a list or a range, which only `farcall reduce` and "
                           "farcall_sweep_new take; give one value here",
                           name);
        if (!(given[k] = fc_parse_real(strchr(text, '=') + 1, &values[k], error)))
            return false;
    }
    return check_given(given, params, kernel, error);
}

static bool asks_slurm_for_gpus(const farcall_options *options) {
    const char *gres = fc_option_text(options, FC_OPT_GRES);
    return (gres && strstr(gres, "gpu")) || fc_option_text(options, FC_OPT_GPUS) ||
           fc_option_text(options, FC_OPT_GPUS_PER_NODE) ||
           fc_option_text(options, FC_OPT_GPUS_PER_TASK);
}

/* A worker on this machine tells of NVRTC's objections as soon as a check here could. */
static char *device_to_check(const farcall_options *options) {
    bool may_queue = fc_options_first_of(options, FC_GROUP_SLURM) ||
                     (fc_option_text(options, FC_OPT_LAUNCHER) &&
                      !fc_option_is(options, FC_OPT_LAUNCHER, "local"));
    if (fc_option_is(options, FC_OPT_DEVICE, "cpu"))
        return "cpu";
    bool wants_gpu = fc_option_is(options, FC_OPT_DEVICE, "gpu") || asks_slurm_for_gpus(options);
    return wants_gpu && may_queue ? "gpu" : "auto";
}

/* Only the source's own faults count: for all else the workers may have what this host lacks. The
 * last source that passed is remembered, for programs that make many jobs of one kernel. */
static bool check_source(const char *source, const farcall_options *options,
                         farcall_error **error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char *last_source, *last_device;
    char *device = device_to_check(options);
    pthread_mutex_lock(&lock);
    bool is_known =
        last_source && strcmp(last_source, source) == 0 && strcmp(last_device, device) == 0;
    pthread_mutex_unlock(&lock);
    if (is_known)
        return true;
    farcall_error *cause = NULL;
    struct fc_compile_task task = {"check", (char *[]){device, NULL}, source,
                                   .timeout = CHECK_SECONDS};
    farcall_value *warnings = fc_compiler_run(options, task, &cause);
    if (warnings)
        fc_compiler_warn(options, warnings->data);
    farcall_value_free(warnings);
    bool passed = farcall_error_status(cause) != FARCALL_BAD_INPUT;
    if (!passed)
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    pthread_mutex_lock(&lock);
    free(last_source);
    last_source = passed ? strdup(source) : NULL;
    last_device = device;
    pthread_mutex_unlock(&lock);
    return passed;
}

static bool check_company(const farcall_options *options, const char *flag, farcall_error **error) {
    static const enum fc_option_id of_streams[] = {FC_OPT_DIST, FC_OPT_MEAN, FC_OPT_STDDEV};
    for (size_t k = 0; k < sizeof of_streams / sizeof *of_streams; k++)
        if (fc_option_has(options, of_streams[k]))
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "--%s does not apply to %s, which makes its own draws: %s",
                           fc_option_name(of_streams[k]), flag,
                           strcmp(flag, "--expr") == 0 ? "u0 to u9 are uniform and z0 to z9 normal"
                                                       : "call farcall_uniform or farcall_normal");
    if (fc_option_is(options, FC_OPT_DTYPE, "f32"))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--dtype f32 does not apply to %s, whose outputs are doubles", flag);
    if (fc_option_is(options, FC_OPT_ENGINE, "curand") ||
        fc_option_is(options, FC_OPT_GENERATOR, "xorwow"))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s draws from Philox as it runs; leave out --engine and --generator", flag);
    return true;
}

/* Whoever writes abs(z0) means fabs, but it is C, and the same on every device. */
static void warn_of_abs(const farcall_options *options, const char *expression) {
    struct fc_lexer lexer = fc_lexer_start(expression);
    struct fc_token token = fc_lexer_next(&lexer);
    while (token.kind != FC_TOKEN_END && !fc_span_is(token.span, "abs"))
        token = fc_lexer_next(&lexer);
    if (token.kind != FC_TOKEN_END)
        fc_options_notify(options, FARCALL_WARNING,
                          "--expr calls abs, which in C drops the fraction; fabs keeps it");
}

static farcall_value *list_of(const struct fc_names *names) {
    farcall_value *list = farcall_value_list();
    for (unsigned k = 0; k < names->count; k++)
        farcall_value_append(list, farcall_value_string(names->items[k]));
    return list;
}

static farcall_value *list_shapes(const struct fc_signature *signature) {
    farcall_value *shapes = farcall_value_list();
    for (unsigned k = 0; k < signature->outputs.count; k++) {
        const struct fc_shape *shape = &signature->output_shapes[k];
        farcall_value *extents = farcall_value_list();
        for (unsigned axis = 0; axis < shape->rank; axis++)
            farcall_value_append(extents, farcall_value_uint(shape->extents[axis]));
        farcall_value_append(shapes, extents);
    }
    return shapes;
}

static bool keep_names(struct fc_outputs *outputs, const struct fc_signature *signature,
                       farcall_error **error) {
    farcall_value *names = farcall_value_list();
    farcall_value_append(names, list_of(&signature->outputs));
    farcall_value_append(names, list_of(&signature->params));
    farcall_value_append(names, list_of(&signature->tallies));
    farcall_value_append(names, list_shapes(signature));
    if (!fc_value_check(names, "", NULL)) {
        farcall_value_free(names);
        return fc_fail_no_memory(error);
    }
    outputs->count = signature->outputs.count;
    outputs->names = names;
    outputs->output_names = farcall_value_at(names, 0);
    outputs->param_names = farcall_value_at(names, 1);
    outputs->tally_names = farcall_value_at(names, 2);
    outputs->shapes = farcall_value_at(names, 3);
    return true;
}

static bool check_no_kernel(const farcall_options *options, farcall_error **error) {
    static const enum fc_option_id of_kernels[] = {FC_OPT_PARAM, FC_OPT_DATA, FC_OPT_DEFINE,
                                                   FC_OPT_CHECK};
    for (size_t k = 0; k < sizeof of_kernels / sizeof *of_kernels; k++)
        if (fc_option_has(options, of_kernels[k]))
            return fc_fail(error, FARCALL_BAD_INPUT, "--%s needs a --kernel or an --expr",
                           fc_option_name(of_kernels[k]));
    return !fc_option_is(options, FC_OPT_GENERATOR, "sobol") ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "--generator sobol needs a --kernel or an --expr, such as --expr u0");
}

bool fc_kernel_attach(struct fc_sample_source *made, const farcall_options *options,
                      struct fc_outputs *outputs, farcall_error **error) {
    const char *path = fc_option_text(options, FC_OPT_KERNEL);
    const char *expression = fc_option_text(options, FC_OPT_EXPR);
    bool is_text = fc_option_has(options, FC_OPT_SOURCE);
    if (is_text && (path || expression))
        return fc_fail(error, FARCALL_BAD_INPUT, "give --source or %s, not both",
                       path ? "--kernel" : "--expr");
    if (is_text)
        path = FC_SOURCE_TEXT_NAME;
    *outputs = (struct fc_outputs){.from_kernel = path || expression, path != NULL, .count = 1};
    if (!outputs->from_kernel)
        return check_no_kernel(options, error);
    if (path && expression)
        return fc_fail(error, FARCALL_BAD_INPUT, "give --kernel or --expr, not both");
    if (!check_company(options, path ? "--kernel" : "--expr", error) ||
        !fc_check_numeric_params(options, error))
        return false;
    char *source = fc_source_for_job(path, options, error);
    struct fc_signature *signature = &made->signature;
    const char *kernel = path ? path : "--expr";
    double values[FC_MAX_PARAMS];
    /* A file that does not compile is the greater trouble, but a misspelt name in an expression is
     * best told of as a parameter. */
    bool attached = source && fc_signature_read(source, signature, error) &&
                    (!path || check_source(source, options, error)) &&
                    read_params(options, &signature->params, kernel, values, error) &&
                    (path || check_source(source, options, error)) &&
                    (made->assets = fc_data_load(options, signature, kernel, error)) &&
                    keep_names(outputs, signature, error);
    if (attached && expression)
        warn_of_abs(options, expression);
    if (attached)
        made->spec = fc_spec_of_kernel(made->spec, source, values, signature->params.count,
                                       fc_data_describe(made->assets));
    free(source);
    return attached;
}

void fc_kernel_describe(const farcall_value *spec, const struct fc_outputs *outputs,
                        farcall_value *reply) {
    size_t count = farcall_value_length(outputs->param_names);
    double values[FC_MAX_PARAMS];
    if (outputs->are_named)
        FC_ADD(reply, "outputs", fc_value_share(outputs->output_names));
    if (count && fc_spec_params(spec, values)) {
        farcall_value *params = farcall_value_map();
        for (size_t k = 0; k < count; k++)
            fc_map_add(params, farcall_value_at(outputs->param_names, k),
                       farcall_value_float(values[k]));
        FC_ADD(reply, "params", params);
    }
}

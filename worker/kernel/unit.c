#include "worker/kernel/unit.h"

#include "proto/support/buffer.h"
#include "worker/cache/cache.h"
#include "worker/kernel/sobol_table.h"

#include <stdlib.h>
#include <string.h>

static const char include_mark[] = "#include \"";

static size_t find_embedded(const char *name, size_t size) {
    size_t k = 0;
    while (k < fc_embedded_source_count && (strncmp(fc_embedded_sources[k].name, name, size) != 0 ||
                                            fc_embedded_sources[k].name[size]))
        k++;
    return k;
}

/* Each header goes in once, where it is first named, and an .inc file every time. With all of them
 * in one text, a compilation needs no folder of files that a killed worker would leave behind. */
static void add_expanded(struct fc_buffer *unit, const char *text, bool *added) {
    for (const char *mark; (mark = strstr(text, include_mark));) {
        const char *name = mark + strlen(include_mark);
        size_t size = strcspn(name, "\""), k = find_embedded(name, size);
        fc_buffer_add(unit, text, (size_t)(mark - text));
        text = name + size + 1;
        if (k < fc_embedded_source_count && !added[k]) {
            added[k] = !strstr(fc_embedded_sources[k].name, ".inc");
            add_expanded(unit, fc_embedded_sources[k].text, added);
        }
    }
    fc_buffer_add_text(unit, text);
}

/* Returns the rest of the source. */
static const char *add_settings(struct fc_buffer *unit, const char *source) {
    const char *rest = fc_source_after_settings(source);
    fc_buffer_add(unit, source, (size_t)(rest - source));
    return rest;
}

/* C has no empty list of members. */
static void add_source(struct fc_buffer *unit, const char *source,
                       const struct fc_signature *signature) {
    if (!signature->params.count)
        fc_buffer_add_text(unit, "#undef FARCALL_PARAMS\n"
                                 "#define FARCALL_PARAMS() struct farcall_params\n");
    fc_buffer_printf(unit, "\n%s\n\n#line 1 \"<farcall>\"\n", source);
}

static void add_sample_function(struct fc_buffer *unit, const struct fc_signature *signature) {
    const struct fc_names *params = &signature->params, *outputs = &signature->outputs;
    fc_buffer_add_text(unit, "FC_INLINE void fc_sample(farcall_rng *fc_rng, const double *fc_in, "
                             "uint64_t fc_step, double *fc_out, uint64_t fc_stride) {\n"
                             "    farcall_outputs fc_made = {0};\n");
    if (params->count)
        fc_buffer_add_text(unit, "    farcall_params fc_params;\n");
    for (unsigned k = 0; k < params->count; k++)
        fc_buffer_printf(unit, "    fc_params.%s = fc_in[%u * fc_step];\n", params->items[k], k);
    fc_buffer_printf(unit, "    farcall_kernel(fc_rng, %s, &fc_made);\n",
                     params->count ? "&fc_params" : "0");
    for (unsigned k = 0; k < outputs->count; k++)
        fc_buffer_printf(unit, "    fc_out[%u * fc_stride] = fc_made.%s;\n", k, outputs->items[k]);
    fc_buffer_add_text(unit, "}\n");
}

char *fc_unit_for_cpu(const char *source, const struct fc_signature *signature) {
    bool *added = calloc(fc_embedded_source_count, sizeof *added);
    if (!added)
        return NULL;
    struct fc_buffer unit = {0};
    bool is_sobol = fc_source_has_setting(source, "SOBOL_REPLICATES");
    source = add_settings(&unit, source);
    if (is_sobol) {
        fc_sobol_add_table(&unit);
        add_expanded(&unit, "#include \"kernels/user/sobol_draws.h\"\n", added);
    }
    add_expanded(&unit,
                 "#line 1 \"<farcall>\"\n#define FC_BATCHED_DRAWS\n"
                 "#include \"kernels/user/entries.h\"\n#include \"kernels/farcall/kernel.h\"\n",
                 added);
    free(added);
    fc_buffer_add_text(&unit, "typedef int " FC_UNIT_SOURCE_MARK ";\n");
    add_source(&unit, source, signature);
    add_sample_function(&unit, signature);
    return fc_buffer_take(&unit);
}

char *fc_unit_for_gpu(const char *source, const struct fc_signature *signature, unsigned wants) {
    char *unrolled = fc_unroll_normal_loops(fc_source_after_settings(source));
    if (!unrolled)
        return NULL;
    struct fc_buffer unit = {0};
    add_settings(&unit, source);
    if (fc_source_has_setting(source, "SOBOL_REPLICATES")) {
        fc_sobol_add_table(&unit);
        fc_buffer_add_text(&unit, "#include \"kernels/gpu/sobol_draws.cuh\"\n");
    }
    fc_buffer_printf(&unit,
                     "#define FC_USER_WANTS %u\n#define FC_PARAM_COUNT %u\n"
                     "#define FC_OUTPUT_COUNT %u\n#include \"kernels/gpu/user.cu\"\n"
                     "#include \"kernels/gpu/dialect.cuh\"\nnamespace fc_c { namespace user {\n",
                     wants, signature->params.count, signature->outputs.count);
    add_source(&unit, unrolled, signature);
    free(unrolled);
    add_sample_function(&unit, signature);
    fc_buffer_add_text(&unit, "}}\nFC_INLINE void fc_user_sample(farcall_rng *fc_rng, "
                              "const double *fc_in, double *fc_out) {\n"
                              "    fc_c::user::fc_sample(fc_rng, fc_in, 1, fc_out, 1);\n}\n");
    return fc_buffer_take(&unit);
}

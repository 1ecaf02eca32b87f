#include "worker/kernel/unit.h"

#include "proto/support/buffer.h"
#include "worker/cache/cache.h"
#include "worker/kernel/glue.h"
#include "worker/kernel/job.h"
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

char *fc_unit_for_cpu(const char *source, const struct fc_signature *signature) {
    bool *added = calloc(fc_embedded_source_count, sizeof *added);
    if (!added)
        return NULL;
    struct fc_buffer unit = {0};
    bool is_sobol = fc_source_has_setting(source, "SOBOL_REPLICATES");
    bool has_streams = fc_source_has_setting(source, "STREAMS");
    source = add_settings(&unit, source);
    fc_glue_add_definitions(&unit, signature);
    if (has_streams)
        add_expanded(&unit, "#include \"kernels/streams.h\"\n", added);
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
    fc_glue_add_source(&unit, source, signature);
    return fc_buffer_take(&unit);
}

/* What user.cu or measuring.cu needs to have after it. */
static void add_gpu_ending(struct fc_buffer *unit, const struct fc_signature *signature,
                           unsigned wants) {
    fc_buffer_add_text(unit, "FC_INLINE void fc_user_sample(farcall_rng *fc_rng, "
                             "const double *fc_in, double *fc_out");
    if (wants == FC_WANT_MEASURES) {
        fc_buffer_add_text(
            unit,
            ", uint64_t fc_stride, fc_depositor *fc_way) {\n"
            "    fc_c::user::fc_make_sample(fc_rng, fc_in, 1, fc_out, fc_stride, fc_way);\n}\n");
        fc_glue_add_publishing(unit, signature);
    } else {
        fc_buffer_add_text(
            unit, ") {\n    fc_c::user::fc_make_sample(fc_rng, fc_in, 1, fc_out, 1, 0);\n}\n");
    }
    if (signature->data.count)
        fc_buffer_add_text(unit, "extern \"C\" __global__ void " FC_BINDING_KERNEL
                                 "(const fc_data_views fc_views) {\n"
                                 "    fc_c::user::fc_bind_data(fc_views.items);\n}\n");
}

char *fc_unit_for_gpu(const char *source, const struct fc_signature *signature, unsigned wants) {
    char *unrolled = fc_unroll_normal_loops(fc_source_after_settings(source));
    if (!unrolled)
        return NULL;
    struct fc_buffer unit = {0};
    add_settings(&unit, source);
    fc_glue_add_definitions(&unit, signature);
    if (fc_source_has_setting(source, "STREAMS"))
        fc_buffer_add_text(&unit, "#include \"kernels/streams.h\"\n");
    if (fc_source_has_setting(source, "SOBOL_REPLICATES")) {
        fc_sobol_add_table(&unit);
        fc_buffer_add_text(&unit, "#include \"kernels/gpu/sobol_draws.cuh\"\n");
    }
    fc_buffer_printf(&unit,
                     "#define FC_USER_WANTS %u\n#include \"kernels/gpu/%s.cu\"\n"
                     "#include \"kernels/gpu/dialect.cuh\"\nnamespace fc_c { namespace user {\n",
                     wants, wants == FC_WANT_MEASURES ? "measuring" : "user");
    fc_glue_add_source(&unit, unrolled, signature);
    free(unrolled);
    fc_buffer_add_text(&unit, "}}\n");
    add_gpu_ending(&unit, signature, wants);
    return fc_buffer_take(&unit);
}

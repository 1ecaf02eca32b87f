#include "worker/kernel/glue.h"

#include "kernels/gpu/measuring_layout.h"
#include "worker/kernel/unit.h"

/* The launcher works sizes out with no compiler, and does not follow #if. */
#define SIZE_PROBLEM                                                                               \
    "\"the size of '%s' depends on #if, or on a macro that is defined twice. Give it one value\""

/* Gives each tally its place among a GPU block's shared cells, or -1 if it does not fit what is
 * left of them. Returns how many they take. */
static int place_shared_cells(const struct fc_signature *signature, int places[FC_MAX_TALLIES]) {
    uint32_t used = 0;
    for (unsigned k = 0; k < signature->tallies.count; k++) {
        uint32_t size = signature->tally_shapes[k].size;
        bool fits = size <= FC_SHARED_CELLS - used;
        places[k] = fits ? (int)used : -1;
        used += fits ? size : 0;
    }
    return (int)used;
}

/* The way to the tallies is const, so that no kernel can overwrite it with all of *out. */
void fc_glue_add_definitions(struct fc_buffer *unit, const struct fc_signature *signature) {
    int places[FC_MAX_TALLIES];
    fc_buffer_printf(unit,
                     "#define FC_PARAM_COUNT %u\n#define FC_COLUMN_COUNT %u\n"
                     "#define FC_CELL_COUNT %u\n#define FC_SHARED_CELL_COUNT %d\n"
                     "#define FC_PLACE(place) place\n#define FC_WAY_TO_TALLIES %s\n",
                     signature->params.count, signature->columns, signature->cells,
                     place_shared_cells(signature, places),
                     signature->cells ? "struct fc_depositor *const fc_way;" : "");
    for (unsigned k = 0; k < signature->tallies.count; k++)
        fc_buffer_printf(unit, "#define fc_place_of_%s fc_place(%u, %u, %d)\n",
                         signature->tallies.items[k], k, signature->tally_shapes[k].first,
                         places[k]);
}

/* C has no empty list of members. */
static void allow_empty_lists(struct fc_buffer *unit, const struct fc_signature *signature) {
    if (!signature->params.count)
        fc_buffer_add_text(unit, "#undef FARCALL_PARAMS\n"
                                 "#define FARCALL_PARAMS() struct farcall_params\n");
    if (!signature->outputs.count)
        fc_buffer_add_text(unit, "struct farcall_outputs { FC_WAY_TO_TALLIES };\n"
                                 "#undef FARCALL_OUTPUTS\n"
                                 "#define FARCALL_OUTPUTS() struct farcall_outputs\n");
}

static void store_output(struct fc_buffer *unit, const char *name, const struct fc_shape *shape) {
    if (!shape->rank) {
        fc_buffer_printf(unit, "    fc_out[%u * fc_stride] = fc_made.%s;\n", shape->first, name);
        return;
    }
    fc_buffer_printf(unit,
                     "    _Static_assert(sizeof fc_made.%s == %u * sizeof(double), " SIZE_PROBLEM
                     ");\n"
                     "    for (int fc_k = 0; fc_k < %u; fc_k++)\n"
                     "        fc_out[(%u + fc_k) * fc_stride] = ((double *)&fc_made.%s)[fc_k];\n",
                     name, shape->size, name, shape->size, shape->first, name);
}

static void add_sample_function(struct fc_buffer *unit, const struct fc_signature *signature) {
    const struct fc_names *params = &signature->params, *tallies = &signature->tallies;
    fc_buffer_printf(unit,
                     "FC_INLINE void fc_make_sample(farcall_rng *fc_rng, const double *fc_in, "
                     "uint64_t fc_step, double *fc_out, uint64_t fc_stride, "
                     "struct fc_depositor *fc_way) {\n"
                     "    farcall_outputs fc_made = {%s};\n",
                     tallies->count ? "fc_way" : "0");
    if (params->count)
        fc_buffer_add_text(unit, "    farcall_params fc_params;\n");
    for (unsigned k = 0; k < params->count; k++)
        fc_buffer_printf(unit, "    fc_params.%s = fc_in[%u * fc_step];\n", params->items[k], k);
    fc_buffer_printf(unit, "    farcall_kernel(fc_rng, %s, &fc_made);\n",
                     params->count ? "&fc_params" : "0");
    for (unsigned k = 0; k < signature->outputs.count; k++)
        store_output(unit, signature->outputs.items[k], &signature->output_shapes[k]);
    for (unsigned k = 0; k < tallies->count; k++)
        fc_buffer_printf(unit, "    _Static_assert(fc_cells_of_%s == %u, " SIZE_PROBLEM ");\n",
                         tallies->items[k], signature->tally_shapes[k].size, tallies->items[k]);
    fc_buffer_add_text(unit, "}\n");
}

static void add_binding_function(struct fc_buffer *unit, const struct fc_signature *signature) {
    fc_buffer_add_text(unit, "static void fc_bind_data(const struct fc_data_view *fc_views) {\n");
    for (unsigned k = 0; k < signature->data.count; k++)
        fc_buffer_printf(unit, "    fc_set_data(&%s, fc_views + %u);\n", signature->data.items[k],
                         k);
    fc_buffer_add_text(unit, "}\n");
}

void fc_glue_add_source(struct fc_buffer *unit, const char *source,
                        const struct fc_signature *signature) {
    allow_empty_lists(unit, signature);
    fc_buffer_printf(unit, "\n%s\n\n#line 1 \"" FC_UNIT_OWN_FILE "\"\n", source);
    add_sample_function(unit, signature);
    add_binding_function(unit, signature);
}

void fc_glue_add_publishing(struct fc_buffer *unit, const struct fc_signature *signature) {
    int places[FC_MAX_TALLIES];
    place_shared_cells(signature, places);
    fc_buffer_add_text(unit, "FC_INLINE void fc_publish_tallies(const fc_depositor *fc_way) {\n");
    for (unsigned k = 0; k < signature->tallies.count; k++)
        if (places[k] >= 0)
            fc_buffer_printf(unit, "    fc_publish_tally(fc_way, %u, %d, %u);\n",
                             signature->tally_shapes[k].first, places[k],
                             signature->tally_shapes[k].size);
    fc_buffer_add_text(unit, "}\n");
}

#include "worker/kernel/glue.h"

#include "kernels/gpu/measuring_layout.h"
#include "worker/kernel/own_names.h"
#include "worker/kernel/unit.h"

#include <stdio.h>
#include <string.h>

/* The launcher works sizes out with no compiler, and does not follow #if. */
#define SIZE_PROBLEM                                                                               \
    "\"the size of '%s' depends on #if, or on a macro that is defined twice or lacks "             \
    "parentheses\""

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

void fc_glue_add_definitions(struct fc_buffer *unit, const struct fc_signature *signature) {
    int places[FC_MAX_TALLIES];
    fc_buffer_printf(unit,
                     "#define FC_PARAM_COUNT %u\n#define FC_COLUMN_COUNT %u\n"
                     "#define FC_CELL_COUNT %u\n#define FC_SHARED_CELL_COUNT %d\n"
                     "#define FC_PLACE(place) place\n",
                     signature->params.count, signature->columns, signature->cells,
                     place_shared_cells(signature, places));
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
        fc_buffer_add_text(unit, "struct farcall_outputs { double fc_none; };\n"
                                 "#undef FARCALL_OUTPUTS\n"
                                 "#define FARCALL_OUTPUTS() struct farcall_outputs\n");
}

/* `array` is an expression for it, whose elements have `element_bytes`. */
static void confirm_shape(struct fc_buffer *unit, const char *array, const char *name,
                          const struct fc_shape *shape, size_t element_bytes) {
    static const char subscripts[] = "[0][0][0][0]";
    size_t bytes = shape->size * element_bytes;
    for (unsigned axis = 0; axis <= shape->rank; axis++) {
        fc_buffer_printf(unit, "    _Static_assert(sizeof(%s%.*s) == %zu, " SIZE_PROBLEM ");\n",
                         array, (int)(axis * strlen("[0]")), subscripts, bytes, name);
        bytes /= axis < shape->rank ? shape->extents[axis] : 1;
    }
}

static void store_output(struct fc_buffer *unit, const char *name, const struct fc_shape *shape) {
    char output[2 * FC_NAME_BYTES];
    snprintf(output, sizeof output, "fc_made.fc_outputs.%s", name);
    if (!shape->rank) {
        fc_buffer_printf(unit, "    fc_out[%u * fc_stride] = %s;\n", shape->first, output);
        return;
    }
    confirm_shape(unit, output, name, shape, sizeof(double));
    fc_buffer_printf(unit,
                     "    for (int fc_k = 0; fc_k < %u; fc_k++)\n"
                     "        fc_out[(%u + fc_k) * fc_stride] = ((double *)&%s)[fc_k];\n",
                     shape->size, shape->first, output);
}

static void confirm_tally(struct fc_buffer *unit, const char *name, const struct fc_shape *shape) {
    char cells[2 * FC_NAME_BYTES];
    snprintf(cells, sizeof cells, "(*(fc_cells_of_%s *)0)", name);
    confirm_shape(unit, cells, name, shape, 1);
}

static void add_sample_function(struct fc_buffer *unit, const struct fc_signature *signature) {
    const struct fc_names *params = &signature->params, *tallies = &signature->tallies;
    fc_buffer_printf(unit,
                     "FC_INLINE void fc_make_sample(farcall_rng *fc_rng, const double *fc_in, "
                     "uint64_t fc_step, double *fc_out, uint64_t fc_stride, "
                     "struct fc_depositor *fc_way) {\n"
                     "    struct { %s farcall_outputs fc_outputs; } fc_made = {%s};\n",
                     tallies->count ? "struct fc_depositor *fc_way;" : "",
                     tallies->count ? "fc_way" : "0");
    if (params->count)
        fc_buffer_add_text(unit, "    farcall_params fc_params;\n");
    for (unsigned k = 0; k < params->count; k++)
        fc_buffer_printf(unit, "    fc_params.%s = fc_in[%u * fc_step];\n", params->items[k], k);
    fc_buffer_printf(unit, "    farcall_kernel(fc_rng, %s, &fc_made.fc_outputs);\n",
                     params->count ? "&fc_params" : "0");
    for (unsigned k = 0; k < signature->outputs.count; k++)
        store_output(unit, signature->outputs.items[k], &signature->output_shapes[k]);
    for (unsigned k = 0; k < tallies->count; k++)
        confirm_tally(unit, tallies->items[k], &signature->tally_shapes[k]);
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
    fc_own_names_set_apart(unit, source);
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

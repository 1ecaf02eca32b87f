#include "launcher/core/needs.h"

#include <math.h>

bool fc_needs_are_proper(const struct fc_needs *needs) {
    if (!needs->ranks)
        return fc_needs_are_same(needs, &(struct fc_needs){0});
    if (needs->ranks > FC_MOST_RANKS || needs->grouping > FC_AS_MPI)
        return false;
    if (needs->gpu_parts > FC_WHOLE_GPU && needs->gpu_parts % FC_WHOLE_GPU)
        return false;
    return (needs->ranks == 1 || needs->grouping != FC_ALONE) && needs->seconds >= 0 &&
           isfinite(needs->seconds);
}

/* Printed from integers, since a decimal point would follow the host program's locale. `scale` is
 * a power of ten. */
static void add_decimal(uint64_t scaled, uint64_t scale, struct fc_buffer *text) {
    fc_buffer_printf(text, "%llu", (unsigned long long)(scaled / scale));
    uint64_t rest = scaled % scale;
    if (rest)
        fc_buffer_add_text(text, ".");
    for (scale /= 10; rest; scale /= 10) {
        fc_buffer_printf(text, "%u", (unsigned)(rest / scale));
        rest %= scale;
    }
}

static void add_to_a_tenth(double number, const char *unit, struct fc_buffer *text) {
    add_decimal((uint64_t)fmin(round(10 * number), 1e18), 10, text);
    fc_buffer_printf(text, " %s", unit);
}

void fc_describe_gpus(uint32_t parts, struct fc_buffer *text) {
    add_decimal(parts, FC_WHOLE_GPU, text);
    fc_buffer_add_text(text, parts && parts <= FC_WHOLE_GPU ? " GPU" : " GPUs");
}

void fc_describe_cores(uint32_t cores, struct fc_buffer *text) {
    fc_buffer_printf(text, "%u core%s", cores, cores == 1 ? "" : "s");
}

void fc_describe_memory(uint64_t bytes, struct fc_buffer *text) {
    if (bytes < (1 << 30))
        add_to_a_tenth((double)bytes / (1 << 20), "MiB", text);
    else
        add_to_a_tenth((double)bytes / (1 << 30), "GiB", text);
}

void fc_describe_seconds(double seconds, struct fc_buffer *text) {
    if (seconds < 60)
        add_to_a_tenth(fmax(seconds, 0), "s", text);
    else if (seconds < 3600)
        add_to_a_tenth(seconds / 60, "min", text);
    else
        add_to_a_tenth(seconds / 3600, "h", text);
}

void fc_needs_describe(const struct fc_needs *needs, struct fc_buffer *text) {
    if (needs->ranks > 1)
        fc_buffer_printf(text, "%u ranks of ", needs->ranks);
    if (needs->gpu_parts) {
        fc_describe_gpus(needs->gpu_parts, text);
        fc_buffer_add_text(text, needs->memory ? ", " : " and ");
    }
    if (needs->cores)
        fc_describe_cores(needs->cores, text);
    else
        fc_buffer_add_text(text, needs->ranks > 1 ? "a GPU or a core" : "a worker's share");
    if (needs->memory) {
        fc_buffer_add_text(text, " and ");
        fc_describe_memory(needs->memory, text);
    }
    if (needs->ranks > 1)
        fc_buffer_add_text(text, " each");
    if (needs->seconds > 0) {
        fc_buffer_add_text(text, " for ");
        fc_describe_seconds(needs->seconds, text);
    }
}

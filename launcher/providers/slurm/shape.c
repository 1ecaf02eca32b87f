#include "launcher/providers/slurm/shape.h"

#include "launcher/providers/slurm/slurm.h"
#include "launcher/providers/variant.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define SIZE_FLAGS                                                                                 \
    FC_GPU_FLAGS " gpus-per-socket tres-per-task nodes ntasks-per-node cpus-per-task cpus-per-gpu"
#define MEMORY_FLAGS "mem mem-per-cpu mem-per-gpu"

/* For the workers to start in, and to leave before Slurm ends the job. */
#define TIME_MARGIN_SECONDS 120

/* Slurm reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. Anything else, and 0, is no limit. */
static double read_time_limit(const char *text) {
    double days = 0, parts[3] = {0};
    int count = 0;
    char *end;
    bool has_days = *text != '-' && strchr(text, '-');
    if (has_days) {
        days = (double)strtoul(text, &end, 10);
        text = end + 1;
    }
    for (; count < 3 && *text >= '0' && *text <= '9'; text = end + (*end == ':'))
        parts[count++] = (double)strtoul(text, &end, 10);
    double seconds = 60 * parts[0] + parts[1];
    if (has_days || count == 3)
        seconds = 86400 * days + 3600 * parts[0] + 60 * parts[1] + parts[2];
    return seconds > 0 ? 60 * ceil(seconds / 60) : INFINITY;
}

/* A limit that the user has set is kept. */
static bool ask_for_time(struct fc_words *flags, double seconds, farcall_error **error) {
    const char *limit = fc_flags_value(flags, "time");
    if (seconds <= 0)
        return true;
    if (limit)
        return seconds < read_time_limit(limit) ||
               fc_fail(error, FARCALL_BAD_INPUT, "the pool's jobs have only --time %s", limit);
    fc_words_printf(flags, "--time=%lu", (unsigned long)ceil((seconds + TIME_MARGIN_SECONDS) / 60));
    return true;
}

static unsigned count_gpus_per_worker(const struct fc_request *usual, const struct fc_needs *needs,
                                      unsigned ranks) {
    bool has_gpus = usual->device == FC_NEED_GPU ||
                    (usual->device != FC_USE_CPU && fc_slurm_asks_for_gpus(usual));
    unsigned usually = has_gpus ? MAX(fc_slurm_gpus_per_task(usual), 1) : 0;
    unsigned wanted = ranks * (needs->gpu_parts / FC_WHOLE_GPU);
    if (!needs->cores) {
        wanted = has_gpus ? ranks : 0;
    } else if (needs->gpu_parts % FC_WHOLE_GPU) {
        unsigned ranks_per_gpu = FC_WHOLE_GPU / needs->gpu_parts;
        wanted = (ranks + ranks_per_gpu - 1) / ranks_per_gpu;
    }
    return MAX(wanted, usually);
}

static unsigned count_cpus_per_worker(const struct fc_request *usual, const struct fc_needs *needs,
                                      unsigned ranks) {
    const char *asked = fc_flags_value(&usual->slurm_flags, "cpus-per-task");
    unsigned usually = asked ? (unsigned)strtoul(asked, NULL, 10) : 1;
    return MAX(ranks * MAX(needs->cores, 1), usually);
}

static void ask_for_gpus(const struct fc_request *usual, unsigned gpus, struct fc_words *flags) {
    const char *resources = fc_flags_value(&usual->slurm_flags, "gres");
    struct fc_buffer others = {0};
    struct fc_part part;
    fc_part_read(&part, &usual->slurm_flags);
    if (gpus)
        fc_words_printf(flags, "--gpus-per-task=%s%s%u", part.gpu_type, *part.gpu_type ? ":" : "",
                        gpus);
    if (resources && !fc_count_gpu_parts(resources))
        fc_add_other_resources(&others, resources);
    if (others.size)
        fc_words_printf(flags, "--gres=%s", others.data);
    flags->failed |= others.failed;
    fc_buffer_release(&others);
}

static void ask_for_memory(uint64_t bytes, unsigned cpus, struct fc_words *flags) {
    if (!bytes)
        return;
    fc_flags_drop(flags, MEMORY_FLAGS);
    fc_words_printf(flags, "--mem-per-cpu=%luM",
                    (unsigned long)ceil((double)bytes / (1 << 20) / cpus));
}

/* All flags go into --slurm-args but the CPUs, which the job's step is told of too. */
static bool replace_flags(farcall_options *options, const struct fc_words *flags, unsigned cpus,
                          farcall_error **error) {
    struct fc_buffer text = {0};
    for (size_t i = options->count; i-- > 0;)
        if (options->settings[i]->option->group == FC_GROUP_SLURM)
            fc_options_remove_at(options, i);
    if (flags->count)
        fc_quote_words(&text, flags->items);
    bool is_done =
        !flags->failed && !text.failed &&
        fc_options_add_whole(options, &fc_options[FC_OPT_CPUS_PER_TASK], cpus, error) &&
        fc_options_add(options, &fc_options[FC_OPT_SLURM_ARGS], fc_buffer_text(&text), error);
    fc_buffer_release(&text);
    return is_done;
}

static bool shape_options(farcall_options *options, const struct fc_request *usual,
                          const struct fc_needs *needs, unsigned workers, farcall_error **error) {
    unsigned ranks = (needs->ranks + workers - 1) / workers;
    unsigned cpus = count_cpus_per_worker(usual, needs, ranks);
    struct fc_words flags = {0};
    fc_words_add_all(&flags, usual->slurm_flags.items);
    fc_flags_drop(&flags, SIZE_FLAGS);
    ask_for_gpus(usual, count_gpus_per_worker(usual, needs, ranks), &flags);
    ask_for_memory(ranks * needs->memory, cpus, &flags);
    bool is_shaped =
        ask_for_time(&flags, needs->seconds, error) && replace_flags(options, &flags, cpus, error);
    fc_words_release(&flags);
    return is_shaped;
}

struct fc_request *fc_shape_request(const struct fc_request *usual, const struct fc_needs *needs,
                                    unsigned workers, farcall_error **error) {
    if (needs->gpu_parts && usual->device == FC_USE_CPU) {
        fc_error_set(error, FARCALL_BAD_INPUT, "the pool has --device cpu");
        return NULL;
    }
    struct fc_request *shaped = fc_variant_new(usual);
    bool is_shaped = shaped && shape_options(shaped->options, usual, needs, workers, error);
    if (is_shaped)
        fc_flags_list(shaped->options, &shaped->slurm_flags);
    if (!is_shaped || shaped->slurm_flags.failed) {
        fc_error_set_no_memory(error);
        fc_variant_free(shaped);
        return NULL;
    }
    shaped->job_workers = workers;
    shaped->workers_per_gpu = 1;
    shaped->has_gpu_parts = false;
    shaped->own_gpu = fc_slurm_binds_gpus(shaped);
    return shaped;
}

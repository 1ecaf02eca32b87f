/* A pool inside an allocation: how many workers that holds, and where. */
#include "launcher/providers/slurm/query.h"
#include "launcher/providers/slurm/slurm.h"

#include <stdlib.h>
#include <string.h>

static const char *variable(const struct fc_request *request, const char *name) {
    return fc_words_variable(&request->environment, name);
}

/* For when Slurm does not answer. It is right if the nodes are alike. */
static unsigned guess_gpus(const struct fc_request *request) {
    unsigned nodes = fc_request_number(request, "SLURM_JOB_NUM_NODES");
    unsigned counts[] = {
        fc_count_gpus(variable(request, "SLURM_GPUS_PER_TASK"), false) *
            fc_request_number(request, "SLURM_NTASKS"),
        fc_count_gpus(variable(request, "SLURM_GPUS"), false),
        fc_count_gpus(variable(request, "SLURM_GPUS_PER_NODE"), false) * nodes,
        fc_request_number(request, "SLURM_GPUS_ON_NODE") * nodes,
    };
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (counts[i])
            return counts[i];
    return 0;
}

static unsigned default_workers(const struct fc_request *request) {
    unsigned gpus = request->grant.is_known ? request->grant.gpus : guess_gpus(request);
    unsigned tasks = fc_request_number(request, "SLURM_NTASKS"),
             nodes = fc_request_number(request, "SLURM_JOB_NUM_NODES");
    if (!gpus || request->device == FC_USE_CPU)
        return tasks ? tasks : nodes ? nodes : 1;
    return gpus * request->workers_per_gpu;
}

static bool read_grant(struct fc_request *request, farcall_error **error) {
    char *id = (char *)variable(request, "SLURM_JOB_ID");
    char *details =
        fc_query_now(request, (char *[]){"scontrol", "--details", "show", "job", id, NULL}, NULL);
    bool is_read = !details || fc_grant_read(&request->grant, details);
    free(details);
    if (!is_read)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    return !request->grant.has_ended ||
           fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "Slurm job %s, which this shell belongs to, has ended. Leave the shell, or run "
                   "`unset SLURM_JOB_ID`",
                   id);
}

/* Some sites hand out whole nodes, and Slurm knows nothing of their GPUs. */
static bool slurm_counts_gpus(const struct fc_request *request) {
    char *configuration =
        fc_query_now(request, (char *[]){"scontrol", "show", "config", NULL}, NULL);
    const char *line = configuration ? strstr(configuration, "\nGresTypes") : NULL;
    bool counts = line && memmem(line, strcspn(line + 1, "\n") + 1, "gpu", 3);
    free(configuration);
    return counts;
}

static bool check_gpus(const struct fc_request *request, farcall_error **error) {
    const struct fc_grant *grant = &request->grant;
    const char *id = variable(request, "SLURM_JOB_ID");
    if (!grant->is_known || grant->has_gpu_parts || request->device == FC_USE_CPU)
        return true;
    if (!grant->gpus && request->device == FC_NEED_GPU && slurm_counts_gpus(request))
        return fc_fail(error, FARCALL_NO_GPU,
                       "--device gpu: Slurm job %s was granted no GPU. Ask for GPUs when you make "
                       "the allocation (--gres=gpu:1), or submit from here with --launcher sbatch",
                       id);
    if (grant->gpus && request->workers > grant->gpus * request->workers_per_gpu)
        return fc_fail(error, FARCALL_NO_GPU,
                       "--workers %u: Slurm job %s has only %u GPU%s. Start fewer workers, share "
                       "GPUs with --workers-per-gpu, or say --device cpu",
                       request->workers, id, grant->gpus, grant->gpus == 1 ? "" : "s");
    return true;
}

/* GPUs that the user's own options select within the allocation. */
static bool selects_gpus(const struct fc_request *request) {
    const farcall_options *options = request->options;
    return fc_option_text(options, FC_OPT_GPUS) || fc_option_text(options, FC_OPT_GPUS_PER_NODE) ||
           fc_count_gpus(fc_option_text(options, FC_OPT_GRES), true);
}

static unsigned selected_workers(const struct fc_request *request) {
    const char *range = fc_option_text(request->options, FC_OPT_NODES);
    unsigned nodes = range ? (unsigned)strtoul(range, NULL, 10) : 0;
    if (selects_gpus(request) && (nodes || fc_option_text(request->options, FC_OPT_GPUS)))
        return fc_slurm_workers_per_job(request);
    if (selects_gpus(request))
        return fc_slurm_workers_per_job(request) *
               fc_request_number(request, "SLURM_JOB_NUM_NODES");
    return nodes * request->grant.fewest_gpus * request->workers_per_gpu;
}

bool fc_slurm_fit_allocation(struct fc_request *request, farcall_error **error) {
    if (!read_grant(request, error))
        return false;
    if (!request->workers && request->device != FC_USE_CPU)
        request->workers = selected_workers(request);
    if (!request->workers)
        request->workers = default_workers(request);
    if (!check_gpus(request, error))
        return false;
    if (request->device != FC_USE_CPU && !fc_slurm_user_places(request))
        fc_grant_place(&request->grant, request->workers, request->workers_per_gpu);
    return true;
}

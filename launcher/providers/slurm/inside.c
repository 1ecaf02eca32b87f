/* A pool inside an allocation: how many workers that holds, and where. */
#include "launcher/providers/slurm/query.h"
#include "launcher/providers/slurm/slurm.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
        return tasks ? tasks : MAX(nodes, 1);
    return gpus * request->workers_per_gpu;
}

static bool read_grant(struct fc_request *request, farcall_error **error) {
    char *id = (char *)variable(request, "SLURM_JOB_ID");
    char *command[] = {"scontrol", "--details", "--sibling", "show", "job", id, NULL};
    char *details = fc_query_now(request, command, NULL);
    bool is_read = !details || fc_grant_read(&request->grant, details, request->part.gpu_type);
    free(details);
    if (!is_read)
        return fc_fail_no_memory(error);
    return !request->grant.has_ended ||
           fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "Slurm job %s, which this shell belongs to, has ended. Leave the shell, or run "
                   "`unset SLURM_JOB_ID`",
                   id);
}

static void read_features(struct fc_request *request) {
    char format[] = "--format=" FC_FEATURES_FORMAT;
    char *command[] = {"sinfo", "--noheader", "--all", "--Node", format, NULL};
    char *features = fc_query_now(request, command, NULL);
    if (features)
        fc_part_apply_constraint(&request->part, &request->grant, features);
    free(features);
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

static bool uses_gpus(const struct fc_request *request) {
    return request->device != FC_USE_CPU && (request->grant.gpus || request->grant.has_gpu_parts);
}

static bool check_any_gpu(const struct fc_request *request, farcall_error **error) {
    const char *id = variable(request, "SLURM_JOB_ID"), *type = request->part.gpu_type;
    if (!request->grant.is_known || request->device == FC_USE_CPU || uses_gpus(request))
        return true;
    if (*type)
        return fc_fail(error, FARCALL_NO_GPU, "Slurm job %s was granted no GPU of the type %s", id,
                       type);
    if (request->device == FC_NEED_GPU && slurm_counts_gpus(request))
        return fc_fail(error, FARCALL_NO_GPU,
                       "--device gpu: Slurm job %s was granted no GPU. Ask for GPUs when you make "
                       "the allocation (--gres=gpu:1), or submit from here with --launcher sbatch",
                       id);
    return true;
}

static bool check_enough_gpus(const struct fc_request *request, unsigned gpus,
                              farcall_error **error) {
    if (!uses_gpus(request) || request->grant.has_gpu_parts ||
        request->workers <= gpus * request->workers_per_gpu)
        return true;
    return fc_fail(error, FARCALL_NO_GPU,
                   "--workers %u: Slurm job %s has only %u GPU%s%s. Start fewer workers, share "
                   "GPUs with --workers-per-gpu, or say --device cpu",
                   request->workers, variable(request, "SLURM_JOB_ID"), gpus, gpus == 1 ? "" : "s",
                   gpus < request->grant.gpus ? " in the part that the options select" : "");
}

/* Where Farcall cannot name the workers' places, it counts them as well as the flags allow. */
static bool leave_placing_to_slurm(struct fc_request *request, farcall_error **error) {
    const struct fc_part *part = &request->part;
    unsigned nodes = part->fewest_nodes, gpus = part->gpus;
    if (!nodes && part->gpus_per_node)
        nodes = fc_request_number(request, "SLURM_JOB_NUM_NODES");
    if (!gpus)
        gpus = nodes * (part->gpus_per_node ? part->gpus_per_node : request->grant.fewest_gpus);
    if (!request->workers && request->device != FC_USE_CPU)
        request->workers = gpus * request->workers_per_gpu;
    if (!request->workers)
        request->workers = default_workers(request);
    return check_enough_gpus(request, request->grant.gpus, error);
}

/* Such as a heterogeneous job's component for CPUs. */
static bool selects_only_cpus(struct fc_request *request) {
    struct fc_grant *grant = &request->grant;
    if (!request->part.selects_nodes || fc_slurm_asks_for_gpus(request) ||
        !fc_part_select(&request->part, grant, 0, NULL))
        return false;
    for (size_t i = 0; i < grant->node_count; i++)
        if (grant->nodes[i].room && (grant->nodes[i].gpus || grant->nodes[i].gpu_parts))
            return false;
    return true;
}

static bool choose_device_of_part(struct fc_request *request, farcall_error **error) {
    if (!uses_gpus(request) || !selects_only_cpus(request))
        return true;
    if (request->device == FC_NEED_GPU)
        return fc_fail(error, FARCALL_NO_GPU, "--device gpu: %s of Slurm job %s has no GPU",
                       request->provider->is_slurms ? "the selected part"
                                                    : "the part that mpirun would use",
                       variable(request, "SLURM_JOB_ID"));
    request->device = FC_USE_CPU;
    request->why_cpu = "the selected part of the allocation has no GPU";
    return true;
}

static bool place_workers(struct fc_request *request, farcall_error **error) {
    struct fc_grant *grant = &request->grant;
    unsigned gpus = 0;
    if (!fc_part_select(&request->part, grant, uses_gpus(request) ? request->workers_per_gpu : 0,
                        error))
        return false;
    for (size_t i = 0; i < grant->node_count; i++)
        gpus += grant->nodes[i].selected_gpus;
    if (!request->workers)
        request->workers = fc_grant_room(grant);
    if (!check_enough_gpus(request, gpus, error))
        return false;
    bool is_room_firm = request->part.tasks_per_node || (gpus && !grant->has_gpu_parts);
    if (is_room_firm && request->workers > fc_grant_room(grant))
        return fc_fail(error, FARCALL_LAUNCH_FAILED,
                       "--workers %u: --ntasks-per-node or --gpus-per-task leaves room for only %u",
                       request->workers, fc_grant_room(grant));
    fc_grant_place(grant, request->workers);
    return true;
}

bool fc_slurm_fit_allocation(struct fc_request *request, farcall_error **error) {
    const struct fc_grant *grant = &request->grant;
    struct fc_part *part = &request->part;
    fc_part_read(part, &request->slurm_flags);
    if (!read_grant(request, error) || !check_any_gpu(request, error))
        return false;
    if (part->constraint)
        read_features(request);
    /* mpirun knows only the first component of a heterogeneous job. */
    if (!request->provider->is_slurms && grant->components > 1 && !part->components) {
        part->components = "0";
        part->selects_nodes = true;
    }
    bool needs_places = uses_gpus(request) || part->selects_nodes || grant->components > 1;
    if (needs_places && grant->node_count && !part->is_left_to_slurm)
        return choose_device_of_part(request, error) && place_workers(request, error);
    return leave_placing_to_slurm(request, error);
}

unsigned fc_slurm_cpus_per_worker(const struct fc_request *request, unsigned component,
                                  unsigned cpus, unsigned workers) {
    char name[64] = "SLURM_CPUS_PER_TASK";
    assert(workers > 0);
    if (request->grant.components > 1)
        snprintf(name, sizeof name, "SLURM_CPUS_PER_TASK_HET_GROUP_%u", component);
    unsigned asked = fc_request_number(request, name), share = cpus / workers;
    if (asked <= share)
        return asked;
    return share ? share : 1;
}

/* What is asked of the site before work begins: its ports, and whether a GPU is being missed. */
#include "launcher/providers/slurm/state.h"

static void on_configuration(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    (void)status;
    fc_slurm_of(fleet)->query = NULL;
    fc_slurm_of(fleet)->found_ports(fleet, fc_read_srun_ports(output));
}

bool fc_slurm_find_ports(struct fc_fleet *fleet, fc_ports_callback *found) {
    struct fc_slurm *slurm = fc_slurm_of(fleet);
    slurm->found_ports = found;
    if (fc_slurm_runs_workers(&fleet->request))
        slurm->query =
            fc_query_configuration(fleet->loop, &fleet->request, on_configuration, fleet);
    return slurm->query != NULL;
}

static void advise_on_gpus_that_ranks_missed(struct fc_fleet *fleet) {
    const struct fc_request *request = &fleet->request;
    bool lacks_gpu = false;
    for (size_t i = 0; i < fleet->core->worker_count; i++) {
        const struct fc_worker *worker = fleet->core->workers[i];
        lacks_gpu |=
            worker->state == FC_GONE && farcall_error_status(worker->cause) == FARCALL_NO_GPU;
    }
    bool are_ranks = request->provider->program && !request->provider->is_slurms;
    if (lacks_gpu && are_ranks && request->grant.is_per_job_or_task && !request->own_gpu)
        fc_core_notice(fleet->core, FARCALL_NOTE,
                       "MPI ranks may miss GPUs of a job that has --gpus or --gpus-per-task. Start "
                       "one farcall, without mpirun, srun or --launcher, to use them all");
}

static void on_node(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    (void)status;
    fc_slurm_of(fleet)->query = NULL;
    if (fleet->core->failure)
        return;
    if (fc_read_node_has_gpus(output))
        fc_core_notice(fleet->core, FARCALL_WARNING,
                       "running on the CPUs of a GPU node, because Slurm granted no GPU. Ask for "
                       "GPUs with --device gpu, or say --device cpu");
    fc_core_open(fleet->core);
}

/* Work waits while Slurm is asked if a worker that was granted no GPU stands on a GPU node. */
bool fc_slurm_review_workers(struct fc_fleet *fleet) {
    struct fc_slurm *slurm = fc_slurm_of(fleet);
    advise_on_gpus_that_ranks_missed(fleet);
    if (fleet->request.device != FC_GPU_IF_GRANTED)
        return false;
    for (size_t i = 0; i < fleet->core->worker_count; i++) {
        const struct fc_worker *worker = fleet->core->workers[i];
        if (worker->state == FC_WORKING && !worker->facts.gpu_uuid && *worker->facts.node) {
            slurm->query =
                fc_query_node(fleet->loop, &fleet->request, worker->facts.node, on_node, fleet);
            break;
        }
    }
    return slurm->query != NULL;
}

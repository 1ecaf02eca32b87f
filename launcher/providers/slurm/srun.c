/* Workers as the tasks of a Slurm step, in a new allocation or the current one. */
#include "launcher/providers/slurm/slurm.h"

#include <stdlib.h>

/* The step gets all that the job has on its nodes, and the workers there divide it. */
static void name_nodes(const struct fc_request *request, struct fc_step step,
                       struct fc_words *command) {
    struct fc_buffer names = {0};
    for (unsigned i = 0; i < step.node_count; i++)
        fc_buffer_printf(&names, "%s%s", i ? "," : "", step.nodes[i].name);
    fc_words_printf(command, "--nodelist=%s", fc_buffer_text(&names));
    fc_words_printf(command, "--nodes=%u", step.node_count);
    fc_words_printf(command, "--ntasks-per-node=%u", step.nodes->workers);
    fc_words_printf(command,
                    step.nodes->gpus == request->grant.fewest_gpus ? "--gres=gpu:%u" : "--gpus=%u",
                    step.nodes->gpus);
    command->failed |= names.failed;
    fc_buffer_release(&names);
}

/* Not every version of srun inherits these from the allocation. */
static void repeat_shape(const struct fc_request *request, struct fc_launch_plan *plan) {
    unsigned cpus = fc_request_number(request, "SLURM_CPUS_PER_TASK");
    unsigned tasks = fc_request_number(request, "SLURM_NTASKS");
    if (cpus && (!tasks || plan->workers <= tasks) &&
        !fc_option_text(request->options, FC_OPT_CPUS_PER_TASK))
        fc_words_printf(&plan->command, "--cpus-per-task=%u", cpus);
    if (fc_slurm_user_places(request))
        return;
    if (plan->workers < fc_request_number(request, "SLURM_JOB_NUM_NODES"))
        fc_words_printf(&plan->command, "--nodes=%u", plan->workers);
    if (request->device == FC_USE_CPU && request->grant.gpus)
        fc_words_add(&plan->command, "--gres=none");
}

static void plan_srun(const struct fc_request *request, struct fc_launch_plan *plan) {
    struct fc_step step = fc_grant_step(&request->grant, plan->first_worker);
    fc_slurm_add_srun(&plan->command);
    /* The coordinator may itself be a step that holds the CPUs, and a batch job is often granted
     * fewer CPUs than GPUs. */
    if (request->in_allocation)
        fc_words_split(&plan->command, "--overlap --overcommit");
    if (step.node_count)
        name_nodes(request, step, &plan->command);
    else if (request->in_allocation)
        repeat_shape(request, plan);
    fc_slurm_ask(request, plan);
}

static unsigned size_of_step(const struct fc_request *request, unsigned first_worker) {
    return fc_grant_step(&request->grant, first_worker).workers;
}

const struct fc_provider fc_srun_provider = {.name = "srun",
                                             .program = "srun",
                                             .launch_size = size_of_step,
                                             .allocation_noun = FC_SLURM_JOB,
                                             .calls = &fc_step_calls,
                                             .plan = plan_srun,
                                             .is_slurms = true};

/* Workers as the tasks of a Slurm step, in a new allocation or the current one. */
#include "launcher/providers/slurm/slurm.h"

/* The step gets all the CPUs that the job has on its nodes, and the workers there divide them. */
static void name_nodes(const struct fc_request *request, struct fc_step step,
                       struct fc_words *command) {
    struct fc_buffer names = {0};
    for (unsigned i = 0; i < step.node_count; i++)
        fc_buffer_printf(&names, "%s%s", i ? "," : "", step.nodes[i].name);
    fc_flags_drop(command, FC_NODE_FLAGS);
    if (request->grant.components > 1)
        fc_words_printf(command, "--het-group=%u", step.nodes->component);
    fc_words_printf(command, "--nodelist=%s", fc_buffer_text(&names));
    fc_words_printf(command, "--nodes=%u", step.node_count);
    fc_words_printf(command, "--ntasks-per-node=%u", fc_slurm_tasks(request, step.nodes->workers));
    command->failed |= names.failed;
    fc_buffer_release(&names);
}

static void name_gpus(const struct fc_request *request, const struct fc_granted_node *node,
                      struct fc_words *command) {
    const char *asked = fc_flags_value(&request->slurm_flags, "gres");
    struct fc_buffer resources = {0};
    fc_flags_drop(command, FC_GPU_FLAGS);
    if (node->has_other_gpus)
        fc_buffer_printf(&resources, "gpu:%s:%u", request->part.gpu_type, node->selected_gpus);
    else if (fc_can_ask_per_node(node))
        fc_buffer_printf(&resources, "gpu:%u", node->selected_gpus);
    else
        fc_words_printf(command, "--gpus=%u", node->selected_gpus);
    if (asked)
        fc_add_other_resources(&resources, asked);
    if (resources.size)
        fc_words_printf(command, "--gres=%s", resources.data);
    command->failed |= resources.failed;
    fc_buffer_release(&resources);
}

/* The variable alone, since the flag would also cut the step down to those CPUs and their memory.
 */
static void export_cpus(const struct fc_request *request, unsigned cpus, struct fc_words *command) {
    if (cpus && !fc_flags_value(&request->slurm_flags, "cpus-per-task"))
        fc_words_printf(command, "--export=ALL,SLURM_CPUS_PER_TASK=%u",
                        cpus * fc_slurm_siblings(request));
}

/* Or else the step would inherit the job's total, which a part of its nodes cannot supply. */
static void decline_gpus(const struct fc_request *request, struct fc_words *command) {
    if (request->device == FC_USE_CPU && request->grant.gpus && !fc_slurm_asks_for_gpus(request) &&
        !fc_flags_value(&request->slurm_flags, "gres"))
        fc_words_add(command, "--gres=none");
}

static void plan_placed_step(const struct fc_request *request, struct fc_step step,
                             struct fc_launch_plan *plan) {
    const struct fc_granted_node *node = step.nodes;
    unsigned cpus = node->cpus;
    for (unsigned i = 1; i < step.node_count; i++)
        if (step.nodes[i].cpus < cpus)
            cpus = step.nodes[i].cpus;
    export_cpus(request, fc_slurm_cpus_per_worker(request, node->component, cpus, node->workers),
                &plan->command);
    fc_slurm_ask(request, plan);
    name_nodes(request, step, &plan->command);
    if (node->selected_gpus)
        name_gpus(request, node, &plan->command);
    else
        decline_gpus(request, &plan->command);
}

/* Not every version of srun inherits these from the allocation. */
static void repeat_shape(const struct fc_request *request, struct fc_launch_plan *plan) {
    unsigned cpus = fc_request_number(request, "SLURM_CPUS_PER_TASK");
    unsigned tasks = fc_request_number(request, "SLURM_NTASKS");
    if (tasks && plan->workers > tasks)
        export_cpus(request, fc_slurm_cpus_per_worker(request, 0, cpus * tasks, plan->workers),
                    &plan->command);
    else if (cpus && !fc_option_text(request->options, FC_OPT_CPUS_PER_TASK))
        fc_words_printf(&plan->command, "--cpus-per-task=%u", cpus);
    if (!fc_slurm_user_places(request) &&
        plan->workers < fc_request_number(request, "SLURM_JOB_NUM_NODES"))
        fc_words_printf(&plan->command, "--nodes=%u", plan->workers);
    decline_gpus(request, &plan->command);
}

static struct fc_step step_from(const struct fc_request *request, unsigned first_worker) {
    return fc_grant_step(&request->grant, first_worker, fc_slurm_siblings(request));
}

static void plan_srun(const struct fc_request *request, struct fc_launch_plan *plan) {
    struct fc_step step = step_from(request, plan->first_worker);
    fc_slurm_add_srun(&plan->command);
    /* The coordinator may itself be a step that holds the CPUs, and a batch job is often granted
     * fewer CPUs than GPUs. */
    if (request->in_allocation)
        fc_words_split(&plan->command, "--overlap --overcommit");
    if (step.node_count) {
        plan_placed_step(request, step, plan);
        return;
    }
    if (request->in_allocation)
        repeat_shape(request, plan);
    fc_slurm_ask(request, plan);
}

static unsigned size_of_step(const struct fc_request *request, unsigned first_worker) {
    return step_from(request, first_worker).workers;
}

const struct fc_provider fc_srun_provider = {.name = "srun",
                                             .program = "srun",
                                             .launch_size = size_of_step,
                                             .allocation_noun = FC_SLURM_JOB,
                                             .calls = &fc_step_calls,
                                             .plan = plan_srun,
                                             .is_slurms = true};

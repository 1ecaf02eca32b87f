/* Workers as the ranks of one Open MPI mpirun, 4.1 or 5. They never call MPI themselves. */
#include "launcher/providers/slurm/slurm.h"
#include "proto/support/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `--stdin all` loses its input in both versions, so the ticket travels as a variable. This puts it
 * on standard input before anything of the user's runs. It also hides the worker's exit status:
 * after a failure 4.1 either ends every rank or, with recovery, never ends itself. */
static const char rank_script[] =
    "t=$FARCALL_TICKET; unset FARCALL_TICKET; printf %s \"$t\" | \"$@\"; exit 0";

/* mpirun takes Slurm's tasks on a node for its slots, and Slurm may have put those elsewhere than
 * the GPUs. This asks each node what a daemon will see there. $1 is the ranks to a GPU. */
static const char slots_script[] =
    "n=${SLURM_JOB_NUM_NODES:-1}; if [ $n -gt 1 ] && gpus=$(srun --quiet --label --mpi=none -N$n "
    "-n$n --ntasks-per-node=1 printenv SLURM_GPUS_ON_NODE </dev/null 2>/dev/null); then "
    "export SLURM_TASKS_PER_NODE=$(echo \"$gpus\" | sort -n | "
    "while read -r _ count; do echo $((count * $1)); done | paste -sd,); fi; shift; exec \"$@\"";

static bool user_passes(const struct fc_words *arguments, const char *pattern) {
    for (size_t i = 0; i < arguments->count; i++)
        if (fnmatch(pattern, arguments->items[i], FNM_EXTMATCH) == 0)
            return true;
    return false;
}

/* The last number in "2" or "a100:2". */
static unsigned long count_in(const char *gpus) {
    const char *colon = strrchr(gpus, ':');
    return strtoul(colon ? colon + 1 : gpus, NULL, 10);
}

static unsigned gpus_on(const struct fc_grant *grant, const char *node) {
    for (size_t i = 0; node && i < grant->node_count; i++)
        if (strcmp(grant->nodes[i].name, node) == 0)
            return grant->nodes[i].gpus;
    return 0;
}

/* In a heterogeneous job, mpirun knows only the first component. */
static unsigned count_remote_gpus(const struct fc_grant *grant, const char *own_node) {
    unsigned gpus = 0;
    for (size_t i = 0; i < grant->node_count; i++) {
        const struct fc_granted_node *node = &grant->nodes[i];
        if (node->component == 0 && !(own_node && strcmp(node->name, own_node) == 0))
            gpus += node->gpus;
    }
    return gpus;
}

/* By default the daemons' step would get one task's share on each node of a job that has
 * --gpus-per-task, and would ask its nodes for the whole of a job's --gpus. An overlapping step
 * spreads a total wrongly, so it gets what every node has. */
static void ask_for_daemons_gpus(const struct fc_grant *grant, struct fc_words *environment) {
    /* mpirun starts the ranks of its own node itself. */
    unsigned remote = count_remote_gpus(grant, fc_words_variable(environment, "SLURMD_NODENAME"));
    bool overlaps = fc_words_variable(environment, "SLURM_STEP_ID") != NULL;
    char count[16];
    if (!remote || !grant->is_per_job_or_task)
        return;
    snprintf(count, sizeof count, "%u", overlaps ? grant->fewest_gpus : remote);
    fc_words_drop(environment, "SLURM_GPUS=*");
    fc_words_set_variable(environment, overlaps ? "SLURM_GPUS_PER_NODE" : "SLURM_GPUS", count);
}

/* mpirun starts one daemon a node through srun, and ranks see only their daemon's GPUs. These are
 * srun's own variables, since version 5 ignores plm_slurm_args in one. */
static void steer_daemons(const struct fc_request *request, struct fc_words *environment) {
    ask_for_daemons_gpus(&request->grant, environment);
    fc_drop_variables(
        environment,
        "SLURM_GPUS_PER_TASK=* SLURM_TRES_PER_TASK=* SLURM_TRES_BIND=* SLURM_NTASKS_PER_GPU=*");
    /* A daemon needs all its ranks' CPUs. */
    fc_drop_variables(environment, "SLURM_CPUS_PER_TASK=* SRUN_CPUS_PER_TASK=*");
    fc_words_set_variable(environment, "SLURM_WAIT", "0");
    /* Only where it must: an overlapping step gets one GPU a node of a job that has --gpus. */
    if (request->in_allocation && fc_words_variable(environment, "SLURM_STEP_ID"))
        fc_words_set_variable(environment, "SLURM_OVERLAP", "1");
}

/* The same GPUs beside the same tasks, in a form that gives each daemon all of its node's. */
static void ask_without_gpus_per_task(const struct fc_request *request,
                                      struct fc_launch_plan *plan) {
    static const char flag[] = "--gpus-per-task=";
    fc_slurm_ask(request, plan);
    for (size_t i = 0; i < plan->command.count; i++) {
        const char *word = plan->command.items[i];
        if (!fc_starts_with(word, flag) || count_in(word + strlen(flag)) != 1)
            continue;
        const char *type = word + strlen(flag), *colon = strrchr(type, ':');
        fc_words_drop(&plan->command, "--gpus=*");
        fc_words_printf(&plan->command, "--gpus=%.*s%u", colon ? (int)(colon + 1 - type) : 0, type,
                        plan->workers);
        fc_words_add(&plan->command, "--ntasks-per-gpu=1");
        fc_words_drop(&plan->command, "--gpus-per-task=*");
        return;
    }
}

/* What slots_script finds out is known already inside an allocation. */
static void make_gpus_the_slots(const struct fc_request *request, struct fc_words *environment) {
    const char *list = fc_words_variable(environment, "SLURM_JOB_NODELIST");
    struct fc_words names = {0};
    struct fc_buffer slots = {0};
    bool all_have_gpus = true;
    fc_expand_hosts(&names, list ? list : "", request->grant.node_count + 1);
    for (size_t i = 0; i < names.count; i++) {
        unsigned gpus = gpus_on(&request->grant, names.items[i]);
        all_have_gpus &= gpus > 0;
        fc_buffer_printf(&slots, "%s%u", i ? "," : "", gpus * request->workers_per_gpu);
    }
    if (all_have_gpus && slots.size && !slots.failed)
        fc_words_set_variable(environment, "SLURM_TASKS_PER_NODE", slots.data);
    fc_buffer_release(&slots);
    fc_words_release(&names);
}

/* The nodes that the user has selected within the allocation, each with its workers. */
static void name_selected_hosts(const struct fc_grant *grant, struct fc_words *command) {
    struct fc_buffer hosts = {0};
    for (size_t i = 0; i < grant->node_count && grant->nodes[i].workers; i++)
        fc_buffer_printf(&hosts, "%s%s:%u", i ? "," : "", grant->nodes[i].name,
                         grant->nodes[i].workers);
    if (hosts.size)
        fc_words_add_all(command, (char *[]){"--host", hosts.data, NULL});
    command->failed |= hosts.failed;
    fc_buffer_release(&hosts);
}

/* The daemons must not have this variable, so the ranks get it from mpirun. */
static void export_cpus_per_task(const struct fc_request *request, struct fc_words *command) {
    unsigned cpus = (unsigned)fc_option_whole(request->options, FC_OPT_CPUS_PER_TASK), granted = 0;
    for (size_t i = 0; i < request->grant.node_count; i++)
        if (request->grant.nodes[i].component == 0)
            granted += request->grant.nodes[i].cpus;
    if (!cpus && granted)
        cpus = fc_slurm_cpus_per_worker(request, 0, granted, request->workers);
    if (!cpus)
        return;
    fc_words_add(command, "-x");
    fc_words_printf(command, "SLURM_CPUS_PER_TASK=%u", cpus);
}

static void add_mpirun(const struct fc_request *request, struct fc_launch_plan *plan) {
    struct fc_words own = {0};
    fc_words_split(&own, fc_option_text(request->options, FC_OPT_MPIRUN_ARGS));
    fc_words_split(&plan->command, "mpirun --stdin none -x FARCALL_TICKET");
    /* Binding would put each of a few ranks, with all its threads, on one core. */
    if (!user_passes(&own, "-?(-)bind-to*"))
        fc_words_split(&plan->command, "--bind-to none");
    if (!user_passes(&own, "-?(-)?(no)oversubscribe"))
        fc_words_add(&plan->command, "--oversubscribe");
    /* Slurm's slots are CPUs, and filling one node's would leave the other nodes' GPUs idle. */
    if ((request->submits || request->in_allocation) &&
        !user_passes(&own, "-?(-)@(map-by*|N|*pernode|rankfile|rf)"))
        fc_words_split(&plan->command, "--map-by node");
    if (request->hosts.slots)
        fc_words_add_all(&plan->command, (char *[]){"--host", request->hosts.list.data, NULL});
    if (request->part.selects_nodes)
        name_selected_hosts(&request->grant, &plan->command);
    export_cpus_per_task(request, &plan->command);
    fc_words_add(&plan->command, "-n");
    fc_words_printf(&plan->command, "%u", plan->workers);
    fc_words_add_all(&plan->command, own.items);
    fc_words_add_all(&plan->command,
                     (char *[]){"/bin/sh", "-c", (char *)rank_script, "farcall-rank", NULL});
    fc_words_release(&own);
}

/* For a heterogeneous job, salloc sets the variables that mpirun reads only for each component. */
static void name_first_component(struct fc_words *environment) {
    static const char *const names[][2] = {
        {"SLURM_JOBID", "SLURM_JOB_ID_HET_GROUP_0"},
        {"SLURM_NODELIST", "SLURM_JOB_NODELIST_HET_GROUP_0"},
        {"SLURM_JOB_NODELIST", "SLURM_JOB_NODELIST_HET_GROUP_0"},
        {"SLURM_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE_HET_GROUP_0"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = fc_words_variable(environment, names[i][1]);
        if (value && !fc_words_variable(environment, names[i][0]))
            fc_words_printf(environment, "%s=%s", names[i][0], value);
    }
}

static void plan_mpi(const struct fc_request *request, struct fc_launch_plan *plan) {
    /* The coordinator may itself be a rank, and mpirun refuses to run inside another. */
    fc_drop_variables(&plan->environment,
                      "OMPI_COMM_WORLD_* OMPI_UNIVERSE_SIZE=* OMPI_MCA_ess* OMPI_MCA_orte_*_uri=* "
                      "OMPI_MCA_orte_ess_* OMPI_MCA_pmix=* PMIX_[!MI]* PMIX_ID=*");
    if (request->grant.components > 1)
        name_first_component(&plan->environment);
    if (request->submits) {
        fc_words_split(&plan->command, "salloc --quiet --no-kill");
        ask_without_gpus_per_task(request, plan);
        fc_words_split(&plan->command, "env -u SLURM_NTASKS_PER_GPU -u SLURM_GPUS "
                                       "-u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK");
    }
    if (request->submits && request->device != FC_USE_CPU && plan->workers > 1) {
        fc_words_add_all(&plan->command,
                         (char *[]){"/bin/sh", "-c", (char *)slots_script, "farcall-slots", NULL});
        fc_words_printf(&plan->command, "%u", request->workers_per_gpu);
    }
    if (request->grant.node_count > 1 && request->device != FC_USE_CPU)
        make_gpus_the_slots(request, &plan->environment);
    add_mpirun(request, plan);
    plan->ticket_variable = "FARCALL_TICKET";
    steer_daemons(request, &plan->environment);
    /* One rank's end must not be the others'. Each version ignores the other's variable. */
    fc_words_set_variable(&plan->environment, "OMPI_MCA_orte_enable_recovery", "1");
    fc_words_set_variable(&plan->environment, "PRTE_MCA_state_base_recoverable", "1");
    fc_words_set_variable(&plan->environment, "PRTE_MCA_state_base_error_non_zero_exit", "0");
}

const struct fc_provider fc_mpi_provider = {.name = "mpi",
                                            .program = "mpirun",
                                            .allocation_noun = FC_SLURM_JOB,
                                            .calls = &fc_step_calls,
                                            .plan = plan_mpi};

#include "launcher/providers/slurm/slurm.h"

#include "launcher/providers/slurm/query.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The value of one of the user's flags, whether it is an option or in --slurm-args. */
static const char *flag(const struct fc_request *request, const char *name) {
    return fc_flags_value(&request->slurm_flags, name);
}

static bool has_flag(const struct fc_request *request, const char *patterns) {
    return fc_flags_match(&request->slurm_flags, patterns);
}

static unsigned gpus_per_node_asked(const struct fc_request *request) {
    return fc_count_gpus(flag(request, "gres"), true) +
           fc_count_gpus(flag(request, "gpus-per-node"), false);
}

bool fc_slurm_asks_for_gpu_parts(const struct fc_request *request) {
    return fc_count_gpu_parts(flag(request, "gres")) ||
           fc_count_gpu_parts(flag(request, "tres-per-task"));
}

static bool asks_for_gpus_per_task(const struct fc_request *request) {
    return flag(request, "gpus-per-task") || flag(request, "ntasks-per-gpu") ||
           fc_count_gpus(flag(request, "tres-per-task"), true);
}

unsigned fc_slurm_gpus_per_task(const struct fc_request *request) {
    return fc_count_gpus(flag(request, "gpus-per-task"), false) +
           fc_count_gpus(flag(request, "tres-per-task"), true);
}

uint64_t fc_slurm_memory(const struct fc_request *request, const char *name) {
    static const char units[] = "KMGT";
    const char *text = flag(request, name);
    char *end;
    if (!text)
        return 0;
    uint64_t number = strtoull(text, &end, 10);
    const char *unit = strchr(units, *end ? toupper((unsigned char)*end) : 'M');
    return unit ? number << 10 * (unit - units + 1) : 0;
}

/* In any way but by their total. */
static bool asks_for_gpus_in_places(const struct fc_request *request) {
    return gpus_per_node_asked(request) || asks_for_gpus_per_task(request) ||
           flag(request, "gpus-per-socket") || fc_slurm_asks_for_gpu_parts(request);
}

bool fc_slurm_asks_for_gpus(const struct fc_request *request) {
    return flag(request, "gpus") || asks_for_gpus_in_places(request);
}

bool fc_slurm_user_places(const struct fc_request *request) {
    return fc_slurm_asks_for_gpus(request) ||
           has_flag(request, "-[Nwxrm]* --nodes* --nodelist* --exclude* --relative* "
                             "--distribution* --ntasks-per* --het-group*");
}

unsigned fc_slurm_workers_per_job(const struct fc_request *request) {
    const char *range = flag(request, "nodes");
    unsigned nodes = range ? (unsigned)strtoul(range, NULL, 10) : 0;
    unsigned gpus = fc_count_gpus(flag(request, "gpus"), false);
    if (!nodes)
        nodes = 1;
    if (!gpus)
        gpus = gpus_per_node_asked(request) * nodes;
    return request->device == FC_USE_CPU ? nodes : (gpus ? gpus : nodes) * request->workers_per_gpu;
}

static unsigned gpus_for(const struct fc_request *request, unsigned workers) {
    return (workers + request->workers_per_gpu - 1) / request->workers_per_gpu;
}

/* Whether Farcall itself asks for a GPU per task. With only a total of GPUs given, Slurm would be
 * free to put the tasks on other nodes than the GPUs. */
static bool pairs_tasks_with_gpus(const struct fc_request *request) {
    const char *total = flag(request, "gpus");
    unsigned gpus = fc_count_gpus(total, false), needed = gpus_for(request, request->job_workers);
    if (!request->submits || request->device == FC_USE_CPU || asks_for_gpus_in_places(request))
        return false;
    if (!total)
        return request->device == FC_NEED_GPU;
    if (strchr(total, ','))
        return false;
    return needed == gpus || (needed > 1 && needed < gpus && request->provider->is_slurms);
}

/* The flag's value, or else the default that the user or the site has given sbatch. */
static const char *flag_or_default(const struct fc_request *request, const char *name,
                                   const char *variable) {
    if (flag(request, name) || request->provider->growth != FC_BY_ALLOCATION)
        return flag(request, name);
    return fc_words_variable(&request->environment, variable);
}

bool fc_slurm_binds_gpus(const struct fc_request *request) {
    const char *binding = flag_or_default(request, "tres-bind", "SBATCH_TRES_BIND");
    return pairs_tasks_with_gpus(request) || asks_for_gpus_per_task(request) ||
           flag_or_default(request, "gpu-bind", "SBATCH_GPU_BIND") ||
           (binding && strstr(binding, "gpu"));
}

/* --ntasks-per-gpu would do, but Slurm 22.05 then puts five tasks on two GPUs and one on a third.
 */
unsigned fc_slurm_siblings(const struct fc_request *request) {
    if (!request->own_gpu || flag(request, "ntasks-per-gpu"))
        return 1;
    return request->workers_per_gpu;
}

unsigned fc_slurm_tasks(const struct fc_request *request, unsigned workers) {
    unsigned siblings = fc_slurm_siblings(request);
    if (pairs_tasks_with_gpus(request) && flag(request, "gpus") && request->provider->is_slurms)
        return fc_count_gpus(flag(request, "gpus"), false);
    return (workers + siblings - 1) / siblings;
}

static void pass_on_options(const struct fc_request *request, struct fc_words *command) {
    for (size_t i = 0; i < request->options->count; i++) {
        const struct fc_setting *setting = request->options->settings[i];
        const char *name = setting->option->name;
        if (setting->option->group != FC_GROUP_SLURM || setting->option->type == FC_WORDS)
            continue;
        if (setting->option->id == FC_OPT_CPUS_PER_TASK)
            fc_words_printf(command, "--%s=%u", name,
                            (unsigned)setting->whole * fc_slurm_siblings(request));
        else
            fc_words_printf(command, "--%s=%s", name, setting->text);
    }
}

static void add_gpu_per_task(const struct fc_request *request, struct fc_words *command) {
    const char *total = flag(request, "gpus"), *colon = total ? strchr(total, ':') : NULL;
    fc_words_printf(command, "--gpus-per-task=%.*s1", colon ? (int)(colon + 1 - total) : 0,
                    colon ? total : "");
}

static void place_tasks_by_gpus(const struct fc_request *request, unsigned tasks,
                                struct fc_words *command) {
    unsigned sharing = request->workers_per_gpu / fc_slurm_siblings(request);
    unsigned shards = fc_count_resource(flag(request, "gres"), "shard", NULL);
    unsigned per_node = (gpus_per_node_asked(request) + shards) * sharing;
    bool is_paired = pairs_tasks_with_gpus(request);
    if (is_paired && (request->own_gpu || sharing == 1))
        add_gpu_per_task(request, command);
    else if (is_paired)
        fc_words_printf(command, "--ntasks-per-gpu=%u", sharing);
    else if (per_node && per_node < tasks && request->device != FC_USE_CPU &&
             !has_flag(request, "--ntasks-per*"))
        fc_words_printf(command, "--ntasks-per-node=%u", per_node);
}

void fc_slurm_add_shape(const struct fc_request *request, unsigned tasks,
                        struct fc_words *command) {
    if (tasks)
        fc_words_printf(command, "--ntasks=%u", tasks);
    pass_on_options(request, command);
    place_tasks_by_gpus(request, tasks, command);
    fc_words_split(command, fc_option_text(request->options, FC_OPT_SLURM_ARGS));
}

void fc_slurm_add_cancel(const struct fc_request *request, struct fc_words *command) {
    fc_words_add(command, "scancel");
    fc_words_printf(command, "--name=%s", request->job_name);
    fc_words_printf(command, "--user=%u", (unsigned)getuid());
    fc_add_cluster(request, command);
}

/* Whatever the site's defaults, one worker's end must not be the others', and each needs the ticket
 * on its input and the submitter's environment. */
void fc_slurm_add_srun(struct fc_words *command) {
    fc_words_split(command, "srun --quiet --wait=0 --kill-on-bad-exit=0 --no-kill --input=all "
                            "--export=ALL --mpi=none");
}

void fc_slurm_ask(const struct fc_request *request, struct fc_launch_plan *plan) {
    fc_slurm_add_shape(request, fc_slurm_tasks(request, plan->workers), &plan->command);
    /* Last, so that it holds: the job is found and cancelled by this name. */
    fc_words_printf(&plan->command, "--job-name=%s", request->job_name);
    fc_slurm_clear_inherited(&plan->environment);
    /* One worker's lack of memory must not end the others. Older versions would refuse the flag. */
    fc_words_set_variable(&plan->environment, "SLURM_OOM_KILL_STEP", "0");
    if (request->submits) {
        fc_slurm_leave_job(&plan->environment);
        fc_slurm_add_cancel(request, &plan->cleanup);
    }
}

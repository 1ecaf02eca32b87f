#include "launcher/providers/slurm/slurm.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *option(const struct fc_request *request, enum fc_option_id id) {
    return fc_option_text(request->options, id);
}

/* Whether a word of --slurm-args matches one of the patterns, which are between spaces. */
static bool passes_through(const struct fc_request *request, const char *patterns) {
    struct fc_words words = {0}, wanted = {0};
    bool found = false;
    fc_words_split(&words, option(request, FC_OPT_SLURM_ARGS));
    fc_words_split(&wanted, patterns);
    for (size_t i = 0; i < words.count; i++)
        for (size_t k = 0; k < wanted.count; k++)
            found |= fnmatch(wanted.items[k], words.items[i], 0) == 0;
    fc_words_release(&words);
    fc_words_release(&wanted);
    return found;
}

bool fc_slurm_passed_value(const struct fc_request *request, char letter, const char *name,
                           char *value, size_t size) {
    struct fc_words words = {0};
    size_t length = strlen(name);
    const char *found = NULL;
    fc_words_split(&words, option(request, FC_OPT_SLURM_ARGS));
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *next = words.items[i + 1];
        if (word[0] == '-' && word[1] == letter)
            found = word[2] ? word + 2 : next;
        else if (strncmp(word, "--", 2) == 0 && strncmp(word + 2, name, length) == 0 &&
                 strchr("=", word[2 + length]))
            found = word[2 + length] ? word + 3 + length : next;
    }
    bool copied = found && snprintf(value, size, "%s", found) > 0;
    fc_words_release(&words);
    return copied;
}

static unsigned gpus_per_node_asked(const struct fc_request *request) {
    return fc_count_gpus(option(request, FC_OPT_GRES), true) +
           fc_count_gpus(option(request, FC_OPT_GPUS_PER_NODE), false);
}

static bool passes_gpus_through(const struct fc_request *request) {
    return passes_through(request, "--gpus* -G* --gres=*gpu* gpu:* gpu --tres-per-task=*gpu* "
                                   "--ntasks-per-gpu*");
}

static bool user_asked_for_gpus(const struct fc_request *request) {
    return gpus_per_node_asked(request) || option(request, FC_OPT_GPUS) ||
           option(request, FC_OPT_GPUS_PER_TASK) || passes_gpus_through(request);
}

bool fc_slurm_user_places(const struct fc_request *request) {
    return user_asked_for_gpus(request) || option(request, FC_OPT_NODES) ||
           passes_through(request, "-[Nwxrm]* --nodes* --nodelist* --exclude* --relative* "
                                   "--distribution* --ntasks-per* --het-group*");
}

unsigned fc_slurm_workers_per_job(const struct fc_request *request) {
    const char *range = option(request, FC_OPT_NODES);
    unsigned nodes = range ? (unsigned)strtoul(range, NULL, 10) : 1;
    unsigned gpus = fc_count_gpus(option(request, FC_OPT_GPUS), false);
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
    const char *total = option(request, FC_OPT_GPUS);
    unsigned gpus = fc_count_gpus(total, false), needed = gpus_for(request, request->job_workers);
    if (!request->submits || request->device == FC_USE_CPU)
        return false;
    if (!user_asked_for_gpus(request))
        return request->device == FC_NEED_GPU;
    return total && !strchr(total, ',') && !option(request, FC_OPT_GPUS_PER_TASK) &&
           !gpus_per_node_asked(request) && !passes_gpus_through(request) &&
           (needed == gpus || (needed > 1 && needed < gpus && request->provider->is_slurms));
}

bool fc_slurm_binds_gpus(const struct fc_request *request) {
    return pairs_tasks_with_gpus(request) || option(request, FC_OPT_GPUS_PER_TASK) ||
           passes_through(request, "--gpus-per-task* --ntasks-per-gpu* --gpu-bind* --tres-bind* "
                                   "--tres-per-task=*gpu*");
}

/* --ntasks-per-gpu would do, but Slurm 22.05 then puts five tasks on two GPUs and one on a third.
 */
unsigned fc_slurm_siblings(const struct fc_request *request) {
    return request->own_gpu && !passes_through(request, "--ntasks-per-gpu*")
               ? request->workers_per_gpu
               : 1;
}

unsigned fc_slurm_tasks(const struct fc_request *request, unsigned workers) {
    unsigned siblings = fc_slurm_siblings(request);
    if (pairs_tasks_with_gpus(request) && option(request, FC_OPT_GPUS) &&
        request->provider->is_slurms)
        return fc_count_gpus(option(request, FC_OPT_GPUS), false);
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
    const char *total = option(request, FC_OPT_GPUS), *colon = total ? strchr(total, ':') : NULL;
    fc_words_printf(command, "--gpus-per-task=%.*s1", colon ? (int)(colon + 1 - total) : 0,
                    colon ? total : "");
}

static void place_tasks_by_gpus(const struct fc_request *request, unsigned tasks,
                                struct fc_words *command) {
    unsigned sharing = request->workers_per_gpu / fc_slurm_siblings(request);
    unsigned per_node = gpus_per_node_asked(request) * sharing;
    bool is_paired = pairs_tasks_with_gpus(request);
    if (is_paired && (request->own_gpu || sharing == 1))
        add_gpu_per_task(request, command);
    else if (is_paired)
        fc_words_printf(command, "--ntasks-per-gpu=%u", sharing);
    else if (per_node && per_node < tasks && request->device != FC_USE_CPU &&
             !passes_through(request, "--ntasks-per*"))
        fc_words_printf(command, "--ntasks-per-node=%u", per_node);
}

void fc_slurm_add_shape(const struct fc_request *request, unsigned tasks,
                        struct fc_words *command) {
    if (tasks)
        fc_words_printf(command, "--ntasks=%u", tasks);
    pass_on_options(request, command);
    place_tasks_by_gpus(request, tasks, command);
    fc_words_split(command, option(request, FC_OPT_SLURM_ARGS));
}

void fc_slurm_add_cancel(const struct fc_request *request, struct fc_words *command) {
    fc_words_add(command, "scancel");
    fc_words_printf(command, "--name=%s", request->job_name);
    fc_words_printf(command, "--user=%u", (unsigned)getuid());
    if (*request->cluster)
        fc_words_printf(command, "--clusters=%s", request->cluster);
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

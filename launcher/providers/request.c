/* Making a request: choosing the provider, the device and the number of workers. */
#include "launcher/providers/request.h"

#include "launcher/options/nearest.h"
#include "launcher/process/child.h"
#include "launcher/providers/mpi/ranks.h"
#include "launcher/providers/slurm/slurm.h"
#include "launcher/providers/variant.h"
#include "proto/command.h"
#include "proto/inheritance.h"
#include "proto/support/system.h"
#include "proto/task_variables.h"

#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A login node is everybody's. */
enum {
    LOGIN_NODE_THREADS = 2
};

static bool has_program(const struct fc_request *request, const char *name) {
    char *path = fc_find_program(&request->environment, name);
    bool found = path != NULL;
    free(path);
    return found;
}

#define ADDRESS_OF(name) &fc_##name##_provider,

static const struct fc_provider *choose_provider(const struct fc_request *request) {
    static const struct fc_provider *const all[] = {FC_PROVIDERS(ADDRESS_OF)};
    const farcall_options *options = request->options;
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        if (fc_option_is(options, FC_OPT_LAUNCHER, all[i]->name))
            return all[i];
    bool asks_slurm = !request->in_allocation && fc_options_first_of(options, FC_GROUP_SLURM);
    if (asks_slurm && fc_option_whole(options, FC_OPT_CONTINUE)) /* which takes new allocations */
        return &fc_sbatch_provider;
    if ((request->in_allocation && !fc_ranks_are_independent(request)) ||
        fc_options_first_of(options, FC_GROUP_SLURM))
        return &fc_srun_provider;
    return &fc_local_provider;
}

static bool check_options(const struct fc_request *request, farcall_error **error) {
    const struct fc_option *for_slurm = fc_options_first_of(request->options, FC_GROUP_SLURM);
    if (for_slurm && request->provider == &fc_local_provider)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--%s is for Slurm, which --launcher local does not use; drop one of them",
                       for_slurm->name);
    for (size_t i = 0; i < request->options->count; i++) {
        const struct fc_option *option = request->options->settings[i]->option;
        if (option->launcher && strcmp(option->launcher, request->provider->name) != 0)
            return fc_fail(error, FARCALL_BAD_INPUT, "--%s needs --launcher %s", option->name,
                           option->launcher);
    }
    if (fc_option_text(request->options, FC_OPT_IDLE_TIMEOUT) &&
        !fc_option_text(request->options, FC_OPT_POOL) && request->provider != &fc_sbatch_provider)
        return fc_fail(error, FARCALL_BAD_INPUT, "--idle-timeout needs --launcher sbatch");
    if (request->hosts.slots && (for_slurm || request->in_allocation))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--hostfile is for hosts outside Slurm; under Slurm, leave it out");
    if (request->max_workers < request->workers)
        return fc_fail(error, FARCALL_BAD_INPUT, "--max-workers %u is less than --workers %u",
                       request->max_workers, request->workers);
    const char *simd = fc_words_variable(&request->environment, "FARCALL_SIMD");
    struct fc_nearest nearest = fc_nearest_to(simd, simd ? strlen(simd) : 0);
    if (simd && fc_find_choice("avx512|avx2|portable", &nearest) < 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "FARCALL_SIMD='%s': not one of avx512|avx2|portable%s", simd,
                       fc_nearest_question(&nearest, ""));
    return true;
}

static bool check_programs(const struct fc_request *request, farcall_error **error) {
    const char *program = request->provider->program;
    if (request->submits && !has_program(request, "srun"))
        program = "srun";
    if (!program || fc_option_text(request->options, FC_OPT_DRY_RUN) ||
        has_program(request, program))
        return true;
    return fc_fail(error, FARCALL_LAUNCH_FAILED, "%s is not on PATH. %s", program,
                   strcmp(program, "mpirun") == 0
                       ? "Load Open MPI first (`module load openmpi`), or use another --launcher"
                       : "Run this on the cluster's login node, or leave out Slurm's options");
}

static void choose_device(struct fc_request *request) {
    bool under_slurm = request->submits || request->in_allocation;
    if (fc_option_is(request->options, FC_OPT_DEVICE, "gpu")) {
        request->device = FC_NEED_GPU;
    } else if (fc_option_is(request->options, FC_OPT_DEVICE, "cpu")) {
        request->device = FC_USE_CPU;
        request->why_cpu = "--device cpu was given";
    } else if (under_slurm) {
        request->device = FC_GPU_IF_GRANTED;
        request->why_cpu = "Slurm granted it no GPU; --device gpu asks for one";
    } else if (request->on_login_node) {
        request->device = FC_USE_CPU;
        request->why_cpu = "this is a login node; -p PARTITION --device gpu asks for a node's GPU";
    } else {
        request->device = FC_GPU_IF_WORKING;
    }
}

static bool count_workers(struct fc_request *request, bool is_one_job, farcall_error **error) {
    bool is_local = request->provider == &fc_local_provider;
    bool is_batch = request->provider == &fc_sbatch_provider;
    request->workers_per_gpu = (unsigned)fc_option_whole(request->options, FC_OPT_WORKERS_PER_GPU);
    request->workers = (unsigned)fc_option_whole(request->options, FC_OPT_WORKERS);
    if (!request->workers)
        request->workers = request->hosts.slots;
    request->one_per_gpu = !request->workers && is_local && request->device != FC_USE_CPU;
    if (request->in_allocation && !is_local && !fc_slurm_fit_allocation(request, error))
        return false;
    unsigned per_job = fc_slurm_workers_per_job(request);
    unsigned most = (unsigned)fc_option_whole(request->options, FC_OPT_MAX_WORKERS);
    if (!request->workers && is_batch)
        request->workers = most ? MIN(most, per_job) : per_job;
    else if (!request->workers)
        request->workers = 1;
    request->max_workers = most ? most : request->workers;
    request->job_workers =
        is_batch && !is_one_job ? MIN(per_job, request->max_workers) : request->max_workers;
    request->has_gpu_parts = request->grant.has_gpu_parts || fc_slurm_asks_for_gpu_parts(request);
    request->own_gpu = request->provider->is_slurms && fc_slurm_binds_gpus(request);
    return true;
}

/* Options that were given win over those of the `farcall sbatch` that made this job. */
static bool inherit_options(struct fc_request *request, farcall_error **error) {
    const char *flags = fc_words_variable(&request->environment, FC_POOL_OPTIONS);
    farcall_options *inherited = flags ? farcall_options_parse(flags, error) : NULL;
    bool good = !flags || inherited;
    for (size_t i = 0; good && inherited && i < inherited->count; i++) {
        const struct fc_setting *setting = inherited->settings[i];
        if (!fc_option_has(request->options, setting->option->id))
            good = fc_options_add(request->options, setting->option, setting->text, error);
    }
    farcall_options_free(inherited);
    if (flags && request->in_allocation && fc_option_has(request->options, FC_OPT_JOURNAL)) {
        request->most_renewals = (unsigned)fc_option_whole(request->options, FC_OPT_CONTINUE);
        request->renewals = fc_request_number(request, "SLURM_RESTART_COUNT");
    }
    fc_words_drop(&request->environment, FC_POOL_OPTIONS "=*");
    return good;
}

/* Batch jobs are new allocations even when they are submitted from inside one. */
static void aim_at_slurm(struct fc_request *request) {
    bool is_batch = request->provider == &fc_sbatch_provider;
    if (is_batch) {
        request->in_allocation = false;
        request->most_renewals = 0;
        fc_slurm_leave_job(&request->environment);
    }
    request->submits =
        !request->in_allocation &&
        (request->provider->is_slurms || fc_options_first_of(request->options, FC_GROUP_SLURM));
    fc_flags_list(request->options, &request->slurm_flags);
    const char *cluster = fc_flags_value(&request->slurm_flags, "clusters");
    if (!cluster && is_batch)
        cluster = fc_words_variable(&request->environment, "SBATCH_CLUSTERS");
    snprintf(request->cluster, sizeof request->cluster, "%s", cluster ? cluster : "");
}

/* By these a worker knows that it has inherited the rest, and what its node has changed. */
static void mark_launch(struct fc_request *request) {
    struct fc_inheritance inheritance;
    char text[FC_INHERITANCE_BYTES];
    fc_inheritance_of_process(&inheritance);
    fc_inheritance_write(&inheritance, text);
    fc_words_set_variable(&request->environment, FC_INHERITANCE_VARIABLE, text);
    fc_words_set_variable(&request->environment, "FARCALL_LAUNCH", request->job_name);
}

static bool check_share(const struct fc_request *request, farcall_error **error) {
    const char *job = fc_words_variable(&request->environment, "SLURM_JOB_ID");
    const char *tasks_job = fc_words_variable(&request->environment, FC_TASK_JOB);
    bool is_task = request->in_allocation && tasks_job && strcmp(job, tasks_job) == 0;
    if (!is_task || request->provider == &fc_local_provider)
        return true;
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "this runs as a task of another Farcall pool, whose workers hold Slurm job %s. "
                   "Leave out --launcher and Slurm's options to work within the task's own GPU and "
                   "CPUs, or queue for others with --launcher sbatch",
                   job);
}

static bool init(struct fc_request *request, const farcall_options *options, bool is_one_job,
                 farcall_error **error) {
    uint64_t unique;
    *request = (struct fc_request){.options = farcall_options_copy(options)};
    fc_words_add_all(&request->environment, environ);
    if (!request->options || request->environment.failed || sodium_init() < 0)
        return fc_fail_no_memory(error);
    randombytes_buf(&unique, sizeof unique);
    snprintf(request->job_name, sizeof request->job_name, "farcall-%012" PRIx64, unique >> 16);
    mark_launch(request);
    request->in_allocation = fc_words_variable(&request->environment, "SLURM_JOB_ID") != NULL;
    request->on_login_node = !request->in_allocation && has_program(request, "srun");
    if (!is_one_job && !inherit_options(request, error))
        return false;
    request->provider = is_one_job ? &fc_sbatch_provider : choose_provider(request);
    if (!is_one_job && request->provider == &fc_sbatch_provider &&
        fc_option_has(options, FC_OPT_JOURNAL))
        request->grace_seconds = ceil(fc_option_real(options, FC_OPT_GRACE_PERIOD));
    aim_at_slurm(request);
    if (request->slurm_flags.failed)
        return fc_fail_no_memory(error);
    choose_device(request);
    const char *hostfile = fc_option_text(request->options, FC_OPT_HOSTFILE);
    return check_share(request, error) &&
           (!hostfile || fc_hostfile_read(hostfile, &request->hosts, error)) &&
           count_workers(request, is_one_job, error) &&
           (is_one_job || check_options(request, error)) && check_programs(request, error);
}

bool fc_request_init(struct fc_request *request, const farcall_options *options,
                     farcall_error **error) {
    return init(request, options, false, error) &&
           (request->provider != &fc_sbatch_provider ||
            (request->batch_folder = fc_batch_folder(request, error))) &&
           (request->worker_program = fc_find_worker_program(&request->environment, error)) &&
           fc_ranks_adjust(request, error);
}

bool fc_request_init_job(struct fc_request *request, const farcall_options *options,
                         farcall_error **error) {
    return init(request, options, true, error);
}

static bool replace_shape(farcall_options *options, const farcall_options *given) {
    for (size_t i = options->count; i-- > 0;) {
        const struct fc_option *option = options->settings[i]->option;
        bool is_of_shape =
            option->group & (FC_GROUP_SLURM | FC_GROUP_GROW) && option->id != FC_OPT_ACCOUNT;
        if (is_of_shape || option->id == FC_OPT_MAX_WORKERS || fc_option_has(given, option->id))
            fc_options_remove_at(options, i);
    }
    for (size_t i = 0; i < given->count; i++)
        if (!fc_options_share(options, given->settings[i]))
            return false;
    return true;
}

static bool shape_added(struct fc_request *added, const farcall_options *given,
                        farcall_error **error) {
    if (!added || !replace_shape(added->options, given))
        return fc_fail_no_memory(error);
    fc_flags_list(added->options, &added->slurm_flags);
    if (added->slurm_flags.failed)
        return fc_fail_no_memory(error);
    if (fc_flags_value(&added->slurm_flags, "clusters"))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a pool stays on its one cluster, so leave out --clusters");
    choose_device(added);
    return count_workers(added, false, error);
}

struct fc_request *fc_request_new_added(const struct fc_request *usual,
                                        const farcall_options *options, farcall_error **error) {
    struct fc_request *added = fc_variant_new(usual);
    if (shape_added(added, options, error))
        return added;
    fc_variant_free(added);
    return NULL;
}

const char *fc_allocation_id(void) {
    return fc_variable("SLURM_JOB_ID");
}

bool fc_name_allocation(char name[FC_ALLOCATION_NAME_BYTES]) {
    const char *job = fc_allocation_id(), *restarts = fc_variable("SLURM_RESTART_COUNT");
    if (!job)
        return false;
    int length = snprintf(name, FC_ALLOCATION_NAME_BYTES, "%u", (unsigned)strtoul(job, NULL, 10));
    if (restarts)
        snprintf(name + length, FC_ALLOCATION_NAME_BYTES - (size_t)length, "r%u",
                 (unsigned)strtoul(restarts, NULL, 10));
    return true;
}

void fc_request_release(struct fc_request *request) {
    farcall_options_free(request->options);
    fc_words_release(&request->environment);
    fc_words_release(&request->slurm_flags);
    fc_grant_release(&request->grant);
    fc_buffer_release(&request->hosts.list);
    free(request->batch_folder);
    free(request->worker_program);
    *request = (struct fc_request){0};
}

farcall_value *fc_request_settings(const struct fc_request *request, const char *why_cpu) {
    static const char *const policies[] = {[FC_USE_CPU] = "cpu",
                                           [FC_NEED_GPU] = "gpu",
                                           [FC_GPU_IF_GRANTED] = "granted",
                                           [FC_GPU_IF_WORKING] = "gpu"};
    farcall_value *settings = farcall_value_map();
    fc_put_text(settings, "device", policies[why_cpu ? FC_USE_CPU : request->device]);
    fc_put_text(settings, "reason", why_cpu ? why_cpu : request->why_cpu);
    fc_put_count(settings, "workers_per_gpu", request->workers_per_gpu);
    fc_put_count(settings, "own_gpu", request->own_gpu || request->has_gpu_parts);
    fc_put_count(settings, "gpus_per_worker", fc_slurm_gpus_per_task(request));
    fc_put_count(settings, "node_memory", fc_slurm_memory(request, "mem"));
    fc_put_count(settings, "cpu_memory", fc_slurm_memory(request, "mem-per-cpu"));
    fc_put_count(settings, "deals_gpus", request->provider->is_slurms);
    fc_put_count(settings, "threads", fc_option_whole(request->options, FC_OPT_THREADS));
    if (request->on_login_node && request->provider == &fc_local_provider)
        fc_put_count(settings, "thread_cap", request->workers == 1 ? LOGIN_NODE_THREADS : 1);
    fc_put_text(settings, "simd", fc_words_variable(&request->environment, "FARCALL_SIMD"));
    farcall_value_put(
        settings, "environment",
        fc_pack_words((const char *const *)request->environment.items, request->environment.count));
    fc_put_text(settings, "cuda_home", fc_option_text(request->options, FC_OPT_CUDA_HOME));
    return settings;
}

static bool add_launch_lines(const struct fc_request *request, struct fc_buffer *lines,
                             farcall_error **error) {
    bool planned = true;
    for (unsigned first = 0, size; planned && first < request->workers; first += size) {
        struct fc_launch_plan plan;
        size = fc_request_launch_size(request, first, request->workers - first);
        planned = fc_launch_plan_init(&plan, request, first, size, error);
        fc_buffer_add_text(lines, first ? "\n" : "");
        fc_quote_words(lines, plan.command.items);
        fc_launch_plan_release(&plan);
    }
    return planned;
}

char *farcall_pool_launch_command(const farcall_options *options, farcall_error **error) {
    struct fc_request request;
    struct fc_buffer line = {0};
    char *text = NULL;
    farcall_options *dry = farcall_options_copy(options);
    /* A dry run claims no ranks and needs no programs. */
    farcall_options_set(dry, fc_option_name(FC_OPT_DRY_RUN), NULL, NULL);
    if (fc_request_init(&request, dry ? dry : options, error) &&
        add_launch_lines(&request, &line, error)) {
        if (!(text = fc_buffer_take(&line)))
            fc_error_set_no_memory(error);
    }
    fc_buffer_release(&line);
    fc_request_release(&request);
    farcall_options_free(dry);
    return text;
}

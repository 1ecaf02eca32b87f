/* The part of a launch that is the same for every launcher. */
#include "launcher/process/child.h"
#include "launcher/providers/slurm/slurm.h"

#include <stdlib.h>

/* The user's text is an argument, so nothing in it needs quoting. It must not read the ticket.
 * `module` and `conda activate` are functions of the user's own shell, which a job may not inherit.
 */
static const char setup_script[] =
    "exec 9<&0 </dev/null; "
    "for f in \"${MODULESHOME-}/init/bash\" /etc/profile.d/*{modules,lmod}.sh; "
    "do type module >/dev/null 2>&1 || [ ! -r \"$f\" ] || . \"$f\"; done; "
    "f=${CONDA_EXE-}; f=${f%/*/*}/etc/profile.d/conda.sh; "
    "[[ $1 != *conda* || ! -r $f ]] || . \"$f\"; "
    "farcall_setup=$1; shift; farcall_worker=(\"$@\"); set --; "
    "eval \"$farcall_setup\" || { echo \"--setup failed with status $? on $HOSTNAME\" >&2; exit 3; "
    "}; "
    "exec \"${farcall_worker[@]}\" <&9 9<&-";

/* $0 is the worker's real path on this host, and $1 its path through symbolic links. A node may
 * lack either. Unlike dash, bash passes on exported functions, and with -p it reads no files. */
static const char either_path_script[] =
    "w=$0; [[ -x $w || ! -x $1 ]] || w=$1; shift; exec \"$w\" \"$@\"";

static void add_worker_program(struct fc_words *command, const struct fc_request *request) {
    char *real = request->worker_program, *linked = NULL;
    if (request->provider->program) /* or else it stays on this host */
        linked = fc_find_linked_worker_program(&request->environment, real);
    if (linked)
        fc_words_add_all(command, (char *[]){"/bin/bash", "--norc", "-pc",
                                             (char *)either_path_script, real, linked, NULL});
    else
        fc_words_add(command, real);
    free(linked);
}

static void add_worker_command(struct fc_launch_plan *plan, const struct fc_request *request) {
    struct fc_words *command = &plan->command;
    const char *setup = fc_option_text(request->options, FC_OPT_SETUP);
    const char *prefix = fc_option_text(request->options, FC_OPT_WORKER_PREFIX);
    if (setup) {
        fc_words_add_all(command,
                         (char *[]){"/bin/bash", "-c", (char *)setup_script, "--setup", NULL});
        fc_words_add(command, setup);
    }
    fc_words_split(command, prefix);
    add_worker_program(command, request);
    fc_words_add(command, "--join");
    fc_words_add(command, request->provider->is_slurms ? "srun" : request->provider->name);
    if (request->provider->is_slurms && (fc_slurm_siblings(request) > 1 ||
                                         fc_slurm_tasks(request, plan->workers) > plan->workers)) {
        fc_words_printf(command, "%u", fc_slurm_siblings(request));
        fc_words_printf(command, "%u", plan->workers);
    }
}

bool fc_launch_plan_init(struct fc_launch_plan *plan, const struct fc_request *request,
                         unsigned first_worker, unsigned workers, farcall_error **error) {
    *plan = (struct fc_launch_plan){.first_worker = first_worker, .workers = workers, .copies = 1};
    fc_words_add_all(&plan->environment, request->environment.items);
    request->provider->plan(request, plan);
    add_worker_command(plan, request);
    if (request->provider->wrap)
        request->provider->wrap(request, plan);
    return !(plan->command.failed || plan->environment.failed || plan->cleanup.failed) ||
           fc_fail_no_memory(error);
}

void fc_launch_plan_release(struct fc_launch_plan *plan) {
    fc_words_release(&plan->command);
    fc_words_release(&plan->environment);
    fc_words_release(&plan->cleanup);
}

unsigned fc_request_launch_size(const struct fc_request *request, unsigned first_worker,
                                unsigned left) {
    const struct fc_provider *provider = request->provider;
    unsigned size = provider->launch_size ? provider->launch_size(request, first_worker) : 0;
    return size && size < left ? size : left;
}

unsigned fc_request_number(const struct fc_request *request, const char *variable) {
    const char *text = fc_words_variable(&request->environment, variable);
    return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

/* The part of a launch that is the same for every launcher. */
#include "launcher/providers/slurm/slurm.h"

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
    fc_words_add(command, request->worker_program);
    fc_words_add(command, "--join");
    fc_words_add(command, request->launcher->is_slurms ? "srun" : request->launcher->name);
    if (request->launcher->is_slurms && (fc_slurm_siblings(request) > 1 ||
                                         fc_slurm_tasks(request, plan->workers) > plan->workers)) {
        fc_words_printf(command, "%u", fc_slurm_siblings(request));
        fc_words_printf(command, "%u", plan->workers);
    }
}

bool fc_launch_plan_init(struct fc_launch_plan *plan, const struct fc_request *request,
                         unsigned first_worker, unsigned workers, farcall_error **error) {
    *plan = (struct fc_launch_plan){.first_worker = first_worker, .workers = workers, .copies = 1};
    fc_words_add_all(&plan->environment, request->environment.items);
    request->launcher->plan(request, plan);
    add_worker_command(plan, request);
    if (request->launcher->wrap)
        request->launcher->wrap(request, plan);
    return !(plan->command.failed || plan->environment.failed || plan->cleanup.failed) ||
           fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
}

void fc_launch_plan_release(struct fc_launch_plan *plan) {
    fc_words_release(&plan->command);
    fc_words_release(&plan->environment);
    fc_words_release(&plan->cleanup);
}

static bool add_launch_lines(const struct fc_request *request, struct fc_buffer *lines,
                             farcall_error **error) {
    bool planned = true;
    for (unsigned first = 0, size; planned && first < request->workers; first += size) {
        struct fc_launch_plan plan;
        size = fc_request_launch_size(request, first);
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
    farcall_options_set(dry, "dry-run", NULL, NULL); /* it claims no ranks and needs no programs */
    if (fc_request_init(&request, dry ? dry : options, error) &&
        add_launch_lines(&request, &line, error)) {
        if (!(text = fc_buffer_take(&line)))
            fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
    }
    fc_buffer_release(&line);
    fc_request_release(&request);
    farcall_options_free(dry);
    return text;
}

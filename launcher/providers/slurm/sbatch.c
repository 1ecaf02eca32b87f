/* Workers as batch jobs, each of which runs one srun. A job reads its ticket from a file in a
 * private folder and writes its output beside it. */
#include "launcher/providers/slurm/state.h"

#include "proto/handover.h"

#include <math.h>

static void plan_step(const struct fc_request *request, struct fc_launch_plan *plan) {
    unsigned cpus = (unsigned)fc_option_whole(request->options, FC_OPT_CPUS_PER_TASK);
    fc_slurm_add_srun(&plan->command);
    fc_words_printf(&plan->command, "--ntasks=%u", fc_slurm_tasks(request, plan->workers));
    if (cpus)
        fc_words_printf(&plan->command, "--cpus-per-task=%u", cpus * fc_slurm_siblings(request));
}

/* Listing the folder makes an NFS client forget that the file was missing. The script opens its own
 * log, because Slurm would fail the job if the folder came late, and reads % in a path as a
 * pattern. Removing the key tells the coordinator that it is time to ask Slurm. */
static void write_script(const struct fc_request *request, const struct fc_launch_plan *plan,
                         struct fc_buffer *script) {
    unsigned long long id = request->first_files + plan->first_worker;
    double patience = ceil(fc_option_real(request->options, FC_OPT_START_TIMEOUT) / 2);
    fc_buffer_add_text(script, "folder=");
    fc_quote_word(script, request->batch_folder);
    fc_buffer_printf(script,
                     "; key=\"$folder/%llu.key\"; waited=0; until [ -r \"$key\" ]; do "
                     "[ $waited -lt %.0f ] || exit %d; waited=$((waited + 1)); sleep 1; "
                     "ls \"$folder\" >/dev/null 2>&1; done; ",
                     id, patience, FC_KEY_NOT_VISIBLE);
    if (request->grace_seconds)
        fc_buffer_printf(
            script,
            "waited=0; while ls \"$folder\" >/dev/null 2>&1; [ -e \"$folder/" FC_AWAY_FILE
            "\" ]; do [ $waited -lt %.0f ] || exit 0; waited=$((waited + 1)); sleep 1; done; "
            "export " FC_GRACE_VARIABLE "=\"%.0f $key\"; ",
            request->grace_seconds, request->grace_seconds);
    fc_buffer_printf(script, "exec >\"$folder/%llu.log\" 2>&1; ", id);
    fc_quote_words(script, plan->command.items);
    fc_buffer_add_text(script, " <\"$key\"; status=$?; rm -f \"$key\"; exit $status");
}

/* A job that is cut short is replaced by a new one, so Slurm need not requeue it. */
static void wrap_in_sbatch(const struct fc_request *request, struct fc_launch_plan *plan) {
    struct fc_buffer script = {0};
    write_script(request, plan, &script);
    script.failed |= plan->command.failed;
    fc_words_release(&plan->command);
    fc_words_split(&plan->command,
                   "sbatch --parsable --no-requeue --no-kill --export=ALL --output=/dev/null");
    fc_slurm_ask(request, plan);
    fc_add_cluster(request, &plan->command);
    fc_words_printf(&plan->command, "--wrap=%s", fc_buffer_text(&script));
    plan->command.failed |= script.failed;
    fc_buffer_release(&script);
}

static unsigned size_of_job(const struct fc_request *request, unsigned first_worker) {
    (void)first_worker;
    return request->job_workers;
}

const struct fc_provider fc_sbatch_provider = {.name = "sbatch",
                                               .program = "sbatch",
                                               .growth = FC_BY_ALLOCATION,
                                               .allocation_noun = FC_SLURM_JOB,
                                               .calls = &fc_batch_calls,
                                               .launch_size = size_of_job,
                                               .plan = plan_step,
                                               .wrap = wrap_in_sbatch,
                                               .is_slurms = true};

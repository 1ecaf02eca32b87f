/* Slurm's variables as a task must see them: its job is no more than its own share. Launchers and
 * frameworks that size themselves by these, such as mpirun, then keep within that. */
#include "worker/providers/slurm_share.h"

#include "proto/task_variables.h"
#include "worker/providers/slurm_tools.h"

#include <stdio.h>
#include <string.h>

static void replace_if_set(struct fc_words *environment, const char *name, const char *value) {
    if (fc_words_variable(environment, name))
        fc_words_set_variable(environment, name, value);
}

static void narrow_to_node(struct fc_words *environment, const struct fc_place *place) {
    char cpus[16];
    snprintf(cpus, sizeof cpus, "%u", place->cpus);
    replace_if_set(environment, "SLURM_NODELIST", place->node);
    replace_if_set(environment, "SLURM_JOB_NODELIST", place->node);
    replace_if_set(environment, "SLURM_NNODES", "1");
    replace_if_set(environment, "SLURM_JOB_NUM_NODES", "1");
    replace_if_set(environment, "SLURM_CPUS_ON_NODE", cpus);
    replace_if_set(environment, "SLURM_JOB_CPUS_PER_NODE", cpus);
    replace_if_set(environment, "SLURM_TASKS_PER_NODE", cpus); /* which are mpirun's slots */
}

static void narrow_to_gpus(struct fc_words *environment, const struct fc_place *place,
                           unsigned gpus) {
    char count[16];
    snprintf(count, sizeof count, "%u", gpus);
    if (gpus) {
        if (place->has_granted_gpus)
            fc_words_set_variable(environment, "SLURM_GPUS_ON_NODE", count);
        return;
    }
    fc_words_drop(environment, "SLURM_GPUS_ON_NODE=*");
    fc_words_drop(environment, "SLURM_JOB_GPUS=*");
}

/* A local worker in salloc's shell is on no node of the job, and has no share of it. */
void fc_slurm_confine(const struct fc_place *place, unsigned gpus, struct fc_words *environment) {
    const char *job = fc_words_variable(environment, "SLURM_JOB_ID");
    if (!job || !place->node)
        return;
    fc_words_set_variable(environment, FC_TASK_JOB, job);
    narrow_to_node(environment, place);
    narrow_to_gpus(environment, place, gpus);
    fc_slurm_put_tools_on_path(environment);
    fc_words_set_variable(environment, FC_SRUN_STOPPER, FC_SRUN_STOPPER_TEXT);
}

/* To a submitter within the job, the job keeps its own name, whatever the workers' step is called,
 * and the place from which it was submitted. */
void fc_slurm_name_submitter(const struct fc_submitter_place *submitter,
                             struct fc_words *environment) {
    const char *job = fc_words_variable(environment, "SLURM_JOB_ID");
    const char *submitters_job = fc_words_variable(submitter->variables, "SLURM_JOB_ID");
    const char *name = fc_words_variable(submitter->variables, "SLURM_JOB_NAME");
    if (!job)
        return;
    if (!submitters_job || strcmp(job, submitters_job) != 0) {
        replace_if_set(environment, "SLURM_SUBMIT_DIR", submitter->directory);
        replace_if_set(environment, "SLURM_SUBMIT_HOST", submitter->host);
    } else if (name) {
        fc_words_set_variable(environment, "SLURM_JOB_NAME", name);
    }
}

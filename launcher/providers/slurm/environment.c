/* Slurm's commands read many of their options from variables, and set the same variables in a job.
 * A site's or user's defaults for where a job goes, such as SBATCH_ACCOUNT, are left alone. */
#include "launcher/providers/slurm/slurm.h"

void fc_drop_variables(struct fc_words *environment, const char *patterns) {
    struct fc_words list = {0};
    fc_words_split(&list, patterns);
    for (size_t i = 0; i < list.count; i++)
        fc_words_drop(environment, list.items[i]);
    environment->failed |= list.failed;
    fc_words_release(&list);
}

void fc_slurm_clear_preferences(struct fc_words *environment) {
    fc_drop_variables(environment,
                      "SQUEUE_* SINFO_* SCANCEL_* SCONTROL_* SLURM_TIME_FORMAT=* SLURM_JSON=* "
                      "SLURM_YAML=*");
}

void fc_slurm_clear_inherited(struct fc_words *environment) {
    fc_slurm_clear_preferences(environment);
    /* An outer step's binding, and an outer job's shape. */
    fc_drop_variables(
        environment,
        "SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_GPU_BIND=* SLURM*_TRES_* SLURM_DISTRIBUTION=* "
        "SLURM_DIST_PLANESIZE=* SLURM_HOSTFILE=* SLURM_ARBITRARY_NODELIST=* SLURM_STEP_* "
        "SLURM_NTASKS* SLURM_NPROCS=* SLURM_TASKS_PER_NODE=* SLURM_CPUS_PER_* "
        "SRUN_CPUS_PER_TASK=* SLURM_MEM_PER_* SLURM_GPUS* SLURM_GRES=* SLURM_EXACT=* "
        "SLURM_EXCLUSIVE=*");
    /* Where streams go, what is exported, and when the command returns. */
    fc_drop_variables(
        environment,
        "SLURM_STD*MODE=* SLURM_LABELIO=* SLURM_PTY_* SRUN_INPUT=* SRUN_OUTPUT=* SRUN_ERROR=* "
        "SRUN_EXPORT_ENV=* SLURM_EXPORT_ENV=* SLURM_IMMEDIATE=* SBATCH_WAIT=* "
        "SBATCH_ARRAY_INX=* SBATCH_INPUT=* SBATCH_OUTPUT=* SBATCH_ERROR=* SBATCH_EXPORT=* "
        "SBATCH_GET_USER_ENV=* SBATCH_REQUEUE=* SBATCH_SIGNAL=* SBATCH_JOB_NAME=* "
        "SLURM_DEBUG=* SALLOC_DEBUG=* SBATCH_DEBUG=* SALLOC_IMMEDIATE=*");
}

void fc_slurm_leave_job(struct fc_words *environment) {
    fc_drop_variables(environment,
                      "SLURM_JOB* SLURM_ARRAY_* SLURM_HET_* SLURM_NNODES=* SLURM_NODELIST=* "
                      "SLURM_CPUS_ON_NODE=* SLURM_PROCID=* SLURM_LOCALID=* SLURM_NODEID=* "
                      "SLURM_GPUS* SLURM_STEP* CUDA_VISIBLE_DEVICES=*");
}

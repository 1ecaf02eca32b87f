# The launchers that a task finds first on its PATH. See slurm_tools.h.
TASK_TOOLS := $(addprefix $(BUILD)/libexec/farcall/,srun sbatch salloc)

$(TASK_TOOLS): | $(BUILD)/bin/farcall-worker
	@mkdir -p $(@D)
	ln -sf ../../bin/farcall-worker $@

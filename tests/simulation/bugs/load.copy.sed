# A command starts while the copy that was cancelled is still stopping.
s/if (!scheduler->stopping_commands ||/if (scheduler ||/

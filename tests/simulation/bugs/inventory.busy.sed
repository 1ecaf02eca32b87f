# Ranks are granted the share of a worker that runs a plain task.
s/if (!worker->ready || worker->task_count)/if (!worker->ready)/

# A task is refused while workers are still to come.
s/ || core->reported < core->worker_count ||/ ||/

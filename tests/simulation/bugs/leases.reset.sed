# After a reset, a worker's tasks are handed out again while its lease still runs.
s/mark_absent(core, worker, core->policy.heartbeat_timeout, why)/mark_absent(core, worker, 0, why)/

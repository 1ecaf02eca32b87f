# The task of a slot that is out of reach is taken for dead.
s/worker->lease.may_be_running && has_task_with_effects/!worker->parent \&\& &/

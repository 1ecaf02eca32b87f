# The rest of a task that stopped early begins one unit too soon.
s/job->uncut = task->count;/job->uncut = task->count - 1;/
